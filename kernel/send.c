// SPDX-License-Identifier: GPL-2.0
/* The queue towards one peer: frames wait by lane until a window has room.
 * They keep their socket meanwhile, which is what slows a local sender.
 */
#include <linux/hash.h>
#include <net/inet_ecn.h>
#include <net/udp.h>

#include "balance.h"
#include "repair.h"
#include "segment.h"
#include "send.h"

#define ROCE_V2_PORT	4791
#define MARK_AFTER_NS	(20 * NSEC_PER_MSEC)
/* Longer than a stall that must lose nothing, with time to catch up. */
#define DROP_AFTER_NS	(500 * NSEC_PER_MSEC)
#define SLOW_CELL_NS	(3LL * MPNIC_ACK_DELAY_NS)
/* A cell and all its headers must fit one IP packet. */
#define MAX_CELL_PAYLOAD	(U16_MAX - MPNIC_OVERHEAD - SZ_256)

struct waiting {
	ktime_t since;
	u32 charge;
	struct mpnic_shape shape;
};

static struct waiting *waiting(struct sk_buff *skb)
{
	/* Segmentation uses the rest of the control block. */
	BUILD_BUG_ON(sizeof(struct waiting) > SKB_GSO_CB_OFFSET);
	return (struct waiting *)skb->cb;
}

/* A socket's own hash changes in mid-flow, and its fragments hash apart. */
static unsigned int lane_of(struct sk_buff *skb)
{
	if (skb->sk)
		return hash_ptr(skb->sk, ilog2(MPNIC_LANES));
	return reciprocal_scale(skb_get_hash(skb), MPNIC_LANES);
}

static u32 first_number(const struct mpnic_peer *peer)
{
	return mpnic_first_number(peer->session, peer->remote_session);
}

static struct mpnic_tx_lane *lane_get(struct mpnic_peer *peer, unsigned int id)
{
	struct mpnic_tx_lane *lane = peer->tx.lanes[id];

	if (likely(lane))
		return lane;
	lane = kmalloc(sizeof(*lane), GFP_ATOMIC | __GFP_NOWARN);
	if (!lane)
		return NULL;
	__skb_queue_head_init(&lane->queue);
	INIT_LIST_HEAD(&lane->cells);
	lane->next = first_number(peer);
	peer->tx.lanes[id] = lane;
	return lane;
}

static void account(struct mpnic_peer *peer, s32 truesize)
{
	peer->tx.queued += truesize;
	mpnic_tx_hold(peer, truesize);
}

/* TCP gives its pure acks a truesize of 2. */
static void charge(struct mpnic_peer *peer, struct sk_buff *skb, ktime_t since)
{
	waiting(skb)->since = since;
	waiting(skb)->charge = max_t(u32, skb->truesize,
				     SKB_TRUESIZE(skb_end_offset(skb)));
	account(peer, waiting(skb)->charge);
}

static struct sk_buff *dequeue(struct mpnic_peer *peer, unsigned int id)
{
	struct sk_buff_head *queue = &peer->tx.lanes[id]->queue;
	struct sk_buff *skb = __skb_dequeue(queue);

	account(peer, -waiting(skb)->charge);
	if (skb_queue_empty(queue))
		peer->tx.backlogged &= ~BIT(id);
	return skb;
}

/* Returns false for a GSO frame whose segments a receiver could not number. */
static bool measure(struct sk_buff *skb, struct mpnic_shape *shape)
{
	u8 tos = INET_ECN_ECT_0;
	struct mpnic_tcp tcp;
	int dsfield;
	u32 mss;

	dsfield = skb_get_dsfield(skb);
	if (dsfield > 0)
		tos |= dsfield & ~INET_ECN_MASK;
	*shape = mpnic_single_shape(skb, tos);
	if (!skb_is_gso(skb))
		return true;

	mss = skb_shinfo(skb)->gso_size;
	if (!skb_is_gso_tcp(skb) || !mpnic_find_tcp(skb, &tcp) ||
	    tcp.payload > MPNIC_CELL_MAX_SEGS * mss ||
	    skb->len + MPNIC_OVERHEAD > U16_MAX)
		return false;
	skb_set_network_header(skb, tcp.layout.network);
	skb_set_transport_header(skb, tcp.layout.transport);
	shape->tcp_seq = tcp.seq;
	shape->mss = mss;
	shape->segs = DIV_ROUND_UP(tcp.payload, mss);
	shape->frame_len = skb->len - tcp.payload + min(mss, tcp.payload);
	return true;
}

/* A socket allows only a few cells at a time. Whole, on slow links, they would
 * leave some planes idle; and there the CPU has time to spare.
 */
static bool needs_split(const struct mpnic_tx *tx, const struct mpnic_path *path,
			struct sk_buff *skb)
{
	if (waiting(skb)->shape.segs == 1)
		return false;
	return skb->len > mpnic_window_largest_cell(&path->window) ||
	       (!tx->hasty &&
		mpnic_time_to_send(path->window.ns_per_kib, skb->len) > SLOW_CELL_NS);
}

/* Replaces the GSO cell at the head of a lane by cells that @path takes. Where
 * the CPU counts, single segments would delay each other, and that delay would
 * keep the window too small for ever.
 */
static bool split_head(struct mpnic_peer *peer, struct mpnic_tx_lane *lane,
		       const struct mpnic_path *path)
{
	struct sk_buff *skb = skb_peek(&lane->queue), *segs, *seg, *next;
	const struct waiting was = *waiting(skb);
	u32 each = 1;

	if (peer->tx.hasty)
		each = clamp_t(u32, mpnic_window_largest_cell(&path->window) /
				    was.shape.frame_len, 1, was.shape.segs - 1);
	segs = mpnic_divide(skb, each);
	if (!segs)
		return false;
	skb_list_walk_safe(segs, seg, next) {
		measure(seg, &waiting(seg)->shape);
		charge(peer, seg, was.since);
		__skb_queue_before(&lane->queue, skb, seg);
	}
	__skb_unlink(skb, &lane->queue);
	account(peer, -was.charge);
	consume_skb(skb);
	return true;
}

/* Soft-RoCE ignores marks, and a loss costs it all that it has in flight. */
static bool is_roce(const struct sk_buff *skb)
{
	struct mpnic_layout layout;
	struct udphdr udp;

	return mpnic_find_transport(skb, &layout) &&
	       layout.protocol == IPPROTO_UDP &&
	       !skb_copy_bits(skb, layout.transport, &udp, sizeof(udp)) &&
	       udp.dest == htons(ROCE_V2_PORT);
}

/* Tells the flow of a long wait; returns false if that took a drop. */
static bool signal_wait(struct mpnic_peer *peer, struct sk_buff *skb, s64 wait)
{
	if (likely(wait < MARK_AFTER_NS) || is_roce(skb))
		return true;
	if (INET_ECN_set_ce(skb)) {
		mpnic_count(peer->mp, MPNIC_STAT(TX_MARKED));
		return true;
	}
	/* A socket that still owns its frames is held back by them. */
	if (wait < DROP_AFTER_NS || skb->destructor)
		return true;
	mpnic_drop(peer->mp, skb, MPNIC_STAT(TX_DROP_EXPIRED));
	return false;
}

/* Sends what the windows allow: repairs first, then each lane in turn. */
void mpnic_send_pump(struct mpnic_peer *peer, ktime_t now,
		     struct sk_buff_head *out)
{
	struct mpnic_tx *tx = &peer->tx;
	u32 exhausted = 0;

	lockdep_assert_held(&peer->lock);
	if (unlikely(peer->state != MPNIC_PEER_STATE_UP))
		return;

	mpnic_repair_resend(peer, now, out);
	while (tx->backlogged & ~exhausted) {
		unsigned int id = mpnic_next_bit(tx->backlogged & ~exhausted,
						 tx->last_lane);
		struct mpnic_tx_lane *lane = tx->lanes[id];
		struct sk_buff *skb = skb_peek(&lane->queue);
		const struct waiting head = *waiting(skb);
		const struct mpnic_need need = { .waited_ns = now - head.since };
		struct mpnic_path *path;

		if (!mpnic_repair_has_numbers(lane, head.shape.segs)) {
			exhausted |= BIT(id);
			continue;
		}
		path = mpnic_balance_pick(peer, &need, now);
		if (!path)
			break;
		if (needs_split(tx, path, skb) && split_head(peer, lane, path))
			continue;

		tx->last_lane = id;
		dequeue(peer, id);
		if (signal_wait(peer, skb, need.waited_ns))
			mpnic_repair_launch(peer, path, id, skb, &head.shape,
					    now, out);
	}
	/* The choice of a path may just have found another one dead. */
	mpnic_repair_resend(peer, now, out);
}

/* Most frames find no queue and an open window. */
static bool launch_at_once(struct mpnic_peer *peer, unsigned int id,
			   struct sk_buff *skb, ktime_t now,
			   struct sk_buff_head *out)
{
	const struct mpnic_shape shape = waiting(skb)->shape;
	static const struct mpnic_need need;
	struct mpnic_path *path;

	if (peer->tx.backlogged || !list_empty(&peer->tx.lost) ||
	    peer->state != MPNIC_PEER_STATE_UP ||
	    !mpnic_repair_has_numbers(peer->tx.lanes[id], shape.segs))
		return false;
	path = mpnic_balance_pick(peer, &need, now);
	if (!path || needs_split(&peer->tx, path, skb))
		return false;
	mpnic_repair_launch(peer, path, id, skb, &shape, now, out);
	return true;
}

static void submit(struct mpnic_peer *peer, unsigned int id, struct sk_buff *skb,
		   ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_tx *tx = &peer->tx;
	struct mpnic_tx_lane *lane;

	if (unlikely(waiting(skb)->shape.frame_len > peer->max_frame))
		return mpnic_drop(peer->mp, skb, MPNIC_STAT(TX_DROP_TOO_BIG));
	if (unlikely(!mpnic_may_hold(&tx->held, &peer->mp->tx_held)))
		return mpnic_drop(peer->mp, skb, MPNIC_STAT(TX_DROP_QUEUE_FULL));
	lane = lane_get(peer, id);
	if (unlikely(!lane))
		return mpnic_drop(peer->mp, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	if (unlikely(!tx->sweep_at))
		tx->sweep_at = now + MPNIC_SETTLE_NS;
	/* A cell in flight runs the timer, which then minds the sweep. */
	if (launch_at_once(peer, id, skb, now, out))
		return;

	mpnic_peer_arm(peer, tx->sweep_at);
	__skb_queue_tail(&lane->queue, skb);
	charge(peer, skb, now);
	tx->backlogged |= BIT(id);
}

static void submit_segments(struct mpnic_peer *peer, unsigned int id,
			    struct sk_buff *skb, ktime_t now,
			    struct sk_buff_head *out)
{
	u8 tos = waiting(skb)->shape.tos;
	struct sk_buff *segs, *seg, *next;

	segs = mpnic_segment(skb, 0);
	if (!segs)
		return mpnic_drop(peer->mp, skb, MPNIC_STAT(TX_DROP_MALFORMED));
	consume_skb(skb);
	skb_list_walk_safe(segs, seg, next) {
		skb_mark_not_on_list(seg);
		waiting(seg)->shape = mpnic_single_shape(seg, tos);
		submit(peer, id, seg, now, out);
	}
}

/* For a frame that cannot be one cell; with BIG TCP it makes several. */
static void submit_parts(struct mpnic_peer *peer, unsigned int id,
			 struct sk_buff *skb, ktime_t now,
			 struct sk_buff_head *out)
{
	u32 each = min_t(u32, MAX_CELL_PAYLOAD / skb_shinfo(skb)->gso_size,
			 MPNIC_CELL_MAX_SEGS);
	struct sk_buff *parts = NULL, *part, *next;

	if (skb_is_gso_tcp(skb) && each > 1)
		parts = mpnic_divide(skb, each);
	if (!parts)
		return submit_segments(peer, id, skb, now, out);
	consume_skb(skb);
	skb_list_walk_safe(parts, part, next) {
		skb_mark_not_on_list(part);
		if (measure(part, &waiting(part)->shape))
			submit(peer, id, part, now, out);
		else
			submit_segments(peer, id, part, now, out);
	}
}

/* Takes a frame that has MPNIC_HEADROOM of its own. */
void mpnic_send(struct mpnic_peer *peer, struct sk_buff *skb, ktime_t now,
		struct sk_buff_head *out)
{
	unsigned int id = lane_of(skb);
	bool whole = measure(skb, &waiting(skb)->shape);

	spin_lock(&peer->lock);
	if (unlikely(mpnic_peer_needs_touch(peer, now)))
		mpnic_peer_touch(peer, now);
	mpnic_paths_follow_view(peer, now);
	if (likely(whole))
		submit(peer, id, skb, now, out);
	else
		submit_parts(peer, id, skb, now, out);
	if (peer->tx.backlogged || !list_empty(&peer->tx.lost))
		mpnic_send_pump(peer, now, out);
	spin_unlock(&peer->lock);
}

static void expire(struct mpnic_peer *peer, ktime_t before)
{
	struct sk_buff *skb;

	mpnic_for_each_bit(id, peer->tx.backlogged) {
		while ((skb = skb_peek(&peer->tx.lanes[id]->queue)) &&
		       waiting(skb)->since < before) {
			/* A queue that moves frees its sockets by itself. */
			if (before < peer->tx.acked_at && is_roce(skb))
				break;
			mpnic_drop(peer->mp, dequeue(peer, id),
				   MPNIC_STAT(TX_DROP_EXPIRED));
		}
	}
	mpnic_repair_give_up(peer, before);
	mpnic_repair_free_spare(&peer->tx);
}

void mpnic_send_timer(struct mpnic_peer *peer, ktime_t now,
		      struct sk_buff_head *out)
{
	struct mpnic_tx *tx = &peer->tx;

	if (tx->sweep_at && now >= tx->sweep_at) {
		expire(peer, now - MPNIC_GIVE_UP_NS);
		mpnic_hold_settle(&tx->held, &peer->mp->tx_held);
		tx->sweep_at = tx->held.bytes ? now + MPNIC_SETTLE_NS : 0;
	}
	if (tx->sweep_at)
		mpnic_peer_arm(peer, tx->sweep_at);
	if (peer->state == MPNIC_PEER_STATE_UP)
		mpnic_repair_timer(peer, now, out);
	mpnic_send_pump(peer, now, out);
}

/* For a new session. What the old one may have delivered is not repeated. */
void mpnic_send_restart(struct mpnic_peer *peer)
{
	mpnic_repair_give_up(peer, KTIME_MAX);
	peer->tx.acked_at = 0;
	peer->tx.backoff = 0;
	for (int id = 0; id < MPNIC_LANES; id++)
		if (peer->tx.lanes[id])
			peer->tx.lanes[id]->next = first_number(peer);
}

void mpnic_send_destroy(struct mpnic_peer *peer)
{
	expire(peer, KTIME_MAX);
	mpnic_hold_settle(&peer->tx.held, &peer->mp->tx_held);
	for (int id = 0; id < MPNIC_LANES; id++)
		kfree(peer->tx.lanes[id]);
}
