// SPDX-License-Identifier: GPL-2.0
/* Finds the device for an arriving packet, checks its header, and passes it
 * to its session or to the handshake.
 */
#include <net/inet_ecn.h>
#include <net/udp_tunnel.h>

#include "flood.h"
#include "hello.h"
#include "receive.h"
#include "session.h"
#include "socket.h"
#include "tag.h"

#define OUTER_LEN	(sizeof(struct udphdr) + sizeof(struct mpnic_header))

static struct mpnic_plane *find_plane(const struct mpnic_socket *socket,
				      const struct net_device *port,
				      u32 fabric_id)
{
	struct mpnic_plane *plane;

	hash_for_each_possible_rcu(socket->planes, plane, by_port, port->ifindex)
		if (plane->port == port && plane->mp->fabric_id == fabric_id)
			return plane;
	return NULL;
}

/* No device owns the packet, so each that it might be meant for counts it. */
static void count_stray(const struct mpnic_socket *socket,
			const struct net_device *port, int stat, u32 fabric_id)
{
	struct mpnic_plane *plane;
	bool on_port = false;
	struct mpnic *mp;

	hash_for_each_possible_rcu(socket->planes, plane, by_port, port->ifindex) {
		if (plane->port != port)
			continue;
		on_port = true;
		mpnic_count(plane->mp, stat);
		if (stat != MPNIC_STAT(RX_DROP_FABRIC))
			continue;
		mpnic_plane_count(plane->mp, plane->index,
				  MPNIC_PLANE_STAT(RX_WRONG_FABRIC));
		WRITE_ONCE(plane->foreign_fabric_id, fabric_id);
	}
	if (on_port)
		return;
	list_for_each_entry_rcu(mp, &mpnic_devices, list)
		if (mp->socket == socket)
			mpnic_count(mp, MPNIC_STAT(RX_DROP_PORT));
}

static bool has_session(enum mpnic_type type)
{
	return type >= MPNIC_TYPE_CELL && type <= MPNIC_TYPE_PONG;
}

/* Returns 0, or the counter of the reason to drop the packet. */
static int check_header(const struct mpnic_header *header)
{
	bool frame = mpnic_type_has_frame(header->type);

	if (header->option_class != htons(MPNIC_OPTION_CLASS))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	if (header->version_flags >> 4 != MPNIC_WIRE_VERSION)
		return MPNIC_STAT(RX_DROP_VERSION);
	if (header->geneve != htons(frame ? MPNIC_GENEVE_FRAME :
					    MPNIC_GENEVE_CONTROL) ||
	    header->protocol != htons(frame ? ETH_P_TEB : ETH_P_802_EX1) ||
	    header->option_words != MPNIC_OPTION_WORDS ||
	    header->plane >= MPNIC_MAX_PLANES)
		return MPNIC_STAT(RX_DROP_MALFORMED);
	if (!has_session(header->type) &&
	    (header->type < MPNIC_TYPE_FLOOD || header->type > MPNIC_TYPE_RESET))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	return 0;
}

/* Returns false for an IPv6 source that would pass for an IPv4 one. */
static bool read_origin(const struct sk_buff *skb, struct mpnic_origin *from)
{
	if (ip_hdr(skb)->version == 4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &from->address);
		from->congested = INET_ECN_is_ce(ip_hdr(skb)->tos);
		return true;
	}
	from->address = ipv6_hdr(skb)->saddr;
	from->congested = INET_ECN_is_ce(ipv6_get_dsfield(ipv6_hdr(skb)));
	return !ipv6_addr_v4mapped(&from->address);
}

static void receive_tagged(struct mpnic_plane *plane,
			   const struct mpnic_origin *from,
			   const struct mpnic_header *header,
			   struct sk_buff *skb, ktime_t now,
			   struct sk_buff_head *out)
{
	struct mpnic *mp = plane->mp;
	int stat;

	if (skb_is_gso(skb))
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_MALFORMED));
	if (skb_linearize(skb))
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_NO_MEMORY));
	if (!mpnic_tag_is_valid(mp, header, skb)) {
		mpnic_plane_count(mp, plane->index, MPNIC_PLANE_STAT(RX_WRONG_KEY));
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_KEY));
	}
	mpnic_plane_count(mp, plane->index, MPNIC_PLANE_STAT(RX_CONTROL));

	if (!memcmp(header->tagged.node, mp->node, MPNIC_NODE_LEN)) {
		/* Another device with this identity can never be a peer. */
		if (ntohl(header->tagged.boot) != mp->boot)
			return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_SOURCE));
		if (header->plane != plane->index)
			set_bit(header->plane, &plane->hears_own);
		return consume_skb(skb);
	}
	if (header->type == MPNIC_TYPE_FLOOD)
		return mpnic_flood_receive(mp, from, header, skb, now);

	stat = mpnic_hello_receive(mp, from, header, skb, now, out);
	if (stat)
		return mpnic_drop(mp, skb, stat);
	consume_skb(skb);
}

static void receive(struct mpnic_plane *plane, const struct mpnic_header *header,
		    struct sk_buff *skb, struct sk_buff_head *out)
{
	struct mpnic_origin from = { .plane = plane->index };
	struct mpnic *mp = plane->mp;
	ktime_t now = ktime_get();
	struct mpnic_peer *peer;

	if (unlikely(!read_origin(skb, &from)))
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_SOURCE));
	if (mpnic_type_has_frame(header->type) && skb->len < OUTER_LEN + ETH_HLEN)
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_SHORT));
	if (iptunnel_pull_header(skb, OUTER_LEN, header->protocol,
				 !net_eq(mp->net, dev_net(mp->dev))))
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_NO_MEMORY));
	/* The frame may outlast its port. */
	skb->dev = mp->dev;
	if (unlikely(header->plane != plane->index))
		mpnic_plane_count(mp, plane->index,
				  MPNIC_PLANE_STAT(RX_WRONG_PLANE));
	if (unlikely(!has_session(header->type)))
		return receive_tagged(plane, &from, header, skb, now, out);

	peer = mpnic_peer_by_session(mp, ntohl(header->session.id));
	if (likely(peer))
		return mpnic_session_receive(peer, &from, header, skb, now, out);
	mpnic_hello_reset(mp, &from, ntohl(header->session.id), out);
	mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_SESSION));
}

/* The socket's encap_rcv: it runs under RCU, and always consumes @skb. */
int mpnic_receive(struct sock *sk, struct sk_buff *skb)
{
	const struct mpnic_socket *socket = rcu_dereference_sk_user_data(sk);
	struct mpnic_plane *plane = NULL;
	struct mpnic_header header;
	struct sk_buff_head out;
	u32 fabric_id = 0;
	int stat;

	/* A local sender's multicast claims to have come through the port. */
	if (unlikely(!socket || skb->pkt_type == PACKET_LOOPBACK))
		goto drop;

	stat = MPNIC_STAT(RX_DROP_SHORT);
	if (likely(pskb_may_pull(skb, OUTER_LEN))) {
		memcpy(&header, skb->data + sizeof(struct udphdr), sizeof(header));
		fabric_id = ntohl(header.vni) >> 8;
		stat = check_header(&header);
	}
	if (likely(!stat))
		plane = find_plane(socket, skb->dev, fabric_id);
	if (unlikely(!plane)) {
		count_stray(socket, skb->dev, stat ?: MPNIC_STAT(RX_DROP_FABRIC),
			    fabric_id);
		goto drop;
	}
	/* Pairs with the release in mpnic_open(). */
	if (unlikely(!smp_load_acquire(&plane->mp->running)))
		goto drop;

	__skb_queue_head_init(&out);
	receive(plane, &header, skb, &out);
	mpnic_output(plane->mp, &out);
	return 0;

drop:
	kfree_skb(skb);
	return 0;
}
