// SPDX-License-Identifier: GPL-2.0
/* Chooses the path for a cell. */
#include "balance.h"
#include "plane.h"
#include "probe.h"

/* Arrivals this close count as a tie: acks are no more precise. */
#define TIE_NS		MPNIC_ACK_DELAY_NS
/* A late path is worth using if the others carry no more than this while a
 * cell is on its way: the receiver holds it, and the flow's window covers it.
 */
#define LATE_BYTES	SZ_1M
/* A path that nothing samples would be thought late for ever. */
#define RESAMPLE_NS	(20 * NSEC_PER_MSEC)
/* How far a path that was out of use may catch up. */
#define SHARE_LAG	SZ_64K

struct survey {
	const struct mpnic_path *earliest;
	u32 total_window;
	u16 top_weight;
};

static struct survey survey(const struct mpnic_peer *peer, ktime_t now)
{
	const struct mpnic_path *path;
	struct survey s = {};

	mpnic_for_each_path(path, peer, peer->choices) {
		const struct mpnic_window *w = &path->window;

		s.total_window += w->size;
		s.top_weight = max(s.top_weight, path->weight);
		if (mpnic_window_is_fresh(w, now) &&
		    (!s.earliest ||
		     mpnic_before(mpnic_window_arrival(w),
				  mpnic_window_arrival(&s.earliest->window))))
			s.earliest = path;
	}
	return s;
}

static s64 lateness(const struct survey *s, const struct mpnic_window *w,
		    ktime_t now)
{
	if (!mpnic_window_is_fresh(w, now))
		return 0;
	return mpnic_between(mpnic_window_arrival(&s->earliest->window),
			     mpnic_window_arrival(w));
}

static bool worth_waiting_for(const struct survey *s, s64 late)
{
	u64 cycle = s->earliest->window.rtt_ns + MPNIC_ACK_DELAY_NS;

	return late <= div_u64(cycle * LATE_BYTES, s->total_window);
}

static struct mpnic_path *pick(struct mpnic_peer *peer, u32 avoid,
			       bool ignore_windows, ktime_t now)
{
	struct mpnic_path *path, *tied = NULL, *next = NULL;
	const struct survey s = survey(peer, now);
	s64 next_late = S64_MAX;

	peer->tx.total_window = s.total_window;
	peer->tx.top_weight = s.top_weight;
	mpnic_for_each_path(path, peer, peer->choices & ~avoid ?: peer->choices) {
		s64 late;

		if (!ignore_windows &&
		    (!mpnic_window_has_room(&path->window) ||
		     (path->weight < s.top_weight && !avoid &&
		      path->share > peer->tx.share)))
			continue;

		late = lateness(&s, &path->window, now);
		if (late <= TIE_NS) {
			if (!tied || path->share < tied->share)
				tied = path;
			continue;
		}
		if (late < next_late) {
			next = path;
			next_late = late;
		}
		if (!path->window.in_flight &&
		    now - path->window.sampled_at > RESAMPLE_NS)
			mpnic_check_start(peer, path, now, now);
	}

	if (tied)
		return tied;
	/* A repair that shuns the earliest path must still go somewhere. */
	if (next && (avoid || worth_waiting_for(&s, next_late)))
		return next;
	return NULL;
}

/* Returns NULL if the cell must wait. Planes in @avoid are a last resort. */
struct mpnic_path *mpnic_balance_pick(struct mpnic_peer *peer, u32 avoid,
				      bool ignore_windows, ktime_t now)
{
	struct mpnic_path *path;

	lockdep_assert_held(&peer->lock);
	path = pick(peer, avoid, ignore_windows, now);
	/* Link-watch would tell of a lost carrier up to a second late. */
	if (path && unlikely(!mpnic_plane_has_carrier(peer->mp, path->plane))) {
		mpnic_planes_poll_carrier(peer->mp);
		mpnic_paths_follow_view(peer, now);
		path = pick(peer, avoid, ignore_windows, now);
	}
	return path;
}

/* Ties go to the path that has carried least for its weight. */
void mpnic_balance_charge(struct mpnic_peer *peer, struct mpnic_path *path,
			  u32 bytes)
{
	struct mpnic_tx *tx = &peer->tx;

	if (path->share + SHARE_LAG < tx->share)
		path->share = tx->share - SHARE_LAG;
	if (likely(path->weight >= tx->top_weight)) {
		path->share += bytes;
		tx->share = max(tx->share, path->share);
	} else {
		path->share += bytes * tx->top_weight / path->weight;
	}
}
