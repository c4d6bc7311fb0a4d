/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A small rotating sample of peers, and what repeated probes of them show.
 * Pure: prober.c does the probing, and time is an argument.
 */
#ifndef MPNICD_SURVEY_H
#define MPNICD_SURVEY_H

#include "lib/health/verdict.h"

#define SURVEY_PEERS	8
#define DELAY_SAMPLES	6
#define CLEAN_BUCKETS	3

enum probe_kind {
	PROBE_HEALTH,	/* the kernel's own test of each path; it also makes the session */
	PROBE_SMALL,
	PROBE_FULL,
};

struct delays {
	uint32_t ns[DELAY_SAMPLES];	/* the latest first */
	uint64_t taken_ms;
};

/* The history of one path. */
struct trail {
	uint32_t pings, reached, returned;	/* the kernel's counts at the last reading */
	uint64_t data_lost;
	uint32_t missed, missed_rx;		/* pings in a row */
	uint32_t sent, lost, lost_rx;
	struct delays small, full;
	uint64_t since_ms;			/* of the symptom */
};

struct watch {
	bool used;
	bool live;			/* it answers, and "seen" is valid */
	struct mpnic_node node;
	uint32_t mtu;
	uint64_t added_ms, read_ms, probed_ms, health_ms, full_ms;
	uint32_t rtt_ms;		/* the longest of its paths */
	enum probe_kind probe;		/* the latest sent */
	bool has_stamp;
	uint32_t stamp;
	uint64_t stamp_changed_ms;	/* 0 until its daemon is seen to be alive */
	struct mpnic_sighting seen;
	struct trail trails[MPNIC_MAX_PLANES];
};

struct survey {
	struct mpnic_node self;
	uint64_t late_ns;
	struct watch watches[SURVEY_PEERS];
	/* An episode runs from a lost probe until enough have come back since. */
	bool in_episode;
	bool placed;		/* its losses need no more samples */
	uint32_t visits, losses, quiet_visits;
	uint64_t loss_since_ms[MPNIC_MAX_PLANES];
	uint32_t answering;	/* planes on which a ping has returned; others may clear it */
	uint32_t clean[CLEAN_BUCKETS][MPNIC_MAX_PLANES];
};

struct watch *survey_find(struct survey *s, const struct mpnic_node *node);
/*
 * Starts to watch a peer. The place is taken from a silent peer, or else from
 * the troubled or the untroubled, whichever are more, so that both stay in view.
 */
void survey_add(struct survey *s, const struct mpnic_node *node, uint64_t now);
bool survey_is_troubled(const struct watch *w);

/* Takes a reading of the peer, made a round trip or more after the last probe. */
void survey_observe(struct survey *s, struct watch *w, const struct mpnic_peer *peer, uint64_t now);
/* What to send next; the caller sends it. */
enum probe_kind survey_next_probe(struct watch *w, uint64_t now);

void survey_testify(const struct survey *s, struct mpnic_evidence *ev, uint64_t now);
/* Notes whether the episode still needs fast probing. */
void survey_review(struct survey *s, const struct mpnic_evidence *ev);
bool survey_is_urgent(const struct survey *s);
/* Call it twice a second: it also ages the count of clean probes. */
void survey_give_word(struct survey *s, const struct mpnic_evidence *ev, struct mpnic_witness *w);
/* Names the peer, if pings were lost with just one. Its daemon then probes faster too. */
void survey_name_suspect(const struct survey *s, struct mpnic_info *info);

#endif
