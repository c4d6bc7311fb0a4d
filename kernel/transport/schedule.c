// SPDX-License-Identifier: GPL-2.0
/* Chooses the path for a cell, by when it would arrive. As in ECF (Lim et al.,
 * CoNEXT 2017), a late path is used only if the flow ends sooner with it. Paths are
 * compared when their samples or states change, so the choice itself is cheap.
 */
#include "transport/schedule.h"

/* Arrivals this close count as a tie, since samples are no more precise. */
#define TIE_NS		(2 * MPNIC_GRANULARITY_NS)
/* A flow is expected to last as long again as it has so far, but no longer than this. */
#define HORIZON_NS	(100 * NSEC_PER_MSEC)
/* What the others carry while a late cell is on its way must fit the flow's window, for
 * which tcp_wmem allows 4 MiB.
 */
#define LATE_BYTES	SZ_1M
/* A larger cell would hold up its lane, and a socket that may queue only a few of them
 * would leave planes idle.
 */
#define CELL_NS		400000
/* Above about 500 Mbit/s a burst is short, and a timer for each cell would be dear. */
#define PACED_NS_PER_KIB	SZ_16K
/* Cells by which a path that was out of use may catch up. */
#define SHARE_LAG	4

s64 mpnic_schedule_lateness(const struct mpnic_schedule *schedule, const struct mpnic_subflow *sub)
{
	if (!schedule->earliest || !mpnic_delay_is_fresh(&sub->delay, schedule->surveyed_at))
		return 0;
	return mpnic_between(schedule->earliest->delay.one_way, sub->delay.one_way);
}

/* More than half of a window would overrun it as one burst. Paths whose links have not
 * shown their rate are taken to be like the others.
 */
static u32 cell_limit(const struct mpnic_schedule *schedule)
{
	const struct mpnic_subflow *sub;
	u32 window = 0, ns_per_kib = 0;

	mpnic_for_each_subflow(sub, schedule, schedule->tied) {
		window = max(window, sub->cc.window);
		ns_per_kib = min_not_zero(ns_per_kib, sub->cc.ns_per_kib);
	}
	return min_t(u32, window / 2, CELL_NS * SZ_1K / max(ns_per_kib, 1U));
}

void mpnic_schedule_survey(struct mpnic_schedule *schedule, u32 best, ktime_t now)
{
	struct mpnic_conditions *env = &schedule->env;
	const struct mpnic_subflow *sub;
	u32 sound = 0;
	s64 tie;

	best &= schedule->planes;
	mpnic_for_each_subflow(sub, schedule, best)
		sound |= sub->suspect ? 0 : BIT(sub->plane);
	schedule->usable = sound ?: best;
	schedule->surveyed_at = now;
	schedule->earliest = NULL;
	env->rate = 0;
	env->ns_per_kib = 0;
	mpnic_for_each_subflow(sub, schedule, schedule->usable) {
		env->ns_per_kib = min_not_zero(env->ns_per_kib, sub->cc.ns_per_kib);
		env->rate = max(env->rate, sub->cc.rate);
		if (mpnic_delay_is_fresh(&sub->delay, now) &&
		    (!schedule->earliest || mpnic_schedule_lateness(schedule, sub) < 0))
			schedule->earliest = sub;
	}

	/* A sample depends on its own cell's size, and on that of the one ahead, and on chance. */
	tie = max_t(s64, TIE_NS, mpnic_time_to_send(env->ns_per_kib, 2 * env->segment));
	if (schedule->earliest)
		tie = max3(tie, 4LL * mpnic_delay_noise(&schedule->earliest->delay),
			   (s64)schedule->earliest->delay.rtt_ns / 4);
	schedule->tied = 0;
	schedule->total_window = 0;
	schedule->top_weight = 0;
	mpnic_for_each_subflow(sub, schedule, schedule->usable) {
		if (mpnic_schedule_lateness(schedule, sub) > tie)
			continue;
		schedule->tied |= BIT(sub->plane);
		schedule->total_window += sub->cc.window;
		/* Lighter paths keep step with the heaviest that is sure to be used. */
		schedule->top_weight = max(schedule->top_weight, sub->weight);
	}
	schedule->cell_limit = cell_limit(schedule);
}

static bool may_take(const struct mpnic_schedule *schedule, const struct mpnic_subflow *sub,
		     bool repair, ktime_t now)
{
	return mpnic_congestion_has_room(&sub->cc, now) &&
	       (sub->weight >= schedule->top_weight || sub->share <= schedule->share || repair);
}

/* With the path, a flow gains its share of the rate for as long as it lasts, and then
 * waits @late for its last cell.
 */
static bool is_worth(const struct mpnic_schedule *schedule, const struct mpnic_subflow *sub,
		     s64 late, ktime_t now)
{
	u64 cycle = schedule->earliest->delay.rtt_ns + MPNIC_GRANULARITY_NS;
	u64 horizon = clamp_t(s64, now - schedule->busy_since, 0, HORIZON_NS);
	u64 others = div64_u64((u64)schedule->total_window * late, cycle);
	u64 gain = div64_u64(sub->cc.window * horizon, cycle + late);

	/* A token bucket makes a rested link look quicker than it is. */
	gain = min(gain, div_u64(horizon * SZ_1K, max(sub->cc.ns_per_kib, 1U)));
	return others <= min_t(u64, gain, LATE_BYTES);
}

static struct mpnic_subflow *pick_late(const struct mpnic_schedule *schedule, u32 planes,
				       bool must, ktime_t now)
{
	struct mpnic_subflow *sub, *best = NULL;
	s64 least = S64_MAX;

	mpnic_for_each_subflow(sub, schedule, planes) {
		s64 late = mpnic_schedule_lateness(schedule, sub);

		if (late < least && may_take(schedule, sub, must, now) &&
		    (must || is_worth(schedule, sub, late, now))) {
			best = sub;
			least = late;
		}
	}
	return best;
}

/* A repair shuns the planes in @avoid, if it can. Returns NULL if the cell must wait. */
struct mpnic_subflow *mpnic_schedule_pick(const struct mpnic_schedule *schedule, u32 avoid,
					  ktime_t now)
{
	u32 planes = schedule->usable & ~avoid ?: schedule->usable;
	struct mpnic_subflow *sub, *best = NULL;

	mpnic_for_each_subflow(sub, schedule, planes & schedule->tied)
		if ((!best || sub->share < best->share) && may_take(schedule, sub, avoid, now))
			best = sub;
	if (best || (avoid && planes & schedule->tied))
		return best;
	return pick_late(schedule, planes & ~schedule->tied, avoid, now);
}

/* On a slow link a burst would hold up every other channel's cells, so it waits here and
 * leaves an eighth faster than the link. A late path's window is wide, and a burst that
 * filled it would make it later still: it is also paced as RFC 9002 suggests.
 */
static void pace(struct mpnic_subflow *sub, u32 bytes, bool late, ktime_t now)
{
	struct mpnic_congestion *cc = &sub->cc;
	s64 gap = mpnic_time_to_send(cc->ns_per_kib, bytes) * 7 / 8;

	if (unlikely(late))
		gap = max_t(s64, gap, div_u64((u64)sub->delay.rtt_ns * bytes, cc->window) * 4 / 5);
	else if (cc->ns_per_kib < PACED_NS_PER_KIB || mpnic_delay_noise(&sub->delay))
		return;
	gap = min_t(s64, gap, MPNIC_MAX_PACE_NS);
	cc->paced_until = max(cc->paced_until, now - gap * (late ? 4 : 1) / 2) + gap;
}

/* Ties go to the path that has carried least for its weight. */
void mpnic_schedule_charge(struct mpnic_schedule *schedule, struct mpnic_subflow *sub, u32 bytes,
			   ktime_t now)
{
	u32 lag = min_t(u32, SHARE_LAG * bytes, SZ_64K);

	pace(sub, bytes, !(schedule->tied & BIT(sub->plane)), now);
	if (sub->share + lag < schedule->share)
		sub->share = schedule->share - lag;
	if (likely(sub->weight >= schedule->top_weight)) {
		sub->share += bytes;
		schedule->share = max(schedule->share, sub->share);
	} else {
		sub->share += bytes * schedule->top_weight / sub->weight;
	}
}

/* When the next window opens by itself; or KTIME_MAX. */
ktime_t mpnic_schedule_paced_until(const struct mpnic_schedule *schedule, ktime_t now)
{
	const struct mpnic_subflow *sub;
	ktime_t when = KTIME_MAX;

	mpnic_for_each_subflow(sub, schedule, schedule->usable)
		if (sub->cc.paced_until > now)
			when = min(when, sub->cc.paced_until);
	return when;
}
