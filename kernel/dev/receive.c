// SPDX-License-Identifier: GPL-2.0
/* Finds the device for an arriving packet, checks its header, and passes it
 * to its session or to the handshake.
 */
#include <net/inet_ecn.h>
#include <net/udp_tunnel.h>

#include "dev/receive.h"
#include "dev/socket.h"
#include "discovery/traffic.h"

#define OUTER_LEN	(sizeof(struct udphdr) + sizeof(struct mpnic_header))

/* The index of the port that a packet came through. A VRF has put itself in skb->dev. */
static int port_of(struct sk_buff *skb)
{
	if (likely(!netif_is_l3_master(skb->dev)))
		return skb->dev->ifindex;
	return ip_hdr(skb)->version == 4 ? inet_sdif(skb) : inet6_sdif(skb);
}

static struct mpnic_plane *find_plane(const struct mpnic_socket *socket, int port, u32 fabric_id)
{
	struct mpnic_plane *plane;

	hash_for_each_possible_rcu(socket->planes, plane, by_port, port)
		if (plane->port.dev->ifindex == port && plane->mp->underlay.fabric_id == fabric_id)
			return plane;
	return NULL;
}

static bool has_session(enum mpnic_type type)
{
	return type >= MPNIC_TYPE_CELL && type <= MPNIC_TYPE_LOAD;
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
	    (header->type < MPNIC_TYPE_FLOOD || header->type >= MPNIC_TYPE_END))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	return 0;
}

/* Returns false for an IPv6 source that would pass for an IPv4 one. */
static bool read_origin(const struct sk_buff *skb, struct mpnic_origin *from)
{
	if (ip_hdr(skb)->version == 4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &from->address);
		from->congested = INET_ECN_is_ce(ip_hdr(skb)->tos);
		from->on_link = ip_hdr(skb)->ttl == MPNIC_TTL;
		return true;
	}
	from->address = ipv6_hdr(skb)->saddr;
	from->congested = INET_ECN_is_ce(ipv6_get_dsfield(ipv6_hdr(skb)));
	from->on_link = ipv6_hdr(skb)->hop_limit == MPNIC_TTL;
	return !ipv6_addr_v4mapped(&from->address);
}

/* In every version so far, a packet without a session names its sender in one place. */
static void note_stranger(struct mpnic_plane *plane, const struct mpnic_origin *from,
			  const struct mpnic_header *header, enum mpnic_oddity oddity, u32 value)
{
	struct mpnic_stranger *stranger = &plane->strangers[oddity];

	if (!spin_trylock(&plane->stranger_lock))
		return;
	if (header->type >= MPNIC_TYPE_FLOOD)
		memcpy(stranger->node, header->tagged.node, MPNIC_NODE_LEN);
	else if (!ipv6_addr_equal(&stranger->address, &from->address))
		memset(stranger->node, 0, MPNIC_NODE_LEN);
	stranger->address = from->address;
	stranger->value = value;
	stranger->heard_at = ktime_get();
	spin_unlock(&plane->stranger_lock);
}

/* No device owns the packet, so each that it might be meant for counts it. Returns the
 * counter that was raised.
 */
static int count_stray(const struct mpnic_socket *socket, struct sk_buff *skb,
		       const struct mpnic_header *header, int stat)
{
	struct mpnic_plane *plane;
	struct mpnic_origin from;
	bool on_port = false;
	struct mpnic *mp;

	hash_for_each_possible_rcu(socket->planes, plane, by_port, port_of(skb)) {
		if (plane->port.dev->ifindex != port_of(skb))
			continue;
		on_port = true;
		mpnic_count(plane->mp->underlay.stats, stat);
		if (!read_origin(skb, &from))
			continue;
		if (stat == MPNIC_STAT(RX_DROP_VERSION))
			note_stranger(plane, &from, header, MPNIC_ODDITY_VERSION,
				      header->version_flags >> 4);
		if (stat != MPNIC_STAT(RX_DROP_FABRIC))
			continue;
		mpnic_plane_count(plane->mp->underlay.stats, plane->index,
				  MPNIC_PLANE_STAT(RX_WRONG_FABRIC));
		note_stranger(plane, &from, header, MPNIC_ODDITY_FABRIC, ntohl(header->vni) >> 8);
	}
	if (on_port)
		return stat;
	list_for_each_entry_rcu(mp, &mpnic_devices, list)
		if (mp->socket == socket)
			mpnic_count(mp->underlay.stats, MPNIC_STAT(RX_DROP_PORT));
	return MPNIC_STAT(RX_DROP_PORT);
}

static void receive(struct mpnic_plane *plane, const struct mpnic_header *header,
		    struct sk_buff *skb, struct sk_buff_head *out)
{
	const struct mpnic_underlay *underlay = &plane->mp->underlay;
	struct mpnic_directory *dir = &plane->mp->directory;
	struct mpnic_origin from = { .plane = plane->index };
	ktime_t now = ktime_get();

	if (unlikely(!read_origin(skb, &from)))
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(RX_DROP_SOURCE));
	if (mpnic_type_has_frame(header->type) && skb->len < OUTER_LEN + ETH_HLEN)
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(RX_DROP_SHORT));
	if (iptunnel_pull_header(skb, OUTER_LEN, header->protocol,
				 !net_eq(underlay->net, dev_net(underlay->dev))))
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(RX_DROP_NO_MEMORY));
	/* The frame may outlast its port. */
	skb->dev = underlay->dev;
	if (unlikely(header->plane != plane->index) && !mpnic_is_direct(underlay, plane->index))
		mpnic_plane_count(underlay->stats, plane->index, MPNIC_PLANE_STAT(RX_WRONG_PLANE));

	if (likely(has_session(header->type)))
		return mpnic_session_receive(dir, &from, header, skb, now, out);
	switch (mpnic_tagged_receive(dir, &from, header, skb, now, out)) {
	case MPNIC_AUTHOR_SELF:
		if (header->plane != plane->index)
			set_bit(header->plane, &plane->hears_own);
		break;
	case MPNIC_AUTHOR_TWIN:
		note_stranger(plane, &from, header, MPNIC_ODDITY_IDENTITY, 0);
		break;
	case MPNIC_AUTHOR_MISKEYED:
		note_stranger(plane, &from, header, MPNIC_ODDITY_KEY, 0);
		break;
	case MPNIC_AUTHOR_OTHER:
		break;
	}
}

/* The socket's encap_rcv: it runs under RCU, and always consumes @skb. */
int mpnic_receive(struct sock *sk, struct sk_buff *skb)
{
	const struct mpnic_socket *socket = rcu_dereference_sk_user_data(sk);
	struct mpnic_plane *plane = NULL;
	struct mpnic_header header;
	struct sk_buff_head out;
	int stat;

	/* A local sender's multicast claims to have come through the port. */
	if (unlikely(!socket || skb->pkt_type == PACKET_LOOPBACK))
		goto drop;

	stat = MPNIC_STAT(RX_DROP_SHORT);
	if (likely(pskb_may_pull(skb, OUTER_LEN))) {
		memcpy(&header, skb->data + sizeof(struct udphdr), sizeof(header));
		stat = check_header(&header);
	}
	if (likely(!stat))
		plane = find_plane(socket, port_of(skb), ntohl(header.vni) >> 8);
	if (unlikely(!plane)) {
		stat = count_stray(socket, skb, &header, stat ?: MPNIC_STAT(RX_DROP_FABRIC));
		kfree_skb_reason(skb, mpnic_drop_reason(stat));
		return 0;
	}
	/* Pairs with the release in mpnic_open(). */
	if (unlikely(!smp_load_acquire(&plane->mp->running)))
		goto drop;

	__skb_queue_head_init(&out);
	receive(plane, &header, skb, &out);
	mpnic_output(&plane->mp->underlay, &out);
	return 0;

drop:
	kfree_skb_reason(skb, SKB_DROP_REASON_DEV_READY);
	return 0;
}
