/* SPDX-License-Identifier: GPL-2.0 */
/* The verdict that stands: a new one replaces it only after it has lasted. Pure. */
#ifndef MPNICD_RULING_H
#define MPNICD_RULING_H

#include "lib/health/verdict.h"

struct ruling {
	struct mpnic_verdict verdict;
	uint64_t since_ms;		/* 0 until there is one */
	struct mpnic_verdict rival;
	uint64_t rival_since_ms;
	uint64_t costly_since_ms;	/* since when every rival has cost the plane, or 0 */
	enum mpnic_symptom gravest;	/* since since_ms */
};

/* True if the blame changed, or the symptom became graver than it has been. */
bool ruling_update(struct ruling *r, const struct mpnic_verdict *v, uint64_t now);

#endif
