/* SPDX-License-Identifier: GPL-2.0 */
/* Fresh evidence: most of a second of probes to a few peers, and the verdicts on it. */
#ifndef MPCTL_SURVEY_H
#define MPCTL_SURVEY_H

#include "lib/health/verdict.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/diagnose/pinger.h"

#define SURVEY_PEERS	8

struct sample {
	struct pinger pinger;
	uint64_t late_ns;	/* LateUSec= */
	struct ping_count small[MPNIC_MAX_PLANES];
	struct ping_count full[MPNIC_MAX_PLANES];
	/* Rounds in which the plane was well behind the others. */
	uint32_t small_behind[MPNIC_MAX_PLANES];
	uint32_t full_behind[MPNIC_MAX_PLANES];
};

struct survey {
	struct mpnic_dev *dev;
	uint64_t start_ms;
	uint64_t late_ns;
	bool limited;		/* the rate limit refused some probes */
	unsigned int count;
	struct sample samples[SURVEY_PEERS];
};

/*
 * Surveys the devices at the same time, and reads them again. "with" is a peer
 * to include, or NULL. The caller frees the result, which has one for each.
 */
struct survey *survey_run(struct devices all, const struct mpnic_peer *with);
bool survey_heard(const struct survey *s, const struct mpnic_peer *peer);
/* What the kernel and the survey, if any, show of a peer. False if nothing. */
bool survey_sighting(const struct survey *s, const struct mpnic_peer *peer,
		     struct mpnic_sighting *sighting);

/* Adds the fate of the pings that are out, as of the pinger's latest reading. */
void survey_count(struct sample *sample, bool full);
/* Marks the paths that the sample shows to be late or slow. */
void survey_add_delays(const struct sample *sample, struct mpnic_sighting *sighting);
/* The planes whose delay stands well clear of the rest; 0 is not measured. */
uint32_t survey_outliers(const uint64_t delay_ns[MPNIC_MAX_PLANES], uint64_t margin_ns);

struct diagnosis {
	int daemon;		/* the result of mpnic_published_read() */
	uint32_t plane_mask;	/* includes configured planes that lack their port */
	uint32_t from_daemon;
	unsigned int answered;	/* peers that were heard from */
	uint64_t since_ms[MPNIC_MAX_PLANES];	/* wall clock; 0 if unknown */
	struct mpnic_verdict verdicts[MPNIC_MAX_PLANES];
};

/* Joins the daemon's verdicts with our own. Without a survey, nothing is probed. */
void diagnose(const struct mpnic_dev *dev, const struct survey *s, struct diagnosis *d);
/* Whether a verdict's fault costs this host the plane, rather than a few peers. */
bool verdict_is_wide(const struct mpnic_verdict *v);
/* "packet loss at h2's port" */
void verdict_brief(const struct mpnic_verdict *v, char *buf, size_t size);

#endif
