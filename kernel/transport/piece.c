// SPDX-License-Identifier: GPL-2.0
/* Joins the pieces of frames that were too large for their paths. */
#include "transport/piece.h"

/* Pieces arrive nearly in order, so few frames are open at once. This bounds the walk. */
#define MAX_PARTIAL	256

struct partial {
	struct mpnic_span span;
	u64 missing;			/* a bit a piece */
	ktime_t since;
};

static struct partial *partial_of(const struct sk_buff *skb)
{
	return (struct partial *)skb->cb;
}

bool mpnic_piece_is_valid(const struct mpnic_wire_cell *cell, u32 len)
{
	u32 offset = ntohs(cell->tcp_seq), total = ntohs(cell->mss);

	return total > MPNIC_PIECE_LEN && offset < total && !(offset % MPNIC_PIECE_LEN) &&
	       len == min_t(u32, total - offset, MPNIC_PIECE_LEN);
}

static void unlink_frame(struct sk_buff_head *partial, struct mpnic_reorder *ro,
			 struct sk_buff *frame)
{
	__skb_unlink(frame, partial);
	mpnic_budget_add(&ro->budget, -frame->truesize);
}

/* Drops the frames that were begun before @before, and those that came some other way. */
void mpnic_pieces_expire(struct sk_buff_head *partial, struct mpnic_reorder *ro, ktime_t before)
{
	struct sk_buff *frame, *next;

	skb_queue_walk_safe(partial, frame, next) {
		if (partial_of(frame)->since < before ||
		    mpnic_reorder_has(ro, partial_of(frame)->span)) {
			unlink_frame(partial, ro, frame);
			consume_skb(frame);
		}
	}
}

static struct sk_buff *frame_get(struct sk_buff_head *partial, struct mpnic_reorder *ro,
				 struct mpnic_span span, u32 total, ktime_t now)
{
	struct sk_buff *frame;

	skb_queue_walk(partial, frame)
		if (partial_of(frame)->span.number == span.number &&
		    partial_of(frame)->span.lane == span.lane)
			return frame->len == total ? frame : NULL;

	if (skb_queue_len(partial) >= MAX_PARTIAL)
		mpnic_pieces_expire(partial, ro, 0);
	/* The frame that its lane waits for frees more than it takes. */
	if (span.number == ro->next[span.lane] ?
	    mpnic_inlet_level(ro->inlet) >= MPNIC_INLET_FULL || !mpnic_budget_limit(&ro->budget) :
	    skb_queue_len(partial) >= MAX_PARTIAL || !mpnic_budget_has_room(&ro->budget))
		return NULL;
	frame = __netdev_alloc_skb_ip_align(ro->dev, total, GFP_ATOMIC | __GFP_NOWARN);
	if (!frame)
		return NULL;
	skb_put(frame, total);
	span.promised = true;
	*partial_of(frame) = (struct partial) {
		.span = span,
		.missing = GENMASK_ULL((total - 1) / MPNIC_PIECE_LEN, 0),
		.since = now,
	};
	__skb_queue_head(partial, frame);
	mpnic_budget_add(&ro->budget, frame->truesize);
	return frame;
}

/* Consumes @skb, a valid piece whose span was admitted. */
enum mpnic_fate mpnic_piece_add(struct sk_buff_head *partial, struct mpnic_reorder *ro,
				const struct mpnic_wire_cell *cell, struct sk_buff *skb,
				struct mpnic_span span, ktime_t now)
{
	u32 offset = ntohs(cell->tcp_seq);
	struct sk_buff *frame;

	if (mpnic_reorder_has(ro, span)) {
		consume_skb(skb);
		return MPNIC_FATE_DUPLICATE;
	}
	frame = frame_get(partial, ro, span, ntohs(cell->mss), now);
	if (!frame) {
		mpnic_drop(ro->stats, skb, MPNIC_STAT(RX_DROP_FULL));
		return MPNIC_FATE_REFUSED;
	}
	skb_copy_bits(skb, 0, frame->data + offset, skb->len);
	consume_skb(skb);
	partial_of(frame)->missing &= ~BIT_ULL(offset / MPNIC_PIECE_LEN);
	if (partial_of(frame)->missing)
		return MPNIC_FATE_TAKEN;
	unlink_frame(partial, ro, frame);
	return mpnic_reorder_add(ro, frame, partial_of(frame)->span, now);
}
