/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Paces the load on one plane in one direction, and measures what arrives. It is pure: times are
 * arguments, in nanoseconds. Counts are of packets in the direction that is measured.
 */
#ifndef MPCTL_METER_H
#define MPCTL_METER_H

#include "lib/netlink/types.h"

#define METER_STEPS	4
#define METER_BURSTS	4096

/* What is carried from one slice to the next. Zero it, and set the first three. */
struct meter {
	bool inward;
	uint32_t packet_bytes;
	uint64_t base_rtt;
	double rates[METER_STEPS];	/* packets a second, in the latest steps */
	double best;
	unsigned int steps, grew_at;
};

/* One answer: how far things had come by then. */
struct tally {
	uint64_t sent, answers;
	uint32_t reached, arrived, stamp;
};

/* A short, unbroken run of load. */
struct slice {
	struct meter *meter;
	uint64_t begin, warm, end;
	uint64_t next_at;		/* the pace allows the next burst */
	uint64_t sent_at, heard_at, rtt;
	uint64_t sent, bursts;
	uint64_t answered;		/* the bursts up to the latest one with an answer */
	bool closing;			/* the last one was empty, and left after the end */
	bool has_dropped;
	unsigned int lossy_steps;	/* that are left until a loss is forgotten */
	struct tally first, step, from, to, last;
	struct burst {
		uint32_t ticket;
		uint64_t number, sent;
		bool empty;
	} ring[METER_BURSTS];
};

enum slice_action {
	SLICE_SEND,
	SLICE_WAIT,
	SLICE_DONE,
	SLICE_SILENT,
};

struct reading {
	double bits, seconds;
	uint64_t sent, lost;
};

void slice_begin(struct slice *s, struct meter *meter, uint64_t now, uint64_t length);
/* Either fills in the size and shape of the burst with load->ticket, or says how long to wait. */
enum slice_action slice_next(struct slice *s, uint64_t now, struct mpnic_load *load,
			     uint64_t *wait);
void slice_echo(struct slice *s, const struct mpnic_echo *echo, uint64_t now);
struct reading slice_reading(const struct slice *s);
/* How long the sender may be held up before the link runs dry. */
uint64_t meter_slack(const struct meter *m);

#endif
