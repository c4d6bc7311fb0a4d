/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The scheduler: when would a write finish on this lane? By Little's law, a lane's time per byte
 * is its latency over the bytes that were in flight. Sending each chunk where it finishes first
 * evens out the latencies, whatever slows a plane: its rate, its length, or others' traffic.
 */
#ifndef MPNIC_STRIPE_PACE_H
#define MPNIC_STRIPE_PACE_H

#include "stripe/base.h"

/* What a write costs besides its bytes, so that small ones queue too. */
#define PACE_OVERHEAD	256
#define PACE_SHIFT	16
/* A queue outlasts a time slice of the caller, and little more. */
#define PACE_HORIZON	(16 * MSEC)
#define PACE_MEMORY	(1 * SEC)
#define PACE_LATENCY_MAX (60 * SEC)

struct pace {
	uint64_t queued;		/* bytes that the NIC has not completed */
	uint64_t latency, bytes;	/* moving averages */
	uint64_t cost;			/* time per byte, shifted; 0 until it is measured */
	uint64_t known_at;
	bool fresh;			/* measured since the last tick */
};

/* Only for comparing lanes. One that is not measured yet gets two chunks, before any other. */
static inline uint64_t pace_finish(const struct pace *pace, uint32_t length, uint32_t chunk)
{
	if (!pace->cost)
		return pace->queued < 2 * chunk ? pace->queued : UINT64_MAX;
	return (pace->queued + length + PACE_OVERHEAD) * pace->cost;
}

static inline bool pace_full(const struct pace *pace, uint32_t chunk, uint64_t round_trip)
{
	return pace->queued >= 2 * chunk &&
	       pace->queued * pace->cost >> PACE_SHIFT >= PACE_HORIZON + 2 * round_trip;
}

static inline void pace_price(struct pace *pace)
{
	pace->cost = (pace->latency << PACE_SHIFT) / pace->bytes + 1;
}

/* "blind" is how long the caller had not looked. Its naps are not the lane's fault. */
static inline void pace_measure(struct pace *pace, uint64_t latency, uint64_t blind,
				uint64_t bytes, uint32_t chunk)
{
	if (pace->cost && latency > 2 * pace->latency && blind > latency / 2)
		return;
	latency = MIN(latency, PACE_LATENCY_MAX);
	/* A lone small write takes a round trip too. */
	bytes = MAX(bytes, chunk);
	pace->latency = pace->cost ? (3 * pace->latency + latency) / 4 : latency;
	pace->bytes = pace->cost ? (3 * pace->bytes + bytes) / 4 : bytes;
	pace->fresh = true;
	pace_price(pace);
}

/*
 * For each tick. A lane that is passed over looks better until it is tried again. Short bursts
 * span too few ticks for that, so an old measurement is forgotten.
 */
static inline void pace_age(struct pace *pace, bool traffic, uint64_t now)
{
	if (pace->fresh)
		pace->known_at = now;
	if (pace->fresh || pace->queued) {
		pace->fresh = false;
	} else if (now >= pace->known_at + PACE_MEMORY) {
		pace->cost = 0;
	} else if (pace->cost && traffic) {
		pace->latency -= pace->latency / 32;
		pace_price(pace);
	}
}

#endif
