// SPDX-License-Identifier: GPL-2.0
/* Drives one session: its packets and its timer, for both directions.
 *
 * Nothing from here down reads a clock, or more of a port than its carrier. The
 * time is an argument, and packets go out on a list, so tests can simulate both.
 */
#include "ack.h"
#include "fdb.h"
#include "plane.h"
#include "probe.h"
#include "reorder.h"
#include "repair.h"
#include "scout.h"
#include "segment.h"
#include "send.h"
#include "session.h"

#define DOUBT_INTERVAL_NS	(50 * NSEC_PER_MSEC)
#define LIGHT_HOLD		SZ_16K

/* Returns 0, or the counter of the reason to drop the packet. */
static int check_source(const struct mpnic_peer *peer,
			const struct mpnic_origin *from,
			const struct mpnic_header *header)
{
	const struct mpnic_path *path = peer->paths[header->plane];

	if (unlikely(!peer->remote_session))
		return MPNIC_STAT(RX_DROP_SESSION);
	if (unlikely(!path || !mpnic_path_has_address(path, &from->address)))
		return MPNIC_STAT(RX_DROP_SOURCE);
	return 0;
}

/* Offloads copy one header to each segment and merge segments again, so the
 * inner TCP header has to tell which part of its cell a frame is.
 */
static bool find_span(const struct mpnic_wire_session *cell,
		      struct sk_buff *skb, struct mpnic_span *span)
{
	u32 mss = ntohs(cell->mss), offset;
	struct mpnic_tcp tcp;

	*span = (struct mpnic_span) { .number = ntohl(cell->number), .count = 1 };
	if (ntohs(cell->behind) + cell->segs > MPNIC_LANE_SPAN)
		return false;
	if (!mss)
		return cell->segs == 1 && !skb_is_gso(skb);

	if (cell->segs > MPNIC_CELL_MAX_SEGS || !mpnic_find_tcp(skb, &tcp))
		return false;
	offset = tcp.seq - ntohl(cell->tcp_seq);
	if (offset % mss || offset / mss >= cell->segs)
		return false;
	span->number += offset / mss;
	span->count = DIV_ROUND_UP(tcp.payload, mss);
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, tcp.layout.network);
	return offset / mss + span->count <= cell->segs;
}

static void count_arrival(struct mpnic *mp, const struct mpnic_origin *from,
			  u32 segs, u32 len, enum mpnic_fate fate)
{
	mpnic_plane_add(mp, from->plane, MPNIC_PLANE_STAT(RX_SEGMENTS), segs);
	mpnic_plane_add(mp, from->plane, MPNIC_PLANE_STAT(RX_BYTES), len);
	if (segs > 1)
		mpnic_plane_add(mp, from->plane, MPNIC_PLANE_STAT(RX_MERGED), segs);
	if (from->congested)
		mpnic_plane_add(mp, from->plane, MPNIC_PLANE_STAT(RX_CONGESTED),
				segs);
	if (fate == MPNIC_FATE_DUPLICATE)
		mpnic_plane_add(mp, from->plane, MPNIC_PLANE_STAT(RX_DUPLICATES),
				segs);
}

/* Spraying always leaves young holes; an old one may be a loss. In a busy lane
 * the next ack is near enough, unless the sender has asked for lazy ones.
 */
static bool has_old_hole(const struct mpnic_rx *rx, unsigned int lane,
			 s64 ack_delay, ktime_t now)
{
	s64 old = max_t(s64, ack_delay / 8, MPNIC_ACK_DELAY_NS);

	if (!(rx->holed & BIT(lane)))
		return false;
	if (ack_delay == MPNIC_ACK_DELAY_NS && rx->held.bytes < LIGHT_HOLD)
		old /= 2;
	return now - max(mpnic_reorder_stuck_at(rx, lane), rx->acked_at) >= old;
}

static s64 time_to_ack(const struct mpnic_rx *rx,
		       const struct mpnic_header *header,
		       const struct mpnic_span *span, ktime_t now)
{
	const struct mpnic_wire_session *cell = &header->session;
	s64 delay = MPNIC_ACK_DELAY_NS << min(cell->lane_delay & 0xf,
					      MPNIC_ACK_MAX_SHIFT);

	if (header->version_flags & MPNIC_FLAG_ACK_NOW &&
	    span->number + span->count == ntohl(cell->number) + cell->segs)
		return 0;
	return has_old_hole(rx, cell->lane_delay >> 4, delay, now) ? 0 : delay;
}

/* The sender's timer marks its repairs so. */
static bool timed_out(const struct mpnic_header *header)
{
	u8 flags = MPNIC_FLAG_REPAIR | MPNIC_FLAG_ACK_NOW;

	return (header->version_flags & flags) == flags;
}

static void receive_cell(struct mpnic_peer *peer,
			 const struct mpnic_origin *from,
			 const struct mpnic_header *header, struct sk_buff *skb,
			 ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_wire_session *cell = &header->session;
	struct mpnic_rx *rx = &peer->rx;
	struct mpnic_path *path;
	struct mpnic_span span;
	enum mpnic_fate fate;
	u32 len = skb->len;
	bool doubt = false;
	int stat;

	if (unlikely(!find_span(cell, skb, &span)))
		return mpnic_drop(peer->mp, skb, MPNIC_STAT(RX_DROP_MALFORMED));

	spin_lock(&rx->lock);
	stat = check_source(peer, from, header);
	if (unlikely(stat)) {
		spin_unlock(&rx->lock);
		return mpnic_drop(peer->mp, skb, stat);
	}
	if (unlikely(!ether_addr_equal(skb->data + ETH_ALEN, peer->mac)))
		mpnic_fdb_learn(peer, skb->data + ETH_ALEN);

	fate = mpnic_reorder_add(peer, cell->lane_delay >> 4, skb, span,
				 ntohl(cell->number) - ntohs(cell->behind), now);
	if (likely(fate != MPNIC_FATE_REFUSED)) {
		path = peer->paths[header->plane];
		path->rx.segments += span.count;
		WRITE_ONCE(rx->segments, rx->segments + span.count);
		count_arrival(peer->mp, from, span.count, len, fate);
		mpnic_ack_note(peer, path, ntohl(cell->stamp), from->congested,
			       now);
		mpnic_ack_owe(peer, now + time_to_ack(rx, header, &span, now),
			      now, out);
	}
	if (unlikely(fate == MPNIC_FATE_DUPLICATE || timed_out(header)) &&
	    now - rx->doubted_at > DOUBT_INTERVAL_NS) {
		rx->doubted_at = now;
		doubt = true;
	}
	spin_unlock(&rx->lock);

	if (unlikely(doubt || mpnic_peer_needs_touch(peer, now))) {
		spin_lock(&peer->lock);
		mpnic_peer_touch(peer, now);
		if (doubt)
			mpnic_probe_doubt(peer, now);
		spin_unlock(&peer->lock);
	}
}

static int receive_ack(struct mpnic_peer *peer,
		       const struct mpnic_header *header, struct sk_buff *skb,
		       ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_ack ack;
	int stat;

	if (skb_linearize(skb))
		return MPNIC_STAT(RX_DROP_NO_MEMORY);
	if (!mpnic_ack_parse(&ack, skb->data, skb->len,
			     ntohl(header->session.stamp)))
		return MPNIC_STAT(RX_DROP_MALFORMED);
	stat = mpnic_repair_acked(peer, &ack, now);
	mpnic_scout(peer, now, out);
	return stat;
}

/* Consumes @skb, which begins after @header. */
void mpnic_session_receive(struct mpnic_peer *peer,
			   const struct mpnic_origin *from,
			   const struct mpnic_header *header,
			   struct sk_buff *skb, ktime_t now,
			   struct sk_buff_head *out)
{
	int stat;

	if (likely(header->type == MPNIC_TYPE_CELL))
		return receive_cell(peer, from, header, skb, now, out);

	mpnic_planes_poll_carrier(peer->mp);
	spin_lock(&peer->lock);
	stat = check_source(peer, from, header);
	if (!stat) {
		mpnic_paths_follow_view(peer, now);
		if (header->type == MPNIC_TYPE_ACK)
			stat = receive_ack(peer, header, skb, now, out);
		else
			stat = mpnic_probe_receive(peer, from, header, skb, now,
						   out);
		mpnic_send_pump(peer, now, out);
	}
	spin_unlock(&peer->lock);

	if (stat)
		return mpnic_drop(peer->mp, skb, stat);
	mpnic_plane_count(peer->mp, from->plane, MPNIC_PLANE_STAT(RX_CONTROL));
	consume_skb(skb);
}

/* Each part does what is due, and arms the timer for what is not yet. */
void mpnic_session_timer(struct mpnic_peer *peer, ktime_t now,
			 struct sk_buff_head *out)
{
	spin_lock(&peer->rx.lock);
	if (peer->rx.ack_at)
		mpnic_ack_owe(peer, peer->rx.ack_at, now, out);
	mpnic_reorder_timer(peer, now);
	spin_unlock(&peer->rx.lock);

	spin_lock(&peer->lock);
	mpnic_paths_follow_view(peer, now);
	mpnic_send_timer(peer, now, out);
	mpnic_probe_timer(peer, now, out);
	spin_unlock(&peer->lock);
}

void mpnic_session_init(struct mpnic_peer *peer)
{
	spin_lock_init(&peer->lock);
	spin_lock_init(&peer->rx.lock);
	INIT_LIST_HEAD(&peer->tx.lost);
	INIT_LIST_HEAD(&peer->tx.untold);
	peer->tx.pace.ack_delay_ns = MPNIC_ACK_DELAY_NS;
	peer->max_frame = READ_ONCE(peer->mp->view.mtu) + VLAN_ETH_HLEN;
}

/* The peer has chosen a new id: both directions start afresh. Needs both of
 * its locks.
 */
void mpnic_session_start(struct mpnic_peer *peer, u32 remote_session)
{
	struct mpnic_path *path;

	peer->remote_session = remote_session;
	mpnic_send_restart(peer);
	mpnic_reorder_clear(peer, true);
	peer->rx.first_number = mpnic_first_number(remote_session, peer->session);
	peer->rx.ack_at = 0;
	peer->heard_at = 0;
	peer->remote_carrier = U32_MAX;
	peer->remote_drained = 0;
	peer->remote_held = 0;
	peer->remote_failed = 0;

	mpnic_for_each_path(path, peer, peer->planes) {
		mpnic_path_restart(peer, path);
		path->proven = false;
		path->echo_at = 0;
		path->echo_congested = 0;
		path->rx.last_at = 0;
		path->rx.congested = 0;
	}
}

/* Call once nothing else can reach the peer. */
void mpnic_session_destroy(struct mpnic_peer *peer)
{
	struct mpnic_path *path;

	local_bh_disable();
	mpnic_send_destroy(peer);
	mpnic_reorder_clear(peer, false);
	local_bh_enable();
	mpnic_for_each_path(path, peer, peer->planes)
		kfree(path);
}
