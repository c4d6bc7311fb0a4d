/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_WINDOW_H
#define MPNIC_WINDOW_H

#include "base.h"

/* One path's delay, rate and window.
 *
 * One-way delays are differences of two hosts' stamps, so only their
 * differences from each other mean anything.
 */
struct mpnic_window {
	u32 size;		/* bytes */
	u32 in_flight;
	u32 segment;		/* the largest frame */

	u32 base;		/* one-way delay with no queue */
	u32 delay;		/* smoothed */
	u32 latest;
	u32 jitter_ns;
	u32 rtt_ns;
	u32 rtt_var_ns;
	u32 ns_per_kib;		/* 0 until the path has been busy */
	u32 tried_bytes;	/* the largest cell whose delay is known */
	u8 untried;		/* samples until that of a larger one is */
	ktime_t sampled_at;

	ktime_t cut_at;		/* what was sent earlier cuts no more */
	ktime_t round_at;
	u32 round_bytes;
	u32 round_peak;		/* of @in_flight */
	u32 round_samples;
	u64 round_queue_ns;	/* their sum */
	u32 first_queue_ns;	/* at the first of the cuts in a row */
	u8 cuts;
	u8 calm;		/* rounds in a row with hardly a queue */
	bool busy;		/* the last round used the window */
	bool may_grow;
};

/* What all paths to a peer have in common. */
struct mpnic_pace {
	u32 ack_delay_ns;
	u32 ns_per_kib;		/* of the fastest; 0 if none is known */
};

void mpnic_window_reset(struct mpnic_window *w, u32 segment);
void mpnic_window_sample(struct mpnic_window *w, u32 one_way, s64 rtt_ns,
			 ktime_t now);
bool mpnic_window_steer(struct mpnic_window *w, ktime_t sent_at,
			const struct mpnic_pace *pace, ktime_t now);
void mpnic_window_sent(struct mpnic_window *w, u32 bytes);
void mpnic_window_acked(struct mpnic_window *w, u32 bytes);
void mpnic_window_lost(struct mpnic_window *w, ktime_t sent_at, ktime_t now);
void mpnic_window_congested(struct mpnic_window *w, ktime_t sent_at,
			    ktime_t now);
s64 mpnic_window_slack(const struct mpnic_window *w, u32 bytes);
s64 mpnic_window_timeout(const struct mpnic_window *w, u32 bytes);

static inline s64 mpnic_time_to_send(u32 ns_per_kib, u32 bytes)
{
	return (u64)ns_per_kib * bytes / SZ_1K;
}

static inline bool mpnic_window_has_room(const struct mpnic_window *w)
{
	return w->in_flight < w->size;
}

/* A larger cell would overrun the window as one burst. */
static inline u32 mpnic_window_largest_cell(const struct mpnic_window *w)
{
	return w->size / 2;
}

/* Clocks drift apart, so an old one-way delay compares with nothing. */
static inline bool mpnic_window_is_fresh(const struct mpnic_window *w,
					 ktime_t now)
{
	return w->sampled_at && now - w->sampled_at < NSEC_PER_SEC;
}

/* The one-way delay to expect; good news is believed at once. */
static inline u32 mpnic_window_arrival(const struct mpnic_window *w)
{
	return mpnic_before(w->latest, w->delay) ? w->latest : w->delay;
}

#endif
