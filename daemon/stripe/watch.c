// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/watch.h"

/* A pause that starts and ends unevenly can give two. */
#define STRIKES_SUSPECT	2
#define STRIKES_DEAD	4

struct watch_verdict watch_tick(struct watch *watch, uint32_t up, uint64_t now)
{
	struct watch_verdict verdict = { .silent = up & watch->busy & ~watch->heard };
	bool witnessed = up & watch->heard;

	for_each_bit(i, up) {
		if (!(verdict.silent & BIT(i)))
			watch->strikes[i] = 0;
		else if (witnessed)
			watch->strikes[i]++;
		if (watch->strikes[i] >= STRIKES_SUSPECT)
			verdict.suspect |= BIT(i);
		if (watch->strikes[i] >= STRIKES_DEAD)
			verdict.dead |= BIT(i);
	}
	/* After one still tick the probes are out, so a second shows that nothing moves. */
	if (verdict.silent && !witnessed && watch->still)
		watch->pause_at = now;
	watch->still = verdict.silent && !witnessed;
	watch->heard = 0;
	if (now >= watch->patient_until)
		watch->patience = 0;
	return verdict;
}
