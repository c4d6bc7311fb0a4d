// SPDX-License-Identifier: GPL-2.0
/* Finds a neighbour on routed planes, where no broadcast reaches: its port has
 * our port's network bits and its own host bits.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "discovery/derive.h"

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
