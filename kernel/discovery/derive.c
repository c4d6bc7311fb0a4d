// SPDX-License-Identifier: GPL-2.0
/* Finds a neighbour on routed planes, where no broadcast reaches: its port has
 * our port's network bits and its own host bits. Failing that, we guess that its
 * addresses lie as far apart as ours. Only a handshake proves either.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "discovery/derive.h"
#include "path/packet.h"

static unsigned int ipv4_host_bits(const struct net_device *dev, __be32 target)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (in_dev)
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			if (inet_ifa_match(target, ifa))
				return 32 - ifa->ifa_prefixlen;
	return 0;
}

static unsigned int ipv6_host_bits(const struct net_device *dev,
				   const struct in6_addr *target)
{
	struct inet6_dev *idev = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa;
	unsigned int bits = 0;

	if (!idev)
		return 0;
	read_lock_bh(&idev->lock);
	list_for_each_entry(ifa, &idev->addr_list, if_list)
		if (!bits && ipv6_prefix_equal(target, &ifa->addr, ifa->prefix_len))
			bits = 128 - ifa->prefix_len;
	read_unlock_bh(&idev->lock);
	return bits;
}

static unsigned int host_bits(const struct mpnic_underlay *underlay,
			      const struct mpnic_host_bits *known, const struct in6_addr *target)
{
	enum mpnic_kind kind = mpnic_kind_of(target);
	unsigned int bits = READ_ONCE(known->given);

	if (bits)
		return kind == MPNIC_KIND_IPV4 ? min(bits, 32U) : bits;
	/* A container's short prefix must not aim us at any address it likes. */
	if (!net_eq(underlay->net, dev_net(underlay->dev)))
		return READ_ONCE(known->last[kind]);
	if (kind == MPNIC_KIND_IPV4)
		return ipv4_host_bits(underlay->dev, target->s6_addr32[3]);
	return ipv6_host_bits(underlay->dev, target);
}

bool mpnic_derive_target(const struct mpnic_underlay *underlay, const struct mpnic_host_bits *bits,
			 const struct mpnic_question *question, struct mpnic_target *target)
{
	if (question->intent != MPNIC_INTENT_ASK || question->in_vlan ||
	    mpnic_kind_of(&question->target) == MPNIC_KIND_LINK_LOCAL)
		return false;
	target->address = question->target;
	target->asker = question->asker;
	target->host_bits = host_bits(underlay, bits, &target->address) ?: question->host_bits;
	return target->host_bits;
}

bool mpnic_derive_address(const struct mpnic_port *port,
			  const struct mpnic_target *target,
			  struct in6_addr *address)
{
	enum mpnic_kind kind = mpnic_kind_of(&target->address);
	int network_bits = 128 - target->host_bits;
	struct in6_addr network, target_network;
	struct mpnic_addresses own;

	mpnic_port_read_addresses(port, &own);
	if (ipv6_addr_any(&own.of[kind]))
		return false;
	ipv6_addr_prefix(&network, &own.of[kind], network_bits);
	ipv6_addr_prefix(&target_network, &target->address, network_bits);
	for (int i = 0; i < 4; i++)
		address->s6_addr32[i] = network.s6_addr32[i] |
					(target->address.s6_addr32[i] ^
					 target_network.s6_addr32[i]);
	return !ipv6_addr_equal(address, &own.of[kind]);
}

static bool read_own(const struct mpnic_underlay *underlay, unsigned int plane,
		     enum mpnic_kind kind, struct in6_addr *address)
{
	const struct mpnic_port *port = rcu_dereference(underlay->ports[plane]);
	struct mpnic_addresses own;

	if (!port)
		return false;
	mpnic_port_read_addresses(port, &own);
	*address = own.of[kind];
	return !ipv6_addr_any(address);
}

/* Adds @theirs less @ours to @address. A host on the port's own link needs no guess. */
static bool offset(const struct mpnic_underlay *underlay, unsigned int plane,
		   const struct in6_addr *ours, const struct in6_addr *theirs,
		   struct in6_addr *address)
{
	s64 sum = 0;

	for (int i = 3; i >= 0; i--) {
		sum += (s64)ntohl(address->s6_addr32[i]) + ntohl(theirs->s6_addr32[i]) -
		       ntohl(ours->s6_addr32[i]);
		address->s6_addr32[i] = htonl(sum);
		sum >>= 32;
	}
	return mpnic_kind_of(address) == mpnic_kind_of(theirs) &&
	       mpnic_route_find(underlay, plane, address) == MPNIC_ROUTE_GATEWAY;
}

/* Whoever asks can aim us no farther from the port than the host bits allow. */
bool mpnic_guess_target(const struct mpnic_underlay *underlay, unsigned int plane,
			const struct mpnic_target *target, struct in6_addr *address)
{
	return ipv6_prefix_equal(&target->asker, &target->address, 128 - target->host_bits) &&
	       read_own(underlay, plane, mpnic_kind_of(&target->address), address) &&
	       offset(underlay, plane, &target->asker, &target->address, address);
}

/* The listed address is taken to be on the plane where our own is most like it. */
bool mpnic_guess_listed(const struct mpnic_underlay *underlay, unsigned int plane,
			const struct in6_addr *listed, struct in6_addr *address)
{
	enum mpnic_kind kind = mpnic_kind_of(listed);
	struct in6_addr nearest, own;

	if (!read_own(underlay, plane, kind, address))
		return false;
	nearest = *address;
	mpnic_for_each_bit(other, READ_ONCE(underlay->view.present))
		if (read_own(underlay, other, kind, &own) &&
		    ipv6_addr_diff(&own, listed) > ipv6_addr_diff(&nearest, listed))
			nearest = own;
	return !ipv6_addr_equal(&nearest, address) &&
	       offset(underlay, plane, &nearest, listed, address);
}
