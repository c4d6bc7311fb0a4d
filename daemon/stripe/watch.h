/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * When is a plane dead? Time passes in ticks. A lane gets a strike for each tick in which it
 * waits in silence while another lane makes progress. So a pause of the whole fabric, or of the
 * caller, accuses none, and the last lane is never accused. Masks have a bit per lane.
 */
#ifndef MPNIC_STRIPE_WATCH_H
#define MPNIC_STRIPE_WATCH_H

#include "stripe/base.h"

/* With the strikes, 2 ms: longer than PFC's usual pauses, and leaves time for a fence in 5 ms. */
#define WATCH_TICK_MIN		(500 * USEC)
/* Soft-RoCE waits for a CPU. */
#define WATCH_TICK_MIN_SOFT	(10 * MSEC)
#define WATCH_TICK_MAX		(16 * MSEC)
#define WATCH_PATIENCE_TIME	(60 * SEC)

struct watch {
	uint64_t least;		/* of a tick */
	uint64_t round_trip;	/* of the quickest lane, which a tick outlasts */
	uint64_t silence;	/* the longest of late that ended well */
	uint64_t crowding;	/* for the wait behind other connections in this host's NICs */
	uint64_t patience, patient_until;	/* after a fence that was needless */
	uint64_t pause_at;	/* when all lanes were last seen to stand still */
	uint32_t heard;		/* had a completion in this tick */
	uint32_t busy;		/* had work in the NIC at the last */
	bool still;
	uint8_t strikes[STRIPE_PLANES_MAX];
};

struct watch_verdict {
	uint32_t silent;	/* the others must be probed, to bear witness */
	uint32_t suspect;	/* should get no more */
	uint32_t dead;
};

static inline uint64_t watch_tick_length(const struct watch *watch)
{
	uint64_t seen = MAX(watch->silence, MAX(watch->round_trip, watch->crowding));

	return MAX(seen, MAX(watch->least, watch->patience));
}

/* A plane that works again at once was more likely crowded than dead. */
static inline void watch_repent(struct watch *watch, uint64_t now)
{
	watch->patience = MIN(4 * MAX(watch->least, watch->patience), WATCH_TICK_MAX);
	watch->patient_until = now + WATCH_PATIENCE_TIME;
}

/* For each completed write, with how long its lane was seen to be silent. */
static inline void watch_measure(struct watch *watch, uint64_t silence)
{
	watch->silence = MAX(watch->silence - watch->silence / 256, MIN(silence, WATCH_TICK_MAX));
}

/* Ends a tick. The caller then probes, and sets busy for the next. */
struct watch_verdict watch_tick(struct watch *watch, uint32_t up, uint64_t now);

#endif
