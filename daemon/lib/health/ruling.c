// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/health/health.h"
#include "lib/health/ruling.h"

#define CONFIRM_MS	750
#define RECOVER_MS	2000
#define VAGUE_MS	3000
#define RESTLESS_MS	5000
#define APPEAL_MS	10000

static bool same_blame(const struct mpnic_verdict *a, const struct mpnic_verdict *b)
{
	if (a->blame != b->blame || !a->symptom != !b->symptom)
		return false;
	for (unsigned int i = 0; i < a->n_blamed; i++)
		for (unsigned int j = 0; j < b->n_blamed; j++)
			if (!memcmp(&a->blamed[i].node, &b->blamed[j].node,
				    sizeof(a->blamed[i].node)))
				return true;
	return !a->n_blamed;
}

static bool shown_by_port(const struct mpnic_verdict *v)
{
	return v->blame == MPNIC_BLAME_LOCAL &&
	       (v->symptom >= MPNIC_SYMPTOM_NO_ADDRESS || v->symptom == MPNIC_SYMPTOM_ERRORS ||
		v->symptom == MPNIC_SYMPTOM_FLAPPING);
}

static uint64_t time_to_prove(const struct mpnic_verdict *old, const struct mpnic_verdict *v)
{
	bool named = old->symptom && old->blame != MPNIC_BLAME_UNKNOWN;

	if (!v->symptom)
		return old->symptom || old->blame == MPNIC_BLAME_NONE ? RECOVER_MS : 0;
	/*
	 * A fault heals for one peer after another, and the last looks like a
	 * culprit. So unless things get worse, the blame is slow to move.
	 */
	if (named && v->symptom <= old->symptom && v->blame != MPNIC_BLAME_FABRIC &&
	    (old->blame != MPNIC_BLAME_PEER || v->blame == MPNIC_BLAME_UNKNOWN))
		return APPEAL_MS;
	if (shown_by_port(v))
		return 0;
	if (v->blame == MPNIC_BLAME_UNKNOWN && v->symptom <= MPNIC_SYMPTOM_LATE)
		return 2 * v->affected > v->tested ? VAGUE_MS : APPEAL_MS;
	return CONFIRM_MS;
}

bool ruling_update(struct ruling *r, const struct mpnic_verdict *v, uint64_t now)
{
	if (!r->rival_since_ms || !same_blame(&r->rival, v))
		r->rival_since_ms = now;
	r->rival = *v;
	r->costly_since_ms = verdict_costs_plane(v) ? r->costly_since_ms ?: now : 0;

	if (!r->since_ms) {
		/* The first verdict has to be proved like any other. */
		r->verdict = (struct mpnic_verdict){
			.blame = MPNIC_BLAME_UNKNOWN,
			.summary = "There is not enough evidence yet.",
		};
		r->since_ms = now;
	}
	if (same_blame(&r->verdict, v)) {
		r->verdict = *v;
		if (v->symptom <= r->gravest)
			return false;
	} else if (now - r->rival_since_ms >= time_to_prove(&r->verdict, v)) {
		r->verdict = *v;
		r->since_ms = r->rival_since_ms;
	} else if (!r->verdict.symptom && r->costly_since_ms &&
		   now - r->costly_since_ms >= RESTLESS_MS) {
		/* The blame keeps moving, but the fault is certain. */
		r->verdict = (struct mpnic_verdict){
			.blame = MPNIC_BLAME_UNKNOWN, .symptom = v->symptom,
			.tested = v->tested, .affected = v->tested,
			.summary = "The plane has a fault, whose blame keeps changing.",
		};
		r->since_ms = r->costly_since_ms;
	} else {
		return false;
	}
	r->gravest = v->symptom;
	return true;
}
