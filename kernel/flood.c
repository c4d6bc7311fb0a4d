// SPDX-License-Identifier: GPL-2.0
/* Broadcast, multicast and unknown unicast. A copy takes every plane, and the
 * receiver keeps the first, so it arrives whichever planes work.
 *
 * On routed planes that is a copy for each peer, so a work item sends them.
 */
#include <linux/etherdevice.h>
#include <net/ndisc.h>

#include "deliver.h"
#include "derive.h"
#include "fdb.h"
#include "flood.h"
#include "hello.h"
#include "listed.h"
#include "plane.h"
#include "segment.h"
#include "tag.h"

#define QUEUE_LIMIT	1024

struct flood {
	struct mpnic *mp;
	const struct sk_buff *frame;
	u64 digest;
	u32 number;
	u32 planes;
	struct sk_buff_head out;
};

/* All nodes: it needs no membership, so it changes nothing on the port and no
 * snooping switch prunes it. Without IPv6, the limited broadcast stands in.
 */
const struct in6_addr *mpnic_flood_group(const struct mpnic *mp,
					 unsigned int plane)
{
	static const struct in6_addr broadcast = {
		.s6_addr = { [10 ... 15] = 0xff },
	};
	u8 kinds = READ_ONCE(mp->view.kinds[plane]);

	if (kinds & BIT(MPNIC_KIND_LINK_LOCAL))
		return &in6addr_linklocal_allnodes;
	return kinds & BIT(MPNIC_KIND_IPV4) ? &broadcast : NULL;
}

static void send_copy(struct flood *flood, unsigned int plane,
		      const struct in6_addr *address)
{
	const struct mpnic_envelope to = {
		.address = address, .type = MPNIC_TYPE_FLOOD,
		.number = flood->number, .plane = plane,
	};
	struct sk_buff *skb = mpnic_packet_alloc(flood->mp, flood->frame->len);

	if (!skb)
		return;
	skb_put_data(skb, flood->frame->data, flood->frame->len);
	mpnic_tag_send(flood->mp, &to, skb, flood->digest, &flood->out);
}

/* Returns true if the frame asks for a host whose addresses follow from it. */
static bool to_planes(struct flood *flood)
{
	struct mpnic *mp = flood->mp;
	struct mpnic_target target;
	bool targeted, derived = false;

	targeted = mpnic_derive_target(mp, flood->frame, &target);
	mpnic_for_each_bit(index, flood->planes) {
		const struct in6_addr *group = mpnic_flood_group(mp, index);
		const struct mpnic_plane *plane = rcu_dereference(mp->planes[index]);
		struct in6_addr address;

		if (group)
			send_copy(flood, index, group);
		if (targeted && plane &&
		    mpnic_derive_address(plane, &target, &address)) {
			send_copy(flood, index, &address);
			derived = true;
		}
	}
	return derived;
}

static void to_peer(struct flood *flood, struct mpnic_peer *peer)
{
	const struct mpnic_path *path;

	spin_lock(&peer->lock);
	/* A link-local peer has had the group's copy. */
	mpnic_for_each_path(path, peer, peer->planes & flood->planes)
		if (peer->state == MPNIC_PEER_STATE_UP && path->proven &&
		    path->kind != MPNIC_KIND_LINK_LOCAL)
			send_copy(flood, path->plane, mpnic_path_address(path));
	spin_unlock(&peer->lock);
}

static void to_known_peers(struct flood *flood)
{
	unsigned long index = 0;
	struct mpnic_peer *peer;

	do {
		mpnic_output_begin(&flood->out);
		peer = xa_find(&flood->mp->peers, &index, ULONG_MAX, XA_PRESENT);
		if (peer)
			to_peer(flood, peer);
		mpnic_output_end(flood->mp, &flood->out);
		index++;
	} while (peer);
}

static void to_listed(struct flood *flood, const struct mpnic_listed *entry,
		      bool known_are_done)
{
	struct mpnic_peer *peer = mpnic_listed_peer(flood->mp, entry);

	if (peer && READ_ONCE(peer->state) == MPNIC_PEER_STATE_UP &&
	    READ_ONCE(peer->choices)) {
		if (!known_are_done)
			to_peer(flood, peer);
		return;
	}
	/* Its other planes may work while the listed one does not. */
	if (peer) {
		spin_lock(&peer->lock);
		mpnic_peer_touch(peer, ktime_get());
		spin_unlock(&peer->lock);
	}
	/* A session will give the peer's addresses on the other planes. */
	mpnic_listed_knock(flood->mp, &entry->address, &flood->out);
	mpnic_for_each_bit(plane, flood->planes)
		send_copy(flood, plane, &entry->address);
}

static void to_listed_peers(struct flood *flood, bool known_are_done)
{
	const struct mpnic_listed *entry;
	unsigned long index = 0;

	do {
		mpnic_output_begin(&flood->out);
		entry = xa_find(&flood->mp->listed, &index, ULONG_MAX, XA_PRESENT);
		if (entry)
			to_listed(flood, entry, known_are_done);
		mpnic_output_end(flood->mp, &flood->out);
		index++;
	} while (entry);
}

static void flood_frame(struct mpnic *mp, struct sk_buff *skb)
{
	struct flood flood = { .mp = mp, .frame = skb };
	u32 carrier;
	bool derived;

	if (skb->len > READ_ONCE(mp->view.mtu) + VLAN_ETH_HLEN)
		return mpnic_drop(mp, skb, MPNIC_STAT(TX_DROP_TOO_BIG));
	/* The tag covers the frame as it will arrive. */
	if (skb_linearize(skb) ||
	    (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)))
		return mpnic_drop(mp, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	flood.digest = mpnic_tag_digest(mp, skb);
	flood.number = ++mp->flood_number;
	mpnic_count(mp, MPNIC_STAT(TX_FLOODED));

	mpnic_output_begin(&flood.out);
	mpnic_planes_poll_carrier(mp);
	carrier = READ_ONCE(mp->view.carrier);
	flood.planes = carrier & ~READ_ONCE(mp->view.drained);
	derived = to_planes(&flood);
	mpnic_output_end(mp, &flood.out);

	/* Asking every known peer for each address would grow as N squared. */
	if (!derived)
		to_known_peers(&flood);
	to_listed_peers(&flood, !derived);
	consume_skb(skb);
}

static void flood_work(struct work_struct *work)
{
	struct mpnic *mp = container_of(work, struct mpnic, flood_work);
	struct sk_buff *skb, *segs, *next;

	while (READ_ONCE(mp->running) && (skb = skb_dequeue(&mp->flood_queue))) {
		if (!skb_is_gso(skb)) {
			flood_frame(mp, skb);
			continue;
		}
		segs = mpnic_segment(skb, 0);
		if (!segs)
			mpnic_count(mp, MPNIC_STAT(TX_DROP_MALFORMED));
		consume_skb(skb);
		skb_list_walk_safe(segs, skb, next) {
			skb_mark_not_on_list(skb);
			flood_frame(mp, skb);
		}
	}
}

static bool seeks_neighbour(const struct sk_buff *skb)
{
	struct mpnic_layout layout = {};
	u8 type;

	if (!mpnic_find_transport(skb, &layout))
		return layout.ether_type == htons(ETH_P_ARP);
	return layout.protocol == IPPROTO_ICMPV6 &&
	       !skb_copy_bits(skb, layout.transport, &type, sizeof(type)) &&
	       type == NDISC_NEIGHBOUR_SOLICITATION;
}

/* Any user can fill the queue with multicast, so ARP and ND go round it. */
void mpnic_flood(struct mpnic *mp, struct sk_buff *skb)
{
	bool urgent = seeks_neighbour(skb);

	if (skb_queue_len_lockless(&mp->flood_queue) >= QUEUE_LIMIT << urgent)
		return mpnic_drop(mp, skb, MPNIC_STAT(TX_DROP_QUEUE_FULL));
	if (urgent)
		skb_queue_head(&mp->flood_queue, skb);
	else
		skb_queue_tail(&mp->flood_queue, skb);
	queue_work(system_dfl_wq, &mp->flood_work);
}

void mpnic_flood_init(struct mpnic *mp)
{
	skb_queue_head_init(&mp->flood_queue);
	INIT_WORK(&mp->flood_work, flood_work);
}

void mpnic_flood_stop(struct mpnic *mp)
{
	cancel_work_sync(&mp->flood_work);
	skb_queue_purge(&mp->flood_queue);
}

static bool is_first_copy(struct mpnic_flood_filter *filter, u32 boot, u32 number)
{
	const u32 span = BITS_PER_TYPE(filter->seen);

	if (boot != filter->boot ||
	    (mpnic_before(filter->highest, number) &&
	     number - filter->highest >= span)) {
		bitmap_zero(filter->seen, span);
		filter->boot = boot;
		filter->highest = number;
	}
	while (mpnic_before(filter->highest, number))
		__clear_bit(++filter->highest % span, filter->seen);
	return filter->highest - number < span &&
	       !__test_and_set_bit(number % span, filter->seen);
}

/* Consumes @skb, whose tag is valid. */
void mpnic_flood_receive(struct mpnic *mp, const struct mpnic_origin *from,
			 const struct mpnic_header *header, struct sk_buff *skb,
			 ktime_t now)
{
	struct mpnic_peer *peer = mpnic_peer_get(mp, header->tagged.node);

	if (!peer)
		return mpnic_drop(mp, skb, MPNIC_STAT(PEERS_REFUSED));
	if (mpnic_deliver_is_full(peer, 0))
		return mpnic_drop(mp, skb, MPNIC_STAT(RX_DROP_FULL));

	spin_lock(&peer->lock);
	mpnic_hello_heard(peer, from, header, now);
	if (is_first_copy(&peer->flood, ntohl(header->tagged.boot),
			  ntohl(header->tagged.number))) {
		mpnic_fdb_learn(peer, skb->data + ETH_ALEN);
		/* The sender does not know our MAC, and a hello will tell it. */
		if (ether_addr_equal(skb->data, mp->dev->dev_addr)) {
			peer->told_generation = READ_ONCE(mp->hello_generation) - 1;
			mpnic_peer_touch(peer, now);
		}
		mpnic_count(mp, MPNIC_STAT(RX_FLOODED));
		mpnic_deliver(peer, 0, skb);
	} else {
		mpnic_count(mp, MPNIC_STAT(RX_FLOOD_COPIES));
		consume_skb(skb);
	}
	spin_unlock(&peer->lock);
}
