/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a device's survey going, over all the peers in turn. */
#ifndef MPNICD_PROBER_H
#define MPNICD_PROBER_H

#include <systemd/sd-event.h>

#include "lib/health/survey.h"

struct device;

struct member {
	struct mpnic_culprit who;
	uint64_t lost_ms;		/* when it was last found silent; 0 while it is not */
	uint64_t heard_ms;		/* before that, or 0 */
};

/* Every peer of the device. It is read the more rarely the longer it is. */
struct roster {
	struct member *members;
	size_t count, room, cursor;
	size_t lost;
	unsigned int draws;
	uint16_t silent_draws;		/* a bit for each of the latest */
	uint64_t read_ms, rotated_ms, noticed_ms;
	bool stale;
};

struct prober {
	sd_event_source *timer;
	struct visitor visitor;
	unsigned int turn;
	struct roster roster;
	unsigned int discoveries;
	uint64_t discover_ms;
	bool searched;
	uint64_t credit;		/* for faster probing, in thousandths of a visit */
	bool hurried;
	uint32_t troubles;
	uint64_t trouble_ms, asked_ms, word_ms;
	uint64_t swept_ms;
	uint32_t sweep_wait_ms;		/* from then until the next look at the answers */
	uint32_t swept_planes;		/* lately */
	uint32_t sweep_planes;		/* those for which no working peer is known yet */
};

/* prober.c */
void prober_round(struct device *d, const struct mpnic_evidence *ev);
/* Visits the next peer. Returns the microseconds until it should be called again, or 0. */
uint64_t prober_step(struct device *d);
bool prober_is_connecting(struct device *d, const struct mpnic_node *node);
void prober_free(struct prober *p);

/* roster.c */
/* Reads it if need be, and swaps peers into the survey. */
void roster_round(struct device *d);
/* A peer that is not in the sample has a path that failed. */
void roster_notice(struct device *d, const struct mpnic_node *node);
/* heard_ms is an age, or MPNIC_NEVER. */
void roster_mark(struct device *d, const struct mpnic_culprit *who, bool lost, uint32_t heard_ms);
/* Adds what is known of every peer. */
void roster_testify(struct device *d, struct mpnic_evidence *ev);

#endif
