/* SPDX-License-Identifier: GPL-2.0 */
/* How mpctl comes by a device's status: from the kernel, the daemon and a brief survey. */
#ifndef MPCTL_DIAGNOSE_H
#define MPCTL_DIAGNOSE_H

#include "lib/health/health.h"
#include "lib/health/survey.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/show/jobs.h"

/* Fresh evidence: most of a second of pings to a few peers. */
struct probe {
	struct mpnic_dev *dev;
	uint64_t start_ms;
	bool limited;		/* the rate limit refused some pings */
	unsigned int turn;
	uint64_t due_ms;
	struct visitor visitor;
	struct survey survey;
	uint64_t segments[SURVEY_PEERS];	/* of data to each peer, at the first reading */
};

enum probe_length {
	PROBE_BRIEF,
	PROBE_PATIENT,	/* a few seconds more, while a path is neither proved nor failed */
};

/*
 * Probes the devices at the same time, and reads them again. "with" is a peer
 * to include, or NULL. The caller frees the result, which has one for each.
 */
struct probe *probe_run(struct devices all, const struct mpnic_peer *with,
			enum probe_length length);
/* What the kernel and the probe, if any, show of a peer. Returns whether it is answering. */
bool probe_sighting(const struct probe *p, const struct mpnic_peer *peer,
		    struct mpnic_sighting *sighting);

struct diagnosis {
	int daemon;		/* the result of mpnic_published_read() */
	uint32_t from_daemon;	/* the planes whose verdict is the daemon's */
	struct mpnic_status status;
	struct jobs_view jobs;	/* only to show */
};

/* Joins the daemon's verdicts with our own. Without a probe, nothing is sent. */
void diagnose(const struct mpnic_dev *dev, const struct probe *p, struct diagnosis *d);

#endif
