// SPDX-License-Identifier: GPL-2.0
/* Puts each lane's frames back in order and drops those that came before. */
#include "lib/frame.h"
#include "transport/reorder.h"

struct held {
	struct mpnic_span span;
	ktime_t since;
};

static struct held *held_of(const struct sk_buff *skb)
{
	return (struct held *)skb->cb;
}

static const struct mpnic_span *span_of(const struct sk_buff *skb)
{
	return &held_of(skb)->span;
}

static u32 end_of(const struct mpnic_span *span)
{
	return span->number + span->count;
}

static struct sk_buff *first_held(const struct mpnic_lane *lane)
{
	return rb_to_skb(rb_first_cached(&lane->held));
}

static void unhold(struct mpnic_reorder *ro, struct mpnic_lane *lane, struct sk_buff *skb)
{
	rb_erase_cached(&skb->rbnode, &lane->held);
	/* The tree's node overlays these. */
	skb->next = NULL;
	skb->prev = NULL;
	skb->dev = ro->dev;
	mpnic_budget_add(&ro->budget, -skb->truesize);
}

static void skip_to(struct mpnic_reorder *ro, unsigned int id, u32 number)
{
	if (!mpnic_before(ro->next[id], number))
		return;
	mpnic_add(ro->stats, MPNIC_STAT(RX_SKIPPED), number - ro->next[id]);
	ro->next[id] = number;
}

/* Delivers what is in turn, waiting for no number below @floor. */
static void release(struct mpnic_reorder *ro, unsigned int id, u32 floor, ktime_t now)
{
	struct mpnic_lane *lane = &ro->lanes[id];
	struct sk_buff *skb;

	while ((skb = first_held(lane))) {
		const struct mpnic_span span = *span_of(skb);

		if (span.number != ro->next[id] && mpnic_before(floor, span.number))
			break;
		skip_to(ro, id, span.number);
		ro->next[id] = end_of(&span);
		unhold(ro, lane, skb);
		mpnic_inlet_put(ro->inlet, skb, true);
	}
	skip_to(ro, id, floor);
	lane->stuck_at = now;
	if (!skb)
		ro->holed &= ~BIT(id);
}

struct place {
	struct rb_node *parent;
	struct rb_node **link;
	bool leftmost;
};

/* Finds the place of @span in the tree; returns false if any of it has come before. */
static bool find_place(struct mpnic_reorder *ro, const struct mpnic_span *span,
		       struct place *place)
{
	*place = (struct place) {
		.link = &ro->lanes[span->lane].held.rb_root.rb_node, .leftmost = true,
	};
	while (*place->link) {
		const struct mpnic_span *held = span_of(rb_to_skb(*place->link));

		place->parent = *place->link;
		if (!mpnic_before(held->number, end_of(span))) {
			place->link = &place->parent->rb_left;
		} else if (!mpnic_before(span->number, end_of(held))) {
			place->link = &place->parent->rb_right;
			place->leftmost = false;
		} else {
			return false;
		}
	}
	return !mpnic_before(span->number, ro->next[span->lane]);
}

bool mpnic_reorder_has(struct mpnic_reorder *ro, struct mpnic_span span)
{
	struct place place;

	return !find_place(ro, &span, &place);
}

static bool inlet_is_full(const struct mpnic_reorder *ro)
{
	return unlikely(mpnic_inlet_level(ro->inlet) >= MPNIC_INLET_FULL);
}

/* Leaves @skb with the caller if any of it is a duplicate. */
static enum mpnic_fate place_one(struct mpnic_reorder *ro, struct sk_buff *skb,
				 struct mpnic_span span, ktime_t now)
{
	bool in_turn = span.number == ro->next[span.lane];
	struct mpnic_lane *lane = &ro->lanes[span.lane];
	struct place place;

	if (!find_place(ro, &span, &place))
		return MPNIC_FATE_DUPLICATE;
	if (!span.promised && (in_turn ? inlet_is_full(ro) : !mpnic_budget_has_room(&ro->budget))) {
		mpnic_drop(ro->stats, skb, MPNIC_STAT(RX_DROP_FULL));
		return MPNIC_FATE_REFUSED;
	}
	if (in_turn) {
		ro->next[span.lane] += span.count;
		/* A CPU that fills holes is the one that lags. Were it also to pass up all that
		 * waited for it, it would lag for ever.
		 */
		mpnic_inlet_put(ro->inlet, skb, place.parent);
		if (place.parent)
			release(ro, span.lane, ro->next[span.lane], now);
		return MPNIC_FATE_TAKEN;
	}

	if (!place.parent) {
		ro->holed |= BIT(span.lane);
		lane->stuck_at = now;
	}
	*held_of(skb) = (struct held) { span, now };
	rb_link_node(&skb->rbnode, place.parent, place.link);
	rb_insert_color_cached(&skb->rbnode, &lane->held, place.leftmost);
	mpnic_budget_add(&ro->budget, skb->truesize);
	mpnic_add(ro->stats, MPNIC_STAT(RX_REORDERED), span.count);
	return MPNIC_FATE_TAKEN;
}

/* A whole cell has come after repairs of parts of it. */
static enum mpnic_fate place_segments(struct mpnic_reorder *ro, struct sk_buff *skb,
				      struct mpnic_span span, ktime_t now)
{
	struct sk_buff *segs = mpnic_segment(skb, span.count), *seg, *next;
	enum mpnic_fate fate = segs ? MPNIC_FATE_DUPLICATE : MPNIC_FATE_REFUSED;

	if (!segs)
		mpnic_count(ro->stats, MPNIC_STAT(RX_DROP_NO_MEMORY));
	span.count = 1;
	skb_list_walk_safe(segs, seg, next) {
		enum mpnic_fate own;

		skb_mark_not_on_list(seg);
		own = place_one(ro, seg, span, now);
		if (own == MPNIC_FATE_DUPLICATE)
			consume_skb(seg);
		fate = max(fate, own);
		span.number++;
	}
	return fate;
}

/* The sender has nothing outstanding below @floor, which is at most MPNIC_LANE_SPAN before
 * the end of @span. Returns 0, or the counter of the reason to drop the packet.
 */
int mpnic_reorder_admit(struct mpnic_reorder *ro, struct mpnic_span span, u32 floor, ktime_t now)
{
	u32 next = ro->next[span.lane];

	if (span.number - next + MPNIC_NUMBER_WINDOW > 2 * MPNIC_NUMBER_WINDOW)
		return MPNIC_STAT(RX_DROP_WINDOW);
	if (likely(!mpnic_before(next, floor)))
		return 0;
	if (inlet_is_full(ro))
		return MPNIC_STAT(RX_DROP_FULL);
	release(ro, span.lane, floor, now);
	return 0;
}

/* Consumes @skb, whose span was admitted. */
enum mpnic_fate mpnic_reorder_add(struct mpnic_reorder *ro, struct sk_buff *skb,
				  struct mpnic_span span, ktime_t now)
{
	enum mpnic_fate fate = place_one(ro, skb, span, now);

	if (unlikely(fate == MPNIC_FATE_DUPLICATE)) {
		if (span.count > 1 && skb_is_gso(skb) &&
		    mpnic_before(ro->next[span.lane], end_of(&span)))
			fate = place_segments(ro, skb, span, now);
		consume_skb(skb);
	}
	return fate;
}

/* Stops waiting in the lanes that have not moved since @before. What they hold was
 * acknowledged, so it is delivered, up to the last frame that is as old: a later hole may
 * yet be filled.
 */
void mpnic_reorder_flush(struct mpnic_reorder *ro, ktime_t before, ktime_t now)
{
	mpnic_for_each_bit(id, ro->holed) {
		struct mpnic_lane *lane = &ro->lanes[id];
		struct rb_node *node;

		if (lane->stuck_at >= before)
			continue;
		node = rb_last(&lane->held.rb_root);
		while (node && held_of(rb_to_skb(node))->since >= before)
			node = rb_prev(node);
		if (node)
			release(ro, id, span_of(rb_to_skb(node))->number, now);
	}
}

void mpnic_reorder_purge(struct mpnic_reorder *ro)
{
	struct sk_buff *skb;

	mpnic_for_each_bit(id, ro->holed) {
		while ((skb = first_held(&ro->lanes[id]))) {
			unhold(ro, &ro->lanes[id], skb);
			kfree_skb(skb);
		}
	}
	ro->holed = 0;
}
