/* SPDX-License-Identifier: GPL-2.0 */
/* What hosts must have in common to talk to each other. */
#ifndef MPCTL_AGREEMENT_H
#define MPCTL_AGREEMENT_H

#include "lib/health/status.h"

enum term_id {
	/* A host that differs in one of these cannot talk to the others. */
	TERM_WIRE_VERSION,
	TERM_UDP_PORT,
	TERM_FABRIC_ID,
	TERM_OPEN,
	TERM_KEY,
	TERM_NODE,	/* this one must differ */
	/* It loses large packets. */
	TERM_MTU,
	/* It holds a job back, but may be an older model. */
	TERM_SPEED,
	TERM_COUNT
};

struct terms {
	uint32_t known;			/* a bit for each term that the status has */
	uint64_t value[TERM_COUNT];
	uint64_t second_key;		/* the same as the first, if there is just one */
};

struct party {
	const char *name;
	const struct terms *terms;
	void *owner;
};

/* clause follows the host's name: "has fabric id 7, and 9 of 10 hosts have fabric id 0". */
typedef void dissent_fn(const struct party *p, enum term_id term, const char *clause);

void terms_from_status(struct terms *t, const struct mpnic_status *s);
const char *term_name(enum term_id term);
/* Reports the minority or, if there is no majority, everyone; the gravest terms first. */
void agreement_check(const struct party *parties, size_t count, dissent_fn *dissent);

#endif
