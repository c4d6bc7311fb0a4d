// SPDX-License-Identifier: GPL-2.0
/* Keeps each cell until it is acknowledged, and sends again what is missing.
 *
 * While acks come, a cell is judged by the receiver's clock, so that neither
 * a late ack nor a stalled host looks like loss. When none comes, a timer
 * repeats one cell, and the ack to that tells the rest.
 */
#include <net/ip_tunnels.h>

#include "ack.h"
#include "balance.h"
#include "event.h"
#include "keep.h"
#include "output.h"
#include "probe.h"
#include "repair.h"
#include "segment.h"

#define MAX_TIMEOUT_NS	(100 * NSEC_PER_MSEC)
#define MAX_BACKOFF	8
#define MAX_UNASKED	SZ_2M
#define MAX_SPARE	64

struct mpnic_cell {
	union {
		struct list_head in_lane;
		struct mpnic_cell *next_spare;
	};
	struct list_head in_path;	/* or in tx.lost or tx.untold */
	ktime_t born_at;
	ktime_t sent_at;
	u64 missing;			/* a bit a segment */
	u32 number;
	struct mpnic_shape shape;
	u8 lane;
	u8 plane;			/* that it last took */
	bool in_flight;
	bool missed;			/* since it was last sent */
	struct mpnic_keep keep;
};

static struct kmem_cache *cell_cache;

int mpnic_repair_init(void)
{
	cell_cache = kmem_cache_create(KBUILD_MODNAME "_cell",
				       sizeof(struct mpnic_cell), 0, 0, NULL);
	return cell_cache ? 0 : -ENOMEM;
}

void mpnic_repair_exit(void)
{
	kmem_cache_destroy(cell_cache);
}

static u32 lane_floor(const struct mpnic_tx_lane *lane)
{
	if (list_empty(&lane->cells))
		return lane->next;
	return list_first_entry(&lane->cells, struct mpnic_cell, in_lane)->number;
}

bool mpnic_repair_has_numbers(const struct mpnic_tx_lane *lane, u32 segs)
{
	return lane->next + segs - lane_floor(lane) <= MPNIC_LANE_SPAN;
}

/* An ack frees as many cells as are needed until the next. Going through the
 * slab with each would cost a busy flow 1% of the CPU.
 */
static struct mpnic_cell *cell_get(struct mpnic_tx *tx)
{
	struct mpnic_cell *cell = tx->spare;

	if (!cell)
		return kmem_cache_alloc(cell_cache, GFP_ATOMIC | __GFP_NOWARN);
	tx->spare = cell->next_spare;
	tx->spare_count--;
	return cell;
}

static void cell_put(struct mpnic_tx *tx, struct mpnic_cell *cell)
{
	if (tx->spare_count == MAX_SPARE)
		return kmem_cache_free(cell_cache, cell);
	cell->next_spare = tx->spare;
	tx->spare = cell;
	tx->spare_count++;
}

void mpnic_repair_free_spare(struct mpnic_tx *tx)
{
	while (tx->spare)
		kmem_cache_free(cell_cache, cell_get(tx));
}

static void cell_fill(struct mpnic_peer *peer, struct mpnic_cell *cell,
		      const struct mpnic_shape *shape)
{
	cell->shape = *shape;
	cell->missing = GENMASK_ULL(shape->segs - 1, 0);
	mpnic_tx_hold(peer, cell->keep.truesize);
}

static void cell_free(struct mpnic_peer *peer, struct mpnic_cell *cell)
{
	list_del(&cell->in_lane);
	list_del(&cell->in_path);
	mpnic_tx_hold(peer, -cell->keep.truesize);
	mpnic_keep_release(&cell->keep);
	cell_put(&peer->tx, cell);
}

static struct mpnic_cell *oldest(struct mpnic_path *path)
{
	return list_first_entry_or_null(&path->sent, struct mpnic_cell, in_path);
}

/* When the timer should give up waiting for an ack of @cell. */
static ktime_t deadline(const struct mpnic_peer *peer,
			const struct mpnic_cell *cell)
{
	const struct mpnic_window *w = &peer->paths[cell->plane]->window;
	s64 wait = mpnic_window_timeout(w, cell->keep.len) + peer->tx.pace.ack_delay_ns;
	const struct mpnic_tx *tx = &peer->tx;

	if (tx->backoff)
		return tx->timeout_at + w->rtt_ns +
		       max(wait, min_t(s64, wait << tx->backoff, MAX_TIMEOUT_NS));
	return max(cell->sent_at + w->rtt_ns, tx->acked_at) + wait;
}

static void put_header(struct mpnic_peer *peer, const struct mpnic_cell *cell,
		       struct sk_buff *skb, u8 flags)
{
	struct mpnic_tx *tx = &peer->tx;
	struct mpnic_header *header;

	/* An ack before the windows fill keeps them from ever standing idle. */
	tx->unasked += skb->len;
	if (tx->unasked >= min_t(u32, tx->total_window / 4, MAX_UNASKED))
		flags |= MPNIC_FLAG_ACK_NOW;
	if (flags & MPNIC_FLAG_ACK_NOW)
		tx->unasked = 0;

	header = mpnic_header_push(peer->mp, skb, MPNIC_TYPE_CELL, cell->plane);
	header->version_flags |= flags;
	header->session = (struct mpnic_wire_session) {
		.lane_delay = cell->lane << 4 | tx->ack_shift,
		.segs = cell->shape.segs,
		.id = htonl(peer->remote_session),
		.number = htonl(cell->number),
		.tcp_seq = htonl(cell->shape.tcp_seq),
		.mss = htons(cell->shape.mss),
		.behind = htons(cell->number - lane_floor(tx->lanes[cell->lane])),
		.stamp = htonl(mpnic_stamp(cell->sent_at)),
	};
}

/* Puts @cell in flight on @path. If @skb is NULL, it is as good as lost. */
static void transmit(struct mpnic_peer *peer, struct mpnic_path *path,
		     struct mpnic_cell *cell, struct sk_buff *skb, u8 flags,
		     ktime_t now, struct sk_buff_head *out)
{
	u32 len = cell->keep.len;

	/* Stamps differ, so that an echo names one cell. */
	path->sent_at = max(now, path->sent_at + (1 << MPNIC_TICK_SHIFT));
	cell->sent_at = path->sent_at;
	cell->plane = path->plane;
	cell->in_flight = true;
	cell->missed = false;
	mpnic_window_sent(&path->window, len);
	if (list_empty(&path->sent))
		mpnic_peer_arm(peer, deadline(peer, cell));
	list_move_tail(&cell->in_path, &path->sent);
	mpnic_balance_charge(peer, path, len);
	mpnic_peer_asked(peer, now);

	if (unlikely(!skb ||
		     iptunnel_handle_offloads(skb, SKB_GSO_UDP_TUNNEL_CSUM))) {
		kfree_skb(skb);
		return;
	}
	skb_set_inner_protocol(skb, htons(ETH_P_TEB));
	put_header(peer, cell, skb, flags);
	mpnic_hop_set(skb, path);
	mpnic_hop(skb)->tos = cell->shape.tos;
	/* An unresolved neighbour would pin the socket for seconds. */
	mpnic_hop(skb)->orphan = !mpnic_window_is_fresh(&path->window, now);
	__skb_queue_tail(out, skb);

	peer->tx.segments += cell->shape.segs;
	path->segments += cell->shape.segs;
	mpnic_plane_add(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_SEGMENTS),
			cell->shape.segs);
	mpnic_plane_add(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_BYTES), len);
}

/* Numbers a frame and sends it for the first time, still with its socket. */
void mpnic_repair_launch(struct mpnic_peer *peer, struct mpnic_path *path,
			 unsigned int lane_id, struct sk_buff *skb,
			 const struct mpnic_shape *shape, ktime_t now,
			 struct sk_buff_head *out)
{
	struct mpnic_tx_lane *lane = peer->tx.lanes[lane_id];
	struct mpnic_cell *cell;

	cell = cell_get(&peer->tx);
	if (unlikely(!cell || !mpnic_keep_copy(&cell->keep, skb))) {
		if (cell)
			kmem_cache_free(cell_cache, cell);
		return mpnic_drop(peer->mp, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	}

	cell_fill(peer, cell, shape);
	cell->born_at = now;
	cell->lane = lane_id;
	cell->number = lane->next;
	lane->next += shape->segs;
	list_add_tail(&cell->in_lane, &lane->cells);
	INIT_LIST_HEAD(&cell->in_path);
	transmit(peer, path, cell, skb, 0, now, out);
}

/* Replaces a lost GSO cell by a cell for each missing segment. */
static noinline_for_stack bool
split_cell(struct mpnic_peer *peer, struct mpnic_cell *cell)
{
	unsigned int count = hweight64(cell->missing), index = 0;
	void *parts[MPNIC_CELL_MAX_SEGS];
	struct sk_buff *segs, *seg, *next;

	if (!kmem_cache_alloc_bulk(cell_cache, GFP_ATOMIC | __GFP_NOWARN, count,
				   parts))
		return false;
	seg = mpnic_keep_frame(&cell->keep, peer->mp->dev);
	segs = seg ? mpnic_segment(seg, cell->shape.segs) : NULL;
	if (!segs) {
		kmem_cache_free_bulk(cell_cache, count, parts);
		return false;
	}

	skb_list_walk_safe(segs, seg, next) {
		struct mpnic_shape shape = mpnic_single_shape(seg, cell->shape.tos);
		struct mpnic_cell *part;

		skb_mark_not_on_list(seg);
		if (cell->missing & BIT_ULL(index)) {
			part = parts[--count];
			*part = *cell;
			part->number += index;
			mpnic_keep_own(&part->keep, seg);
			cell_fill(peer, part, &shape);
			list_add_tail(&part->in_lane, &cell->in_lane);
			list_add_tail(&part->in_path, &cell->in_path);
		} else {
			consume_skb(seg);
		}
		index++;
	}
	cell_free(peer, cell);
	return true;
}

/* Returns false if the first lost cell has to wait for a window. */
static bool resend_first(struct mpnic_peer *peer, bool ignore_windows,
			 ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_need need = { .ignore_windows = ignore_windows };
	struct list_head *lost = &peer->tx.lost;
	struct mpnic_cell *cell;
	struct mpnic_path *path;
	struct sk_buff *frame;

	cell = list_first_entry(lost, struct mpnic_cell, in_path);
	need.avoid = BIT(cell->plane);
	path = mpnic_balance_pick(peer, &need, now);
	if (!path)
		return false;
	if (cell->shape.segs > 1 &&
	    (hweight64(cell->missing) < cell->shape.segs ||
	     cell->keep.len > mpnic_window_largest_cell(&path->window)) &&
	    split_cell(peer, cell))
		cell = list_first_entry(lost, struct mpnic_cell, in_path);

	mpnic_event_repair(peer, cell->lane, cell->number, cell->shape.segs,
			   cell->plane, path->plane);
	path->repairs += cell->shape.segs;
	mpnic_plane_add(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_REPAIRS),
			cell->shape.segs);
	frame = mpnic_keep_frame(&cell->keep, peer->mp->dev);
	transmit(peer, path, cell,
		 frame ? pskb_copy(frame, GFP_ATOMIC | __GFP_NOWARN) : NULL,
		 MPNIC_FLAG_REPAIR | (ignore_windows ? MPNIC_FLAG_ACK_NOW : 0),
		 now, out);
	return true;
}

void mpnic_repair_resend(struct mpnic_peer *peer, ktime_t now,
			 struct sk_buff_head *out)
{
	while (unlikely(!list_empty(&peer->tx.lost)) &&
	       resend_first(peer, false, now, out))
		;
}

static void leave_window(struct mpnic_peer *peer, struct mpnic_cell *cell)
{
	if (cell->in_flight)
		peer->paths[cell->plane]->window.in_flight -= cell->keep.len;
	cell->in_flight = false;
}

static void ground(struct mpnic_peer *peer, struct mpnic_cell *cell)
{
	leave_window(peer, cell);
	cell->missed = true;
	list_move_tail(&cell->in_path, &peer->tx.lost);
}

static void declare_lost(struct mpnic_peer *peer, struct mpnic_cell *cell,
			 ktime_t now)
{
	struct mpnic_path *path = peer->paths[cell->plane];

	ground(peer, cell);
	mpnic_path_lost(peer, path, hweight64(cell->missing),
			cell->shape.frame_len, cell->sent_at, now);
}

/* Nothing later has arrived on its path either, so that may be dead. */
static void declare_overdue(struct mpnic_peer *peer, struct mpnic_cell *cell,
			    ktime_t now)
{
	mpnic_path_overdue(peer, peer->paths[cell->plane], cell->sent_at, now);
	/* Judging the paths anew may have grounded it already. */
	if (cell->in_flight)
		declare_lost(peer, cell, now);
}

/* The path is gone, so nothing on it is worth waiting for. */
void mpnic_repair_evacuate(struct mpnic_peer *peer, struct mpnic_path *path)
{
	struct mpnic_cell *cell;

	while ((cell = oldest(path))) {
		u32 segs = hweight64(cell->missing);

		path->lost += segs;
		mpnic_plane_add(peer->mp, path->plane, MPNIC_PLANE_STAT(TX_LOST),
				segs);
		ground(peer, cell);
	}
}

/* Drops the cells first sent before @before; later headers tell the peer. */
void mpnic_repair_give_up(struct mpnic_peer *peer, ktime_t before)
{
	struct mpnic_cell *cell, *next;

	for (int id = 0; id < MPNIC_LANES; id++) {
		if (!peer->tx.lanes[id])
			continue;
		list_for_each_entry_safe(cell, next, &peer->tx.lanes[id]->cells,
					 in_lane) {
			if (cell->born_at >= before)
				break;
			mpnic_add(peer->mp, MPNIC_STAT(TX_DROP_GIVEN_UP),
				  hweight64(cell->missing));
			ground(peer, cell);
			cell_free(peer, cell);
		}
	}
}

static void cell_arrived(struct mpnic_peer *peer, struct mpnic_cell *cell)
{
	struct mpnic_path *path = peer->paths[cell->plane];

	if (cell->in_flight)
		mpnic_window_acked(&path->window, cell->keep.len);
	if (!cell->missed)
		mpnic_path_delivered(path, cell->shape.segs,
				     cell->shape.frame_len);
	cell_free(peer, cell);
}

/* Marks [@from, @to) as arrived, starting at *@pos, and moves that on. */
static void ack_range(struct mpnic_peer *peer, struct mpnic_tx_lane *lane,
		      struct list_head **pos, u32 from, u32 to)
{
	while (*pos != &lane->cells) {
		struct mpnic_cell *cell = list_entry(*pos, struct mpnic_cell,
						     in_lane);
		s32 first = max_t(s32, from - cell->number, 0);
		s32 end = to - cell->number;
		s32 segs = cell->shape.segs;

		if (end <= 0)
			return;
		if (first < min(end, segs))
			cell->missing &= ~GENMASK_ULL(min(end, segs) - 1, first);
		if (cell->missing && end < segs)
			return;
		*pos = (*pos)->next;
		if (!cell->missing)
			cell_arrived(peer, cell);
	}
}

static void ack_lanes(struct mpnic_peer *peer, const struct mpnic_ack *ack)
{
	const struct mpnic_wire_range *range = ack->ranges;
	const struct mpnic_wire_range *end = range + ack->range_count;

	mpnic_for_each_bit(id, ack->lanes) {
		struct mpnic_tx_lane *lane = peer->tx.lanes[id];
		struct list_head *pos = lane->cells.next;
		u32 next = ack->next[id];

		ack_range(peer, lane, &pos, lane_floor(lane), next);
		for (; range < end && range->lane == id; range++) {
			u32 from = next + ntohs(range->offset);

			ack_range(peer, lane, &pos, from,
				  from + ntohs(range->count));
		}
	}
}

/* An ack of what was never sent would wreck the lanes. */
static bool is_plausible(const struct mpnic_peer *peer,
			 const struct mpnic_ack *ack)
{
	if (ack->planes & ~peer->planes)
		return false;
	mpnic_for_each_bit(id, ack->lanes) {
		const struct mpnic_tx_lane *lane = peer->tx.lanes[id];

		if (!lane || lane->next - ack->end[id] > MPNIC_NUMBER_WINDOW)
			return false;
	}
	return true;
}

static void take_echo(struct mpnic_peer *peer, struct mpnic_path *path,
		      const struct mpnic_wire_echo *echo, u32 ack_stamp,
		      ktime_t now)
{
	u32 stamp = ntohl(echo->stamp), arrival = ntohl(echo->arrival);
	s64 age = mpnic_between(stamp, mpnic_stamp(now));
	s64 held = mpnic_between(arrival, ack_stamp);
	bool news = stamp != path->echo_stamp;

	if (age > MPNIC_GIVE_UP_NS ||
	    mpnic_before(mpnic_stamp(path->sent_at), stamp))
		return;
	path->echo_stamp = stamp;
	path->echo_arrival = arrival + (ntohs(echo->spread) << MPNIC_SPREAD_SHIFT);
	if (ntohs(echo->congested) != path->echo_congested) {
		path->echo_congested = ntohs(echo->congested);
		mpnic_window_congested(&path->window, now - age, now);
	}
	if (!news)
		return;

	path->echo_at = now;
	mpnic_peer_answered(peer, stamp, now);
	mpnic_window_sample(&path->window, arrival - stamp,
			    age - clamp_t(s64, held, 0, peer->tx.pace.ack_delay_ns), now);
	if (mpnic_window_steer(&path->window, now - age, &peer->tx.pace, now))
		mpnic_path_reroute(peer, path);
	mpnic_path_echoed(peer, path, now);
}

/* An ack too short for all its ranges says nothing of @cell, which is no longer
 * on its way. In the window it would keep out the repairs that let acks move on.
 */
static void set_aside(struct mpnic_peer *peer, struct mpnic_cell *cell)
{
	leave_window(peer, cell);
	list_move_tail(&cell->in_path, &peer->tx.untold);
}

static void review_untold(struct mpnic_peer *peer, const struct mpnic_ack *ack,
			  ktime_t now)
{
	struct mpnic_cell *cell, *next;

	list_for_each_entry_safe(cell, next, &peer->tx.untold, in_path)
		if (mpnic_ack_covers(ack, cell->lane, cell->number))
			declare_lost(peer, cell, now);
}

static bool has_echo(const struct mpnic_path *path, ktime_t now)
{
	return path->echo_at && now - path->echo_at < MPNIC_GIVE_UP_NS;
}

/* By how much the latest cell known to have arrived on @path left after @cell. */
static s64 echo_lead(const struct mpnic_path *path, const struct mpnic_cell *cell,
		     ktime_t now)
{
	if (!has_echo(path, now))
		return 0;
	return mpnic_between(mpnic_stamp(cell->sent_at), path->echo_stamp);
}

/* Should @cell have arrived before @ack left? */
static bool was_due(const struct mpnic_path *path, const struct mpnic_cell *cell,
		    const struct mpnic_ack *ack, ktime_t now)
{
	s64 quiet = mpnic_between(path->echo_arrival, ack->stamp);
	const struct mpnic_window *w = &path->window;
	s64 lead = echo_lead(path, cell, now), late;

	/* What took the old route is overtaken, and may yet arrive. */
	if (unlikely(cell->sent_at <= path->scout.moved_at) &&
	    now - cell->sent_at < 2LL * w->rtt_ns)
		return false;
	/* Two CPUs may swap cells on their way to the port. */
	if (lead > 0)
		return max(lead, quiet) >= mpnic_window_slack(w, 0);

	if (mpnic_window_is_fresh(w, now))
		late = mpnic_between(mpnic_stamp(cell->sent_at) + w->delay, ack->stamp);
	else
		late = now - cell->sent_at - 2LL * w->rtt_ns;
	/* It may be queued behind whatever arrived last. */
	if (has_echo(path, now))
		late = min(late, quiet);
	return late >= mpnic_window_slack(w, cell->keep.len);
}

static void find_losses(struct mpnic_peer *peer, struct mpnic_path *path,
			const struct mpnic_ack *ack, ktime_t now)
{
	struct mpnic_cell *cell;

	while ((cell = oldest(path)) && was_due(path, cell, ack, now)) {
		s64 lead = echo_lead(path, cell, now);

		if (has_echo(path, now) && lead >= 0 &&
		    !mpnic_ack_covers(ack, cell->lane, cell->number))
			set_aside(peer, cell);
		else if (lead > 0)
			declare_lost(peer, cell, now);
		else
			declare_overdue(peer, cell, now);
	}
}

/* The cell whose ack is due first, or NULL. */
static struct mpnic_cell *most_urgent(const struct mpnic_peer *peer,
				      ktime_t *when)
{
	struct mpnic_cell *cell, *first = NULL;
	struct mpnic_path *path;

	mpnic_for_each_path(path, peer, peer->planes) {
		cell = oldest(path);
		if (cell && (!first || deadline(peer, cell) < *when)) {
			first = cell;
			*when = deadline(peer, cell);
		}
	}
	return first;
}

static void rearm(struct mpnic_peer *peer)
{
	ktime_t when;

	if (most_urgent(peer, &when))
		mpnic_peer_arm(peer, when);
}

/* Returns 0, or the counter of the reason to drop the ack. */
int mpnic_repair_acked(struct mpnic_peer *peer, const struct mpnic_ack *ack,
		       ktime_t now)
{
	const struct mpnic_wire_echo *echo = ack->echoes;
	struct mpnic_tx *tx = &peer->tx;
	struct mpnic_path *path;

	lockdep_assert_held(&peer->lock);
	if (!is_plausible(peer, ack))
		return MPNIC_STAT(RX_DROP_WINDOW);
	/* Each ack tells all, so one that was overtaken tells nothing. */
	if (tx->acked_at && now - tx->acked_at < MPNIC_GIVE_UP_NS &&
	    mpnic_before(ack->stamp, tx->ack_stamp))
		return 0;
	tx->ack_stamp = ack->stamp;
	tx->acked_at = now;
	tx->backoff = 0;
	tx->excused = false;
	peer->asked_at = 0;

	mpnic_for_each_path(path, peer, ack->planes)
		take_echo(peer, path, echo++, ack->stamp, now);
	ack_lanes(peer, ack);
	mpnic_paths_hear(peer, ack->view, ack->stamp, now);
	review_untold(peer, ack, now);
	mpnic_for_each_path(path, peer, peer->planes)
		find_losses(peer, path, ack, now);
	mpnic_balance_survey(peer, now);
	rearm(peer);
	return 0;
}

void mpnic_repair_timer(struct mpnic_peer *peer, ktime_t now,
			struct sk_buff_head *out)
{
	struct mpnic_tx *tx = &peer->tx;
	struct mpnic_cell *cell;
	ktime_t when;

	cell = most_urgent(peer, &when);
	if (!cell)
		return;
	if (now < when)
		return mpnic_peer_arm(peer, when);
	/* If this CPU was held up, the ack may be waiting in its backlog. */
	if (now - when > MPNIC_ACK_DELAY_NS / 4 && !tx->excused) {
		tx->excused = true;
		return mpnic_peer_arm(peer, now + MPNIC_ACK_DELAY_NS / 2);
	}

	tx->excused = false;
	tx->timeout_at = now;
	tx->backoff = min(tx->backoff + 1, MAX_BACKOFF);
	declare_overdue(peer, cell, now);
	resend_first(peer, true, now, out);
	/* One cell a timeout would be slow to show which paths still work. */
	if (tx->backoff > 1)
		mpnic_probe_doubt(peer, now);
	rearm(peer);
}
