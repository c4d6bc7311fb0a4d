// SPDX-License-Identifier: GPL-2.0
/*
 * Where each link has a subnet of its own, and every host is at ::2, the low bits
 * tell no hosts apart. Such hosts cannot even find each other, so duplicate
 * detection would never see it. One host can tell only by its own routes.
 */
#include <string.h>
#include <sys/param.h>

#include "lib/netlink/names.h"
#include "lib/netlink/routes.h"
#include "mpnicd/daemon.h"

/* The two ends of a link. */
#define LINK_END_MAX	2
/* No link has a larger subnet than this to itself. */
#define LINK_LEN_IPV4	24
#define LINK_LEN_IPV6	64
/* What a person numbers a link's hosts with, unlike SLAAC. */
#define BY_HAND_MAX	0xffff

/* For documentation (RFC 5737 and RFC 9637), so only a default route leads there. */
static const struct mpnic_addr far_ipv4 = { 4, { 203, 0, 113, 1 } };
static const struct mpnic_addr far_ipv6 = { 16, { 0x3f, 0xff, [15] = 1 } };

static uint64_t low_bits(const struct mpnic_addr *addr, unsigned int bits)
{
	uint64_t value = 0;

	for (unsigned int i = MIN(bits, 64); i--;)
		value = value << 1 | (addr->bytes[addr->len - 1 - i / 8] >> i % 8 & 1);
	return value;
}

static bool is_routed(struct rtnl *r, const struct link_address *a, const struct mpnic_addr *to)
{
	struct next_hop hop = route_lookup(r, to, &a->prefix.addr, a->ifindex);

	return !hop.err && hop.oif == a->ifindex && hop.gateway.len;
}

/* Whether the subnet next to the port's has a route on this plane, other than the default. */
static bool spans_subnets(struct rtnl *r, const struct link_address *a, unsigned int len)
{
	struct mpnic_addr next = a->prefix.addr;
	unsigned int last = len - 1;

	next.bytes[last / 8] ^= 0x80 >> last % 8;
	return is_routed(r, a, &next) && !is_routed(r, a, next.len == 4 ? &far_ipv4 : &far_ipv6);
}

static bool is_same_everywhere(struct rtnl *r, const struct config *config,
			       const struct link_address *a, unsigned int bits)
{
	uint64_t host = low_bits(&a->prefix.addr, bits);
	/* A file that says which bits name a host, or lists its peers, knows its layout. */
	bool guessed = a->prefix.addr.len == 16 && !config->host_bits;

	/* A point-to-point link often has a /64 of its own, and uses a /127 of it. */
	if (guessed && a->prefix.len > 64 && bits <= 64 && host <= LINK_END_MAX &&
	    spans_subnets(r, a, 64))
		return true;
	if (a->prefix.len < (a->prefix.addr.len == 4 ? LINK_LEN_IPV4 : LINK_LEN_IPV6) ||
	    bits > a->prefix.addr.len * 8U - a->prefix.len)
		return false;
	if (host <= LINK_END_MAX && guessed)
		return link_count_routes(r, AF_UNSPEC, a->ifindex) > 0;
	return host <= (guessed && !config->n_peers ? BY_HAND_MAX : LINK_END_MAX) &&
	       spans_subnets(r, a, a->prefix.len);
}

bool derived_check(struct daemon *dm, const struct config *config, const struct layout *layout,
		   struct config_error *error)
{
	char network[PREFIX_STRLEN], port[PREFIX_STRLEN];

	for (unsigned int i = 0; dm->rtnl && i < config->n_derived; i++) {
		const struct prefix *net = &config->derived[i];
		unsigned int len = config->derive_from ?: net->addr.len;
		const struct link_address *a = ports_first_address(&dm->links, layout, len);
		unsigned int room = net->addr.len * 8U - net->len;

		if (!a || !is_same_everywhere(dm->rtnl, config, a,
					      MIN(config->host_bits ?: room, room)))
			continue;
		return config_fail(error, config->derived_where,
				   "DerivedAddress=%s would give all hosts the same address: it takes only the low bits of the port's %s, and on a routed plane hosts differ in their subnets; use Address=, or take the bits that differ with a shorter prefix and HostBits=%s",
				   prefix_format(net, network), prefix_format(&a->prefix, port),
				   len == 4 || config->host_bits ? "" :
				   "; if hosts do differ in their low bits, set HostBits= to how many");
	}
	return true;
}
