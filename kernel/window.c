// SPDX-License-Identifier: GPL-2.0
/* Congestion control for one path: pure functions of samples and time.
 *
 * The window aims at a short standing queue, seen as the mean one-way delay
 * of a round trip. Loss and ECN marks cut it too.
 */
#include "window.h"

#define MAX_WINDOW	SZ_8M
#define CUTS_TO_RELEARN	4
#define START_CALM	32
/* Interrupt moderation and scheduling alone shift a packet by this much. */
#define MIN_SLACK_NS	200000
/* One stale sample must not blunt the timers for long. */
#define MAX_STEP_NS	(10 * NSEC_PER_MSEC)
/* Small packets say nothing of a link's rate, so it may be Ethernet's least. */
#define SLOWEST_NS_PER_KIB	820000
#define SAMPLES_TO_TRY	4

void mpnic_window_reset(struct mpnic_window *w, u32 segment)
{
	*w = (struct mpnic_window) {
		.size = max_t(u32, 4 * segment, SZ_32K),
		.in_flight = w->in_flight,
		.segment = segment,
		.calm = START_CALM,
	};
}

/* A few segments keep a link busy between acks. A slow path gets by on fewer,
 * as the whole lane waits for its queue. A long one must absorb the bursts that
 * slow start and lazy acks make.
 */
static s64 target_queue(const struct mpnic_window *w,
			const struct mpnic_pace *pace)
{
	s64 segments = max(mpnic_time_to_send(w->ns_per_kib, 2 * w->segment),
			   mpnic_time_to_send(pace->ns_per_kib, 4 * w->segment));

	return max3(segments, (s64)(w->rtt_ns / 3), (s64)MPNIC_ACK_DELAY_NS);
}

/* The cell ahead may be lost, so allow for two. */
static s64 allowance(const struct mpnic_window *w, u32 bytes)
{
	if (w->untried && !w->ns_per_kib)
		return mpnic_time_to_send(SLOWEST_NS_PER_KIB, min(bytes, w->segment));
	return 2 * mpnic_time_to_send(w->ns_per_kib, bytes);
}

/* How much later than expected a cell of @bytes may arrive. */
s64 mpnic_window_slack(const struct mpnic_window *w, u32 bytes)
{
	return allowance(w, bytes) + max_t(s64, 4LL * w->jitter_ns, MIN_SLACK_NS);
}

/* How much later than a round trip its ack may come, if sent at once. Acks
 * take turns among planes whose queues we cannot see, hence the wide margin.
 */
s64 mpnic_window_timeout(const struct mpnic_window *w, u32 bytes)
{
	return allowance(w, bytes) + w->rtt_ns / 2 +
	       max_t(s64, 4LL * w->rtt_var_ns, MIN_SLACK_NS);
}

void mpnic_window_sample(struct mpnic_window *w, u32 one_way, s64 rtt_ns,
			 ktime_t now)
{
	s64 limit = max_t(s64, w->rtt_ns, MAX_STEP_NS);
	s64 step;

	rtt_ns = clamp_t(s64, rtt_ns, 1, NSEC_PER_SEC);
	if (!w->sampled_at)
		w->rtt_ns = min(rtt_ns, limit);
	if (!mpnic_window_is_fresh(w, now)) {
		w->base = one_way;
		w->delay = one_way;
	}
	w->sampled_at = now;
	w->latest = one_way;
	if (mpnic_before(one_way, w->base))
		w->base = one_way;

	step = clamp(mpnic_between(w->delay, one_way), -limit, limit);
	w->delay += (s32)step / (4 << MPNIC_TICK_SHIFT);
	w->jitter_ns += (s32)(abs(step) - w->jitter_ns) / 4;

	step = min(rtt_ns - w->rtt_ns, limit);
	w->rtt_ns += (s32)step / 8;
	w->rtt_var_ns += (s32)(abs(step) - w->rtt_var_ns) / 4;
}

static void cut(struct mpnic_window *w, u32 percent, ktime_t now)
{
	w->size = max(w->size - w->size * percent / 100, w->segment);
	w->cut_at = now;
	w->calm = 0;
	w->may_grow = false;
}

static void learn_rate(struct mpnic_window *w, s64 elapsed)
{
	u32 sample = min_t(u64, div_u64(elapsed * SZ_1K, w->round_bytes),
			   10 * NSEC_PER_MSEC);

	if (!w->ns_per_kib)
		w->ns_per_kib = sample;
	else if (sample < w->ns_per_kib)
		w->ns_per_kib -= (w->ns_per_kib - sample) / 2;
	else
		w->ns_per_kib += min(sample - w->ns_per_kib, w->ns_per_kib) / 8;
}

/* Returns true if the path has turned out longer than it was. */
static bool answer_queue(struct mpnic_window *w, s64 target, ktime_t now)
{
	u32 queue = div_u64(w->round_queue_ns, w->round_samples);

	if (queue <= target) {
		w->cuts = 0;
		w->calm = queue > target / 2 ? 0 : min(w->calm + 1, START_CALM);
		return false;
	}

	/* A delay that several cuts did not shorten is not our queue: the route
	 * has grown longer, or others fill it. It is the new base.
	 */
	if (w->cuts == CUTS_TO_RELEARN) {
		w->cuts = 0;
		if (queue > w->first_queue_ns - w->first_queue_ns / 8) {
			w->base += queue >> MPNIC_TICK_SHIFT;
			return true;
		}
	}
	if (!w->cuts++)
		w->first_queue_ns = queue;
	/* Cutting room that was not in use would shorten nothing. */
	w->size = min(w->size, w->round_peak);
	cut(w, clamp_t(u64, div_u64((queue - target) * 100, w->rtt_ns), 15, 50),
	    now);
	return false;
}

/* Follows the sample of a cell that was sent at @sent_at. Returns true if a
 * delay has lasted that no cut shortens.
 */
bool mpnic_window_steer(struct mpnic_window *w, ktime_t sent_at,
			const struct mpnic_pace *pace, ktime_t now)
{
	u32 queue = clamp_t(s64, mpnic_between(w->base, w->latest), 0,
			    NSEC_PER_SEC);
	bool filled = w->round_peak >= w->size / 2;
	s64 elapsed = now - w->round_at;
	bool longer = false;

	w->may_grow = (w->busy || filled) && !w->cuts && sent_at >= w->cut_at &&
		      queue < target_queue(w, pace);
	if (w->untried)
		w->untried--;
	if (sent_at < w->round_at)
		return false;
	w->round_queue_ns += queue;
	w->round_samples++;
	if (sent_at - w->round_at < w->rtt_ns / 2 ||
	    elapsed < MPNIC_ACK_DELAY_NS / 2)
		return false;

	/* Room for four times the need lets acks be lazy and cells whole. */
	w->busy = w->round_bytes && elapsed < NSEC_PER_SEC &&
		  (u64)w->round_bytes * (w->rtt_ns + pace->ack_delay_ns) >=
		  (u64)elapsed * (w->size / 4);
	if (w->busy)
		learn_rate(w, elapsed);
	if (w->busy || filled)
		longer = answer_queue(w, target_queue(w, pace), now);
	else
		w->cuts = 0;

	w->round_at = now;
	w->round_bytes = 0;
	w->round_queue_ns = 0;
	w->round_samples = 0;
	w->round_peak = 0;
	return longer;
}

void mpnic_window_sent(struct mpnic_window *w, u32 bytes)
{
	w->in_flight += bytes;
	w->round_peak = max(w->round_peak, w->in_flight);
	if (unlikely(bytes > 2 * w->tried_bytes)) {
		w->tried_bytes = bytes;
		w->untried = SAMPLES_TO_TRY;
	}
}

void mpnic_window_acked(struct mpnic_window *w, u32 bytes)
{
	u64 step;

	w->in_flight -= bytes;
	w->round_bytes += bytes;
	if (!w->may_grow)
		return;

	/* A segment a round trip, and faster the longer the calm lasts. */
	step = min_t(u64, (u64)w->segment << (w->calm / 2), w->size);
	w->size = min_t(u64, w->size + div_u64(step * bytes, w->size),
			MAX_WINDOW);
}

void mpnic_window_lost(struct mpnic_window *w, ktime_t sent_at, ktime_t now)
{
	if (sent_at >= w->cut_at)
		cut(w, 30, now);
}

void mpnic_window_congested(struct mpnic_window *w, ktime_t sent_at,
			    ktime_t now)
{
	if (sent_at >= w->cut_at)
		cut(w, 15, now);
}
