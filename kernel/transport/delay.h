/* SPDX-License-Identifier: GPL-2.0 */
/* Estimates of delay: pure functions of samples and time. */
#ifndef MPNIC_TRANSPORT_DELAY_H
#define MPNIC_TRANSPORT_DELAY_H

#include "lib/base.h"

/* Interrupt moderation and scheduling alone shift a packet by this much. It stands
 * for RFC 9002's timer granularity.
 */
#define MPNIC_GRANULARITY_NS	200000
/* One stale sample must not blunt the timers for long. */
#define MPNIC_MAX_STEP_NS	(10 * NSEC_PER_MSEC)

/* One channel on one path. One-way delays are differences of two hosts' stamps, so
 * only their differences from each other mean anything.
 */
struct mpnic_delay {
	ktime_t sampled_at;
	u32 one_way;		/* smoothed; good news is believed at once */
	u32 latest;
	u32 jitter_ns;		/* as in RFC 3550 */
	u32 rtt_ns;		/* these two as in RFC 9002 */
	u32 rtt_var_ns;
	ktime_t reordered_at;	/* when a cell last arrived after a later one */
};

/* Clocks drift apart, so an old one-way delay compares with nothing. */
static inline bool mpnic_delay_is_fresh(const struct mpnic_delay *delay, ktime_t now)
{
	return delay->sampled_at && now - delay->sampled_at < NSEC_PER_SEC;
}

/* The jitter that no queue of ours explains: a queue keeps packets in order. */
static inline u32 mpnic_delay_noise(const struct mpnic_delay *delay)
{
	return delay->reordered_at && delay->sampled_at - delay->reordered_at < NSEC_PER_SEC / 8 ?
	       delay->jitter_ns : 0;
}

static inline void mpnic_delay_sample(struct mpnic_delay *delay, u32 one_way, s64 rtt_ns,
				      ktime_t now)
{
	s64 limit = max_t(s64, delay->rtt_ns, MPNIC_MAX_STEP_NS), step;

	rtt_ns = clamp_t(s64, rtt_ns, 1, NSEC_PER_SEC);
	if (!delay->rtt_ns)
		delay->rtt_ns = min(rtt_ns, limit);
	if (!mpnic_delay_is_fresh(delay, now)) {
		delay->one_way = one_way;
		delay->latest = one_way;
	}
	step = clamp(mpnic_between(delay->latest, one_way), -limit, limit);
	delay->jitter_ns += (s32)(abs(step) - delay->jitter_ns) / 8;
	step = min(mpnic_between(delay->one_way, one_way), limit);
	delay->one_way += step < 0 ? one_way - delay->one_way : step >> (MPNIC_TICK_SHIFT + 2);
	delay->latest = one_way;
	delay->sampled_at = now;

	step = min(rtt_ns - delay->rtt_ns, limit);
	delay->rtt_ns += (s32)step / 8;
	delay->rtt_var_ns += (s32)(abs(step) - delay->rtt_var_ns) / 4;
}

/* The quickest way back that an ack has lately had: our stamp less the peer's. Added to
 * a one-way delay it cancels the clocks, and gives a round trip with no queue on the way
 * back. It rises by 244 ppm, which is more than two clocks within IEEE 802.3's 100 ppm drift.
 */
struct mpnic_return {
	ktime_t at;		/* 0 before the first ack */
	u32 ticks;
};

#define MPNIC_DRIFT_SHIFT	(12 + MPNIC_TICK_SHIFT)

static inline void mpnic_return_sample(struct mpnic_return *back, u32 ticks, ktime_t now)
{
	s64 rise = max_t(s64, now - back->at, 0) >> MPNIC_DRIFT_SHIFT;

	if (!back->at || mpnic_before(ticks, back->ticks + rise)) {
		*back = (struct mpnic_return) { .at = now, .ticks = ticks };
	} else {
		back->at += rise << MPNIC_DRIFT_SHIFT;
		back->ticks += rise;
	}
}

static inline s64 mpnic_time_to_send(u32 ns_per_kib, u32 bytes)
{
	return (u64)ns_per_kib * bytes / SZ_1K;
}

#endif
