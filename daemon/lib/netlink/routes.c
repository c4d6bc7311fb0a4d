// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <net/if.h>
#include <linux/fib_rules.h>
#include <linux/neighbour.h>
#include <netlink/msg.h>
#include <netlink/route/route.h>

#include "lib/netlink/routes.h"

static struct nl_addr *gateway_of(struct rtnl_nexthop *hop)
{
	return rtnl_route_nh_get_gateway(hop) ?: rtnl_route_nh_get_via(hop);
}

static struct mpnic_addr addr_of(const struct nl_addr *from)
{
	struct mpnic_addr addr = {};

	if (from && nl_addr_get_len(from) <= sizeof(addr.bytes)) {
		addr.len = nl_addr_get_len(from);
		memcpy(addr.bytes, nl_addr_get_binary_addr(from), addr.len);
	}
	return addr;
}

static void take_hop(struct rtnl_nexthop *from, void *arg)
{
	struct next_hop *hop = arg;

	hop->oif = rtnl_route_nh_get_ifindex(from);
	hop->gateway = addr_of(gateway_of(from));
}

static int read_route(struct nl_msg *msg, void *arg)
{
	struct next_hop *hop = arg;
	struct rtnl_route *route;

	if (rtnl_route_parse(nlmsg_hdr(msg), &route))
		return -EBADMSG;
	hop->table = rtnl_route_get_table(route);
	hop->source = addr_of(rtnl_route_get_pref_src(route));
	if (rtnl_route_get_type(route) == RTN_UNICAST)
		rtnl_route_foreach_nexthop(route, take_hop, hop);
	rtnl_route_put(route);
	return 0;
}

static struct nl_msg *route_request(const struct mpnic_addr *to, const struct mpnic_addr *from,
				    uint32_t oif, unsigned int flags)
{
	struct rtmsg header = {
		.rtm_family = addr_family(to),
		.rtm_dst_len = 8 * to->len,
		.rtm_src_len = from ? 8 * from->len : 0,
		.rtm_flags = flags,
	};
	struct nl_msg *req = rtnl_request(RTM_GETROUTE, 0, &header, sizeof(header));

	if (req) {
		nla_put(req, RTA_DST, to->len, to->bytes);
		if (from && from->len)
			nla_put(req, RTA_SRC, from->len, from->bytes);
		if (oif)
			nla_put_u32(req, RTA_OIF, oif);
	}
	return req;
}

struct next_hop route_lookup(struct rtnl *r, const struct mpnic_addr *to,
			     const struct mpnic_addr *from, uint32_t oif)
{
	struct next_hop hop = {};

	hop.err = rtnl_talk(r, route_request(to, from, oif, to->len == 4 ? RTM_F_LOOKUP_TABLE : 0),
			    read_route, &hop);
	return hop;
}

struct route_walk {
	int (*fn)(const struct route *route, void *arg);
	void *arg;
	struct route route;
	int err;
};

static void walk_hop(struct rtnl_nexthop *hop, void *arg)
{
	struct route_walk *walk = arg;

	walk->route.oif = rtnl_route_nh_get_ifindex(hop);
	walk->route.gateway = addr_of(gateway_of(hop));
	walk->err = walk->err ?: walk->fn(&walk->route, walk->arg);
}

static int walk_route(struct nl_msg *msg, void *arg)
{
	struct route_walk *walk = arg;
	struct rtnl_route *route;
	int family;

	if (rtnl_route_parse(nlmsg_hdr(msg), &route))
		return 0;
	family = rtnl_route_get_family(route);
	walk->route = (struct route){
		.to.addr = addr_of(rtnl_route_get_dst(route)),
		.to.len = nl_addr_get_prefixlen(rtnl_route_get_dst(route)),
		.table = rtnl_route_get_table(route),
		.protocol = rtnl_route_get_protocol(route),
	};
	/* A default route has no address. */
	walk->route.to.addr.len = family == AF_INET ? 4 : 16;
	if ((family == AF_INET || family == AF_INET6) && rtnl_route_get_type(route) == RTN_UNICAST)
		rtnl_route_foreach_nexthop(route, walk_hop, walk);
	rtnl_route_put(route);
	return walk->err;
}

int routes_walk(struct rtnl *r, int (*fn)(const struct route *route, void *arg), void *arg)
{
	struct rtmsg any = {};

	return rtnl_talk(r, rtnl_request(RTM_GETROUTE, NLM_F_DUMP, &any, sizeof(any)), walk_route,
			 &(struct route_walk){ .fn = fn, .arg = arg });
}

struct route_count {
	int family;
	uint32_t ifindex;
	int routes;
};

static int count_route(const struct route *route, void *arg)
{
	struct route_count *count = arg;

	if (count->family == AF_UNSPEC || count->family == addr_family(&route->to.addr))
		count->routes += route->oif == count->ifindex && route->gateway.len;
	return 0;
}

bool route_has_hop(struct rtnl *r, const struct mpnic_addr *to, const struct mpnic_addr *from,
		   uint32_t oif, uint32_t ifindex)
{
	struct route_count count = { .ifindex = ifindex };

	rtnl_talk(r, route_request(to, from, oif, RTM_F_FIB_MATCH), walk_route,
		  &(struct route_walk){ .fn = count_route, .arg = &count });
	return count.routes;
}

int link_count_routes(struct rtnl *r, int family, uint32_t ifindex)
{
	struct route_count count = { .family = family, .ifindex = ifindex };

	return routes_walk(r, count_route, &count) ?: count.routes;
}

struct table_search {
	int ifindex;
	struct nl_addr *to;
	bool through;
	uint32_t table;
};

static void match_hop(struct rtnl_nexthop *hop, void *arg)
{
	struct table_search *s = arg;

	s->through |= rtnl_route_nh_get_ifindex(hop) == s->ifindex;
}

static int match_route(struct nl_msg *msg, void *arg)
{
	struct table_search *s = arg;
	struct rtnl_route *route;
	struct nl_addr *dst;

	if (rtnl_route_parse(nlmsg_hdr(msg), &route))
		return 0;
	dst = rtnl_route_get_dst(route);
	s->through = false;
	rtnl_route_foreach_nexthop(route, match_hop, s);
	if (s->through && rtnl_route_get_type(route) == RTN_UNICAST &&
	    rtnl_route_get_table(route) != RT_TABLE_LOCAL &&
	    (!s->table || s->table == RT_TABLE_MAIN) &&
	    (!s->to || !nl_addr_get_prefixlen(dst) || !nl_addr_cmp_prefix(dst, s->to)))
		s->table = rtnl_route_get_table(route);
	rtnl_route_put(route);
	return 0;
}

uint32_t route_table_through(struct rtnl *r, int family, uint32_t ifindex,
			     const struct mpnic_addr *to)
{
	struct table_search s = {
		.ifindex = (int)ifindex,
		.to = to ? nl_addr_build(family, to->bytes, to->len) : NULL,
	};
	struct rtmsg header = { .rtm_family = family };

	rtnl_talk(r, rtnl_request(RTM_GETROUTE, NLM_F_DUMP, &header, sizeof(header)), match_route,
		  &s);
	nl_addr_put(s.to);
	return s.table;
}

static int match_rule(struct nl_msg *msg, void *table)
{
	struct nlattr *attr = nlmsg_find_attr(nlmsg_hdr(msg), sizeof(struct fib_rule_hdr),
					      FRA_TABLE);

	return attr && nla_get_u32(attr) == *(uint32_t *)table ? -EEXIST : 0;
}

bool rule_names_table(struct rtnl *r, int family, uint32_t table)
{
	struct fib_rule_hdr header = { .family = family };

	return rtnl_talk(r, rtnl_request(RTM_GETRULE, NLM_F_DUMP, &header, sizeof(header)),
			 match_rule, &table);
}

static int read_neighbour(struct nl_msg *msg, void *arg)
{
	const struct ndmsg *header = nlmsg_data(nlmsg_hdr(msg));
	struct nlattr *mac = nlmsg_find_attr(nlmsg_hdr(msg), sizeof(*header), NDA_LLADDR);
	struct neighbour *n = arg;

	n->state = header->ndm_state;
	n->has_mac = mac && nla_len(mac) == sizeof(n->mac);
	if (n->has_mac)
		nla_memcpy(&n->mac, mac, sizeof(n->mac));
	return 0;
}

struct neighbour neighbour_lookup(struct rtnl *r, uint32_t ifindex, const struct mpnic_addr *addr)
{
	struct ndmsg header = { .ndm_family = addr_family(addr), .ndm_ifindex = (int)ifindex };
	struct nl_msg *req = rtnl_request(RTM_GETNEIGH, 0, &header, sizeof(header));
	struct neighbour n = {};

	if (req)
		nla_put(req, NDA_DST, addr->len, addr->bytes);
	rtnl_talk(r, req, read_neighbour, &n);
	return n;
}

/* The table's own message is followed by one for each link, which has neither attribute. */
static int read_table(struct nl_msg *msg, void *arg)
{
	struct nlattr *limit = nlmsg_find_attr(nlmsg_hdr(msg), sizeof(struct ndtmsg), NDTA_THRESH3);
	struct nlattr *attr = nlmsg_find_attr(nlmsg_hdr(msg), sizeof(struct ndtmsg), NDTA_CONFIG);
	struct ndt_config config = {};

	if (limit && nla_memcpy(&config, attr, sizeof(config)))
		*(struct neighbour_table *)arg = (struct neighbour_table){
			.entries = config.ndtc_entries,
			.limit = nla_get_u32(limit),
		};
	return 0;
}

struct neighbour_table neighbour_table_read(struct rtnl *r, int family)
{
	struct ndtmsg header = { .ndtm_family = family };
	struct neighbour_table table = {};

	rtnl_talk(r, rtnl_request(RTM_GETNEIGHTBL, NLM_F_DUMP, &header, sizeof(header)), read_table,
		  &table);
	return table;
}
