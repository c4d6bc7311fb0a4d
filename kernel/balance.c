// SPDX-License-Identifier: GPL-2.0
/* Chooses the path for a cell. The paths are compared when their samples or
 * states change, so that the choice itself is cheap.
 */
#include "balance.h"
#include "plane.h"
#include "probe.h"

/* A late path is worth using if the others carry no more than this while a
 * cell is on its way: the receiver holds it, and the flow's window covers it.
 */
#define LATE_BYTES	SZ_1M
/* A path that nothing samples would be thought late for ever. */
#define RESAMPLE_NS	(20 * NSEC_PER_MSEC)
/* Cells by which a path that was out of use may catch up. */
#define SHARE_LAG	4
/* With segments this close together the CPU is what counts, so acks wait
 * longer. A receiver still reports a hole early.
 */
#define HASTY_NS	25000
#define HASTY_SHIFT	3

static s64 lateness(const struct mpnic_tx *tx, const struct mpnic_window *w)
{
	if (!tx->earliest || !mpnic_window_is_fresh(w, tx->surveyed_at))
		return 0;
	return mpnic_between(mpnic_window_arrival(tx->earliest),
			     mpnic_window_arrival(w));
}

/* Arrivals this close count as a tie. Acks are no more precise, and a sample
 * depends on its own cell's size and on the one ahead.
 */
static s64 tie_ns(const struct mpnic_peer *peer)
{
	return max_t(s64, MPNIC_ACK_DELAY_NS,
		     mpnic_time_to_send(peer->tx.pace.ns_per_kib, 2 * peer->max_frame));
}

/* Acks wait for a quarter of a round trip, within their bounds. */
static void pace_acks(struct mpnic_peer *peer, u32 rtt, ktime_t now)
{
	u32 segments = peer->tx.segments + READ_ONCE(peer->rx.segments);
	struct mpnic_tx *tx = &peer->tx;
	s64 elapsed = now - tx->counted_at;

	if (elapsed >= 4 * MPNIC_ACK_DELAY_NS) {
		tx->hasty = elapsed < (s64)(segments - tx->counted) * HASTY_NS;
		tx->counted = segments;
		tx->counted_at = now;
	}
	tx->ack_shift = clamp(ilog2(rtt / (4 * MPNIC_ACK_DELAY_NS) | 1),
			      tx->hasty ? HASTY_SHIFT : 0, MPNIC_ACK_MAX_SHIFT);
	tx->pace.ack_delay_ns = MPNIC_ACK_DELAY_NS << tx->ack_shift;
}

void mpnic_balance_survey(struct mpnic_peer *peer, ktime_t now)
{
	struct mpnic_tx *tx = &peer->tx;
	const struct mpnic_path *path;
	u32 rtt = U32_MAX, tied = 0;
	s64 tie;

	tx->surveyed_at = now;
	tx->earliest = NULL;
	tx->total_window = 0;
	tx->top_weight = 0;
	tx->pace.ns_per_kib = 0;
	mpnic_for_each_path(path, peer, peer->choices) {
		const struct mpnic_window *w = &path->window;

		rtt = min(rtt, w->rtt_ns);
		tx->total_window += w->size;
		tx->pace.ns_per_kib = min_not_zero(tx->pace.ns_per_kib,
						   w->ns_per_kib);
		if (mpnic_window_is_fresh(w, now) &&
		    (!tx->earliest || lateness(tx, w) < 0))
			tx->earliest = w;
	}

	tie = tie_ns(peer);
	/* Lighter paths keep step with the heaviest that is sure to be used. */
	mpnic_for_each_path(path, peer, peer->choices) {
		if (lateness(tx, &path->window) > tie)
			continue;
		tied |= BIT(path->plane);
		tx->top_weight = max(tx->top_weight, path->weight);
	}
	WRITE_ONCE(peer->tied, tied);
	if (peer->choices)
		pace_acks(peer, rtt, now);
}

static bool may_take(const struct mpnic_tx *tx, const struct mpnic_path *path,
		     const struct mpnic_need *need)
{
	if (!mpnic_window_has_room(&path->window))
		return need->ignore_windows;
	return path->weight >= tx->top_weight || path->share <= tx->share ||
	       need->avoid;
}

/* A burst is better off waiting for an ack; only a standing queue is not. */
static bool worth_waiting_for(const struct mpnic_tx *tx, s64 late, s64 waited)
{
	s64 cycle = tx->earliest->rtt_ns + MPNIC_ACK_DELAY_NS;

	return waited >= min(late, cycle) / 2 &&
	       late <= div_u64(cycle * LATE_BYTES, tx->total_window);
}

static struct mpnic_path *pick_late(struct mpnic_peer *peer, u32 planes,
				    const struct mpnic_need *need, ktime_t now)
{
	struct mpnic_path *path, *best = NULL;
	const struct mpnic_tx *tx = &peer->tx;
	s64 least = S64_MAX;

	mpnic_for_each_path(path, peer, planes) {
		const struct mpnic_window *w = &path->window;

		if (!w->in_flight && now - w->sampled_at > RESAMPLE_NS)
			mpnic_check_start(peer, path, now, now);
		if (may_take(tx, path, need) && lateness(tx, w) < least) {
			best = path;
			least = lateness(tx, w);
		}
	}
	/* A repair that shuns the earliest path must still go somewhere. */
	if (best && !need->avoid && !worth_waiting_for(tx, least, need->waited_ns))
		return NULL;
	return best;
}

static struct mpnic_path *pick(struct mpnic_peer *peer,
			       const struct mpnic_need *need, ktime_t now)
{
	u32 planes = peer->choices & ~need->avoid ?: peer->choices;
	struct mpnic_path *path, *tied = NULL, *late = NULL;

	mpnic_for_each_path(path, peer, planes & peer->tied)
		if ((!tied || path->share < tied->share) &&
		    may_take(&peer->tx, path, need))
			tied = path;
	if (planes & ~peer->tied)
		late = pick_late(peer, planes & ~peer->tied, need, now);
	return tied ?: late;
}

/* Returns NULL if the cell must wait. */
struct mpnic_path *mpnic_balance_pick(struct mpnic_peer *peer,
				      const struct mpnic_need *need, ktime_t now)
{
	struct mpnic_tx *tx = &peer->tx;
	struct mpnic_path *path;

	lockdep_assert_held(&peer->lock);
	if (unlikely(now - tx->surveyed_at > 2LL * tx->pace.ack_delay_ns))
		mpnic_balance_survey(peer, now);
	path = pick(peer, need, now);
	/* Link-watch would tell of a lost carrier up to a second late. */
	if (path && unlikely(!mpnic_plane_has_carrier(peer->mp, path->plane))) {
		mpnic_planes_poll_carrier(peer->mp);
		mpnic_paths_follow_view(peer, now);
		path = pick(peer, need, now);
	}
	return path;
}

/* Ties go to the path that has carried least for its weight. */
void mpnic_balance_charge(struct mpnic_peer *peer, struct mpnic_path *path,
			  u32 bytes)
{
	u32 lag = min_t(u32, SHARE_LAG * bytes, SZ_64K);
	struct mpnic_tx *tx = &peer->tx;

	if (path->share + lag < tx->share)
		path->share = tx->share - lag;
	if (likely(path->weight >= tx->top_weight)) {
		path->share += bytes;
		tx->share = max(tx->share, path->share);
	} else {
		path->share += bytes * tx->top_weight / path->weight;
	}
}
