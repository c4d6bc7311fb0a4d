// SPDX-License-Identifier: GPL-2.0
/* Writes and reads acks. Each one holds the receiver's whole state, so the
 * next one makes up for any that is lost.
 */
#include "ack.h"
#include "output.h"
#include "plane.h"
#include "reorder.h"

/* Records the arrival of a cell, or of part of one, for its echo. */
void mpnic_ack_note(struct mpnic_peer *peer, struct mpnic_path *path, u32 stamp,
		    bool congested, ktime_t now)
{
	struct mpnic_arrivals *rx = &path->rx;

	peer->rx.fresh |= BIT(path->plane);
	rx->congested += congested;
	if (mpnic_before(rx->stamp, stamp) || !rx->last_at ||
	    now - rx->last_at > MPNIC_GIVE_UP_NS) {
		rx->stamp = stamp;
		rx->first_at = now;
	}
	/* Another CPU may have read the clock later and got here first. */
	rx->last_at = max(now, rx->first_at);
}

/* Takes turns among the planes that work, best those just heard on. */
static struct mpnic_path *choose_path(struct mpnic_peer *peer)
{
	const struct mpnic_view *view = &peer->mp->view;
	u32 carrier = READ_ONCE(view->carrier) & peer->planes;
	u32 open = carrier & ~READ_ONCE(view->drained);
	struct mpnic_rx *rx = &peer->rx;
	u32 planes;

	planes = READ_ONCE(peer->good) & open ?: open ?: carrier;
	if (!planes)
		return NULL;
	/* An ack on a late path would set off the peer's timer. */
	planes = planes & READ_ONCE(peer->tied) ?: planes;
	planes = planes & rx->fresh & ~BIT(rx->ack_plane) ?: planes;
	rx->ack_plane = mpnic_next_bit(planes, rx->ack_plane);
	return peer->paths[rx->ack_plane];
}

static u32 put_echoes(const struct mpnic_peer *peer, struct sk_buff *skb,
		      ktime_t now)
{
	const struct mpnic_path *path;
	u32 planes = 0;

	mpnic_for_each_path(path, peer, peer->planes) {
		const struct mpnic_arrivals *rx = &path->rx;
		struct mpnic_wire_echo *echo;
		u64 spread;

		if (!rx->last_at || now - rx->last_at > MPNIC_GIVE_UP_NS)
			continue;
		spread = (rx->last_at - rx->first_at) >>
			 (MPNIC_TICK_SHIFT + MPNIC_SPREAD_SHIFT);
		echo = skb_put(skb, sizeof(*echo));
		echo->stamp = htonl(rx->stamp);
		echo->arrival = htonl(mpnic_stamp(rx->first_at));
		echo->spread = htons(min_t(u64, spread, U16_MAX));
		echo->congested = htons(rx->congested);
		planes |= BIT(path->plane);
	}
	return planes;
}

/* Each lane with holes gets a fair part of the room. */
static void put_ranges(const struct mpnic_rx *rx, struct sk_buff *skb,
		       struct mpnic_wire_ack *ack)
{
	unsigned int waiting = hweight32(rx->holed);

	mpnic_for_each_bit(id, rx->holed) {
		unsigned int room = (MPNIC_ACK_MAX_RANGES - ack->ranges) / waiting--;
		struct mpnic_wire_range *ranges = (void *)skb_tail_pointer(skb);
		unsigned int count;
		bool more;

		count = mpnic_reorder_ranges(rx, id, ranges, room, &more);
		skb_put(skb, count * sizeof(*ranges));
		ack->ranges += count;
		ack->truncated |= more;
	}
}

static void send_ack(struct mpnic_peer *peer, ktime_t now,
		     struct sk_buff_head *out)
{
	struct mpnic_rx *rx = &peer->rx;
	struct mpnic_wire_ack *ack;
	struct mpnic_path *path;
	struct sk_buff *skb;
	unsigned int len;

	mpnic_planes_poll_carrier(peer->mp);
	path = choose_path(peer);
	rx->ack_at = 0;
	rx->fresh = 0;
	if (!path)
		return;

	len = sizeof(*ack) + MPNIC_LANES * sizeof(__be32) +
	      hweight32(peer->planes) * sizeof(struct mpnic_wire_echo);
	if (rx->holed)
		len += MPNIC_ACK_MAX_RANGES * sizeof(struct mpnic_wire_range);
	/* The stamp orders acks, so it must not step back between CPUs. */
	rx->acked_at = max(now, rx->acked_at + (1 << MPNIC_TICK_SHIFT));
	skb = mpnic_session_alloc(peer, path, MPNIC_TYPE_ACK, len, rx->acked_at);
	if (!skb)
		return;

	ack = skb_put_zero(skb, sizeof(*ack));
	mpnic_paths_describe(peer, &ack->view);
	ack->planes = htonl(put_echoes(peer, skb, now));
	ack->lanes = htons(rx->used);
	mpnic_for_each_bit(id, rx->used) {
		__be32 next = htonl(mpnic_reorder_next(rx, id));

		skb_put_data(skb, &next, sizeof(next));
	}
	put_ranges(rx, skb, ack);

	mpnic_plane_count(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_ACKS));
	mpnic_plane_add(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_ACK_BYTES),
			skb->len - sizeof(struct mpnic_header) + ETH_HLEN +
			mpnic_outer_len(path->kind));
	__skb_queue_tail(out, skb);
}

/* Sees to it that an ack leaves by @when. */
void mpnic_ack_owe(struct mpnic_peer *peer, ktime_t when, ktime_t now,
		   struct sk_buff_head *out)
{
	struct mpnic_rx *rx = &peer->rx;

	lockdep_assert_held(&rx->lock);
	if (!rx->ack_at || when < rx->ack_at)
		rx->ack_at = when;
	if (rx->ack_at <= now)
		send_ack(peer, now, out);
	else
		mpnic_peer_arm(peer, rx->ack_at);
}

static bool parse_ranges(struct mpnic_ack *ack, bool truncated)
{
	unsigned int last_lane = 0;

	for (unsigned int i = 0; i < ack->range_count; i++) {
		const struct mpnic_wire_range *range = &ack->ranges[i];
		unsigned int lane = range->lane;
		u32 from;

		if (lane < last_lane || lane >= MPNIC_LANES ||
		    !(ack->lanes & BIT(lane)) || !range->count)
			return false;
		from = ack->next[lane] + ntohs(range->offset);
		if (mpnic_before(from, ack->end[lane]))
			return false;
		ack->end[lane] = from + ntohs(range->count);
		if (truncated)
			ack->partial |= BIT(lane);
		last_lane = lane;
	}
	return true;
}

/* Bytes past the ranges are left for later versions. */
bool mpnic_ack_parse(struct mpnic_ack *ack, const void *data, unsigned int len,
		     u32 stamp)
{
	const struct mpnic_wire_ack *head = data;
	const u8 *numbers;

	if (len < sizeof(*head))
		return false;
	ack->view = &head->view;
	ack->stamp = stamp;
	ack->planes = ntohl(head->planes);
	ack->lanes = ntohs(head->lanes);
	ack->range_count = head->ranges;
	ack->partial = 0;
	if (len < sizeof(*head) + hweight32(ack->planes) * sizeof(*ack->echoes) +
		  hweight32(ack->lanes) * sizeof(__be32) +
		  ack->range_count * sizeof(*ack->ranges))
		return false;

	ack->echoes = data + sizeof(*head);
	numbers = (const u8 *)(ack->echoes + hweight32(ack->planes));
	mpnic_for_each_bit(id, ack->lanes) {
		__be32 next;

		memcpy(&next, numbers, sizeof(next));
		numbers += sizeof(next);
		ack->next[id] = ntohl(next);
		ack->end[id] = ntohl(next);
	}
	ack->ranges = (const void *)numbers;
	return parse_ranges(ack, head->truncated);
}
