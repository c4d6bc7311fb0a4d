// SPDX-License-Identifier: GPL-2.0
/* Routes a packet through its plane's port and adds the outer headers. */
#include <linux/ipv6.h>
#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/neighbour.h>
#include <net/udp_tunnel.h>
#include <net/xfrm.h>

#include "path/packet.h"

/* One for a path, not one for each CPU as in dst_cache: paths are many. */
struct mpnic_route {
	struct dst_entry *dst;
	struct in6_addr source;
	struct in6_addr address;
	u32 cookie;
	u32 generation;
	struct rcu_head rcu;
};

static struct dst_entry *lookup_ipv4(const struct mpnic_underlay *underlay,
				     const struct mpnic_port *port,
				     const struct mpnic_route *route)
{
	struct flowi4 flow = {
		.flowi4_oif = port->dev->ifindex,
		.flowi4_iif = LOOPBACK_IFINDEX,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = route->source.s6_addr32[3],
		.daddr = route->address.s6_addr32[3],
		.fl4_dport = underlay->udp_port,
	};
	struct fib_result result;
	struct rtable *rt;

	/* Lacking a route, IPv4 would assume that the peer is on the link. */
	if (!ipv4_is_lbcast(flow.daddr) &&
	    fib_lookup(underlay->net, &flow, &result, 0))
		return NULL;
	rt = ip_route_output_key(underlay->net, &flow);
	return IS_ERR(rt) ? NULL : &rt->dst;
}

static struct dst_entry *lookup_ipv6(const struct mpnic_underlay *underlay,
				     const struct mpnic_port *port, struct mpnic_route *route)
{
	struct flowi6 flow = {
		.flowi6_oif = port->dev->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = route->source,
		.daddr = route->address,
		.fl6_dport = underlay->udp_port,
	};
	struct dst_entry *dst;

	if (!underlay->ipv6)
		return NULL;
	dst = ip6_route_output_flags(underlay->net, NULL, &flow,
				     RT6_LOOKUP_F_IFACE);
	route->cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	if (dst->error)
		return dst;
	/* Unlike IPv4's, this look-up leaves out IPsec. */
	dst = xfrm_lookup_route(underlay->net, dst, flowi6_to_flowi(&flow), NULL, 0);
	return IS_ERR(dst) ? NULL : dst;
}

/* Fills @route, with a reference to its dst. */
static bool lookup(const struct mpnic_underlay *underlay, const struct mpnic_port *port,
		   const struct in6_addr *address, struct mpnic_route *route)
{
	enum mpnic_kind kind = mpnic_kind_of(address);
	struct mpnic_addresses own;

	/* Pairs with the release in plane.c's addresses_changed(). */
	route->generation = smp_load_acquire(&underlay->address_generation);
	mpnic_port_read_addresses(port, &own);
	route->source = own.of[kind];
	route->address = *address;
	route->cookie = 0;
	if (ipv6_addr_any(&route->source) || ipv6_addr_any(address))
		return false;

	route->dst = kind == MPNIC_KIND_IPV4 ? lookup_ipv4(underlay, port, route) :
					       lookup_ipv6(underlay, port, route);
	if (route->dst && !route->dst->error && route->dst->dev == port->dev)
		return true;
	dst_release(route->dst);
	return false;
}

enum mpnic_route_kind mpnic_route_find(const struct mpnic_underlay *underlay, unsigned int plane,
				       const struct in6_addr *address)
{
	const struct mpnic_port *port = rcu_dereference(underlay->ports[plane]);
	const struct dst_entry *dst;
	struct mpnic_route route;
	bool gateway;

	if (!port || !lookup(underlay, port, address, &route))
		return MPNIC_ROUTE_NONE;
	dst = xfrm_dst_path(route.dst);
	if (dst->ops->family == AF_INET)
		gateway = container_of(dst, struct rtable, dst)->rt_gw_family;
	else
		gateway = container_of(dst, struct rt6_info, dst)->rt6i_flags & RTF_GATEWAY;
	dst_release(route.dst);
	return gateway ? MPNIC_ROUTE_GATEWAY : MPNIC_ROUTE_LINK;
}

static void route_free(struct rcu_head *rcu)
{
	struct mpnic_route *route = container_of(rcu, struct mpnic_route, rcu);

	dst_release(route->dst);
	kfree(route);
}

static void route_swap(struct mpnic_path *path, struct mpnic_route *route)
{
	route = unrcu_pointer(xchg(&path->route, RCU_INITIALIZER(route)));
	if (route)
		call_rcu(&route->rcu, route_free);
}

void mpnic_route_forget(struct mpnic_path *path)
{
	route_swap(path, NULL);
}

/* An ack proves the next hop as well as its own answer would. */
void mpnic_route_confirm(struct mpnic_path *path)
{
	const struct mpnic_route *route = rcu_dereference(path->route);

	if (!route)
		return;
	if (ipv6_addr_v4mapped(&route->address))
		dst_confirm_neigh(route->dst, &route->address.s6_addr32[3]);
	else
		dst_confirm_neigh(route->dst, &route->address);
}

/* Returns the cached route or @fresh, with a reference to its dst. */
static struct mpnic_route *find_route(const struct mpnic_underlay *underlay,
				      const struct mpnic_port *port,
				      const struct mpnic_hop *hop,
				      struct mpnic_route *fresh)
{
	struct mpnic_path *path = hop->path;
	struct mpnic_route *route;
	bool found;

	route = path ? rcu_dereference(path->route) : NULL;
	if (likely(route &&
		   route->generation == READ_ONCE(underlay->address_generation) &&
		   ipv6_addr_equal(&route->address, &hop->address) &&
		   dst_check(route->dst, route->cookie))) {
		dst_hold(route->dst);
		return route;
	}

	found = lookup(underlay, port, &hop->address, fresh);
	if (path) {
		route = found ? kmemdup(fresh, sizeof(*fresh),
					GFP_ATOMIC | __GFP_NOWARN) : NULL;
		if (route)
			dst_hold(route->dst);
		route_swap(path, route);
		WRITE_ONCE(path->no_route, !found);
	}
	return found ? fresh : NULL;
}

/* IPsec would report the excess to the frame's socket, or by an ICMP error that
 * lowers the MTU of its own tunnel. Dropping lets the probes find the cause.
 */
static bool too_big_for_ipsec(const struct sk_buff *skb,
			      const struct mpnic_route *route)
{
	u32 outer, mtu;

	if (likely(!dst_xfrm(route->dst)))
		return false;
	outer = mpnic_outer_len(mpnic_kind_of(&route->address));
	mtu = dst_mtu(route->dst);
	if (skb_is_gso(skb))
		return mtu < outer || !skb_gso_validate_mac_len(skb, mtu - outer);
	return skb->len - sizeof(struct mpnic_header) + outer > mtu;
}

static void solicit(const struct mpnic_route *route)
{
	const struct in6_addr *to = &route->address;
	struct neighbour *neigh;

	if (dst_xfrm(route->dst))
		return;
	neigh = dst_neigh_lookup(route->dst, ipv6_addr_v4mapped(to) ? (const void *)
				 &to->s6_addr32[3] : to);
	if (!neigh)
		return;
	if (READ_ONCE(neigh->nud_state) & NUD_INCOMPLETE && neigh->ops->solicit)
		neigh->ops->solicit(neigh, NULL);
	neigh_release(neigh);
}

/* A channel's packets keep their order on the port only if they take one queue,
 * whatever flows they carry and whichever CPU sends them.
 */
static void steer(struct sk_buff *skb, const struct mpnic_hop *hop)
{
	skb_set_hash(skb, hop->hash, PKT_HASH_TYPE_L4);
	skb_set_queue_mapping(skb, 0);
#ifdef CONFIG_XPS
	skb->sender_cpu = hop->cpu + 1;
#endif
}

static void output_one(const struct mpnic_underlay *underlay, struct sk_buff *skb)
{
	bool foreign = !net_eq(underlay->net, dev_net(underlay->dev));
	struct mpnic_hop hop = *mpnic_hop(skb);
	struct mpnic_route *route = NULL;
	const struct mpnic_port *port;
	struct mpnic_route fresh;

	port = rcu_dereference(underlay->ports[hop.plane]);
	if (likely(port))
		route = find_route(underlay, port, &hop, &fresh);
	if (unlikely(!route)) {
		/* A packet without a path was tried on the off chance. */
		if (hop.path)
			mpnic_plane_count(underlay->stats, hop.plane,
					  MPNIC_PLANE_STAT(TX_NO_ROUTE));
		return kfree_skb_reason(skb, SKB_DROP_REASON_IP_OUTNOROUTES);
	}
	if (too_big_for_ipsec(skb, route)) {
		dst_release(route->dst);
		return kfree_skb_reason(skb, SKB_DROP_REASON_PKT_TOO_BIG);
	}
	if (unlikely(hop.solicit))
		solicit(route);
	if (likely(hop.hash))
		steer(skb, &hop);

	/* A socket is held back while its frames wait for a window, and the window bounds the
	 * port's queue. Beyond that, sch_fq would sort and pace by the socket, the port would
	 * take its cached queue, and an unresolved neighbour would pin it for seconds.
	 */
	skb_orphan(skb);
	/* IPsec and netfilter's queue segment by this device's features. */
	skb->dev = underlay->dev;

	if (ipv6_addr_v4mapped(&hop.address)) {
		udp_tunnel_xmit_skb(container_of(route->dst, struct rtable, dst), underlay->ipv4,
				    skb, route->source.s6_addr32[3], hop.address.s6_addr32[3],
				    hop.tos, MPNIC_TTL, htons(IP_DF), hop.source_port,
				    underlay->udp_port, foreign, false, 0);
		return;
	}
	skb_scrub_packet(skb, foreign);
	/* Should the MTU fall just now, IPsec's report would need skb->sk. */
	skb->ignore_df = !!dst_xfrm(route->dst);
	udp_tunnel6_xmit_skb(route->dst, underlay->ipv6, skb, NULL, &route->source, &hop.address,
			     hop.tos, MPNIC_TTL, 0, hop.source_port, underlay->udp_port, false, 0);
}

/* Sends all of @out. No lock may be held. */
void mpnic_output(const struct mpnic_underlay *underlay, struct sk_buff_head *out)
{
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(out)))
		output_one(underlay, skb);
}
