// SPDX-License-Identifier: GPL-2.0
/* Puts each lane's frames back in order and drops those that came before. */
#include <linux/rbtree.h>

#include "deliver.h"
#include "reorder.h"
#include "segment.h"

/* Frames of a lane that one ack may visit: any packet can ask for an ack. */
#define MAX_WALK	2048

struct mpnic_rx_lane {
	struct rb_root_cached held;	/* disjoint spans, all after @next */
	u32 next;
	ktime_t stuck_at;		/* since when @next is awaited */
};

static struct mpnic_span *span_of(const struct sk_buff *skb)
{
	return (struct mpnic_span *)skb->cb;
}

static u32 end_of(const struct mpnic_span *span)
{
	return span->number + span->count;
}

static struct sk_buff *first_held(const struct mpnic_rx_lane *lane)
{
	return rb_to_skb(rb_first_cached(&lane->held));
}

static void unhold(struct mpnic_peer *peer, struct mpnic_rx_lane *lane,
		   struct sk_buff *skb)
{
	rb_erase_cached(&skb->rbnode, &lane->held);
	/* The tree's node overlays these. */
	skb->next = NULL;
	skb->prev = NULL;
	skb->dev = peer->mp->dev;
	mpnic_hold_add(&peer->rx.held, &peer->mp->rx_held, -skb->truesize);
}

static void skip_to(struct mpnic_peer *peer, struct mpnic_rx_lane *lane,
		    u32 number)
{
	if (!mpnic_before(lane->next, number))
		return;
	mpnic_add(peer->mp, MPNIC_STAT(RX_SKIPPED), number - lane->next);
	lane->next = number;
}

/* Delivers what is in turn, waiting for no number below @floor. */
static void release(struct mpnic_peer *peer, unsigned int id, u32 floor,
		    ktime_t now)
{
	struct mpnic_rx_lane *lane = peer->rx.lanes[id];
	struct sk_buff *skb;

	while ((skb = first_held(lane))) {
		const struct mpnic_span span = *span_of(skb);

		if (span.number != lane->next && mpnic_before(floor, span.number))
			break;
		skip_to(peer, lane, span.number);
		lane->next = end_of(&span);
		unhold(peer, lane, skb);
		mpnic_deliver(peer, id, skb);
	}
	skip_to(peer, lane, floor);
	lane->stuck_at = now;
	if (!skb)
		peer->rx.holed &= ~BIT(id);
}

/* Finds the place of @span in the tree, or returns what it overlaps. */
static struct sk_buff *find_place(struct mpnic_rx_lane *lane,
				  const struct mpnic_span *span,
				  struct rb_node **parent,
				  struct rb_node ***link, bool *leftmost)
{
	*link = &lane->held.rb_root.rb_node;
	*parent = NULL;
	*leftmost = true;
	while (**link) {
		struct sk_buff *skb = rb_to_skb(**link);

		*parent = **link;
		if (!mpnic_before(span_of(skb)->number, end_of(span))) {
			*link = &(*parent)->rb_left;
		} else if (!mpnic_before(span->number, end_of(span_of(skb)))) {
			*link = &(*parent)->rb_right;
			*leftmost = false;
		} else {
			return skb;
		}
	}
	return NULL;
}

static enum mpnic_fate refuse(struct mpnic_peer *peer, struct sk_buff *skb,
			      int stat)
{
	mpnic_drop(peer->mp, skb, stat);
	return MPNIC_FATE_REFUSED;
}

/* Leaves @skb with the caller if any of it is a duplicate. */
static enum mpnic_fate place(struct mpnic_peer *peer, unsigned int id,
			     struct sk_buff *skb, struct mpnic_span span,
			     ktime_t now)
{
	struct mpnic_rx_lane *lane = peer->rx.lanes[id];
	struct rb_node *parent, **link;
	bool leftmost;

	if (mpnic_before(span.number, lane->next) ||
	    find_place(lane, &span, &parent, &link, &leftmost))
		return MPNIC_FATE_DUPLICATE;

	if (span.number == lane->next) {
		if (unlikely(mpnic_deliver_is_full(peer, id)))
			return refuse(peer, skb, MPNIC_STAT(RX_DROP_FULL));
		lane->next += span.count;
		mpnic_deliver(peer, id, skb);
		if (parent)
			release(peer, id, lane->next, now);
		return MPNIC_FATE_TAKEN;
	}

	if (unlikely(!mpnic_may_hold(&peer->rx.held, &peer->mp->rx_held)))
		return refuse(peer, skb, MPNIC_STAT(RX_DROP_FULL));
	if (!parent) {
		peer->rx.holed |= BIT(id);
		lane->stuck_at = now;
	}
	if (!peer->rx.settle_at) {
		peer->rx.settle_at = now + MPNIC_SETTLE_NS;
		mpnic_peer_arm(peer, peer->rx.settle_at);
	}
	*span_of(skb) = span;
	rb_link_node(&skb->rbnode, parent, link);
	rb_insert_color_cached(&skb->rbnode, &lane->held, leftmost);
	mpnic_hold_add(&peer->rx.held, &peer->mp->rx_held, skb->truesize);
	mpnic_add(peer->mp, MPNIC_STAT(RX_REORDERED), span.count);
	return MPNIC_FATE_TAKEN;
}

/* A whole cell has come after repairs of parts of it. */
static void place_segments(struct mpnic_peer *peer, unsigned int id,
			   struct sk_buff *skb, struct mpnic_span span,
			   ktime_t now)
{
	struct sk_buff *segs = mpnic_segment(skb, span.count), *seg, *next;
	struct mpnic_span part = { .number = span.number, .count = 1 };

	skb_list_walk_safe(segs, seg, next) {
		skb_mark_not_on_list(seg);
		if (place(peer, id, seg, part, now) == MPNIC_FATE_DUPLICATE)
			consume_skb(seg);
		part.number++;
	}
}

static struct mpnic_rx_lane *open_lane(struct mpnic_rx *rx, unsigned int id)
{
	struct mpnic_rx_lane *lane;

	lane = kzalloc(sizeof(*lane), GFP_ATOMIC | __GFP_NOWARN);
	if (!lane)
		return NULL;
	lane->held = RB_ROOT_CACHED;
	lane->next = rx->first_number;
	rx->lanes[id] = lane;
	rx->used |= BIT(id);
	return lane;
}

/* Consumes @skb. The sender has nothing outstanding below @floor, which is
 * at most MPNIC_LANE_SPAN before the end of @span.
 */
enum mpnic_fate mpnic_reorder_add(struct mpnic_peer *peer, unsigned int id,
				  struct sk_buff *skb, struct mpnic_span span,
				  u32 floor, ktime_t now)
{
	struct mpnic_rx_lane *lane = peer->rx.lanes[id];
	u32 next = lane ? lane->next : peer->rx.first_number;
	/* Only its number tells a former session's cell from this one's. */
	u32 window = now < peer->rx.wary_until ? MPNIC_LANE_SPAN : MPNIC_NUMBER_WINDOW;
	enum mpnic_fate fate;

	lockdep_assert_held(&peer->rx.lock);
	if (span.number - next + window > 2 * window)
		return refuse(peer, skb, MPNIC_STAT(RX_DROP_WINDOW));
	if (unlikely(!lane))
		lane = open_lane(&peer->rx, id);
	if (unlikely(!lane))
		return refuse(peer, skb, MPNIC_STAT(RX_DROP_NO_MEMORY));
	if (unlikely(mpnic_before(next, floor))) {
		if (mpnic_deliver_is_full(peer, id))
			return refuse(peer, skb, MPNIC_STAT(RX_DROP_FULL));
		release(peer, id, floor, now);
	}

	fate = place(peer, id, skb, span, now);
	if (unlikely(fate == MPNIC_FATE_DUPLICATE)) {
		if (span.count > 1 && skb_is_gso(skb) &&
		    mpnic_before(lane->next, end_of(&span)))
			place_segments(peer, id, skb, span, now);
		consume_skb(skb);
	}
	return fate;
}

static void release_all(struct mpnic_peer *peer, unsigned int id, ktime_t now)
{
	struct rb_node *last = rb_last(&peer->rx.lanes[id]->held.rb_root);

	release(peer, id, span_of(rb_to_skb(last))->number, now);
}

/* A lane that has not moved for so long has lost its sender. */
void mpnic_reorder_timer(struct mpnic_peer *peer, ktime_t now)
{
	struct mpnic_rx *rx = &peer->rx;

	if (rx->settle_at && now >= rx->settle_at) {
		mpnic_for_each_bit(id, rx->holed)
			if (now - rx->lanes[id]->stuck_at >= MPNIC_HOLD_NS)
				release_all(peer, id, now);
		mpnic_hold_settle(&rx->held, &peer->mp->rx_held);
		rx->settle_at = rx->holed ? now + MPNIC_SETTLE_NS : 0;
	}
	if (rx->settle_at)
		mpnic_peer_arm(peer, rx->settle_at);
}

/* Ends the lanes. What they hold was acknowledged, so @deliver it if able. */
void mpnic_reorder_clear(struct mpnic_peer *peer, bool deliver)
{
	struct sk_buff *skb;

	mpnic_for_each_bit(id, peer->rx.used) {
		struct mpnic_rx_lane *lane = peer->rx.lanes[id];

		if (deliver && first_held(lane))
			release_all(peer, id, 0);
		while ((skb = first_held(lane))) {
			unhold(peer, lane, skb);
			kfree_skb(skb);
		}
		kfree(lane);
		peer->rx.lanes[id] = NULL;
	}
	peer->rx.used = 0;
	peer->rx.holed = 0;
	mpnic_hold_settle(&peer->rx.held, &peer->mp->rx_held);
}

ktime_t mpnic_reorder_stuck_at(const struct mpnic_rx *rx, unsigned int id)
{
	return rx->lanes[id]->stuck_at;
}

u32 mpnic_reorder_next(const struct mpnic_rx *rx, unsigned int id)
{
	return rx->lanes[id]->next;
}

/* Writes up to @room of the lane's held ranges, and returns how many. */
unsigned int mpnic_reorder_ranges(const struct mpnic_rx *rx, unsigned int id,
				  struct mpnic_wire_range *ranges,
				  unsigned int room, bool *more)
{
	const struct mpnic_rx_lane *lane = rx->lanes[id];
	struct sk_buff *skb = first_held(lane);
	unsigned int count = 0, steps = MAX_WALK;

	while (skb && steps && count < room) {
		u32 from = span_of(skb)->number, to = from;

		for (; skb && steps && span_of(skb)->number == to; steps--) {
			to += span_of(skb)->count;
			skb = skb_rb_next(skb);
		}
		ranges[count++] = (struct mpnic_wire_range) {
			.lane = id,
			.offset = htons(from - lane->next),
			.count = htons(to - from),
		};
	}
	*more = skb;
	return count;
}
