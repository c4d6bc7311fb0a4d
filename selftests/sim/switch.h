/* SPDX-License-Identifier: GPL-2.0 */
/* A plane: several routes of equal cost, and then a queue towards each host. */
#ifndef SIM_SWITCH_H
#define SIM_SWITCH_H

#include "packet.h"

#define MAX_ROUTES	64

/* First in, first out, so its length follows from when it will be empty. */
struct fifo {
	s64 rate;			/* 0 for no limit */
	s64 empty_at;
	u32 rest;
};

struct route {
	struct fifo fifo;
};

struct egress {
	struct fifo fifo;
	s64 delay, jitter;
	s64 held_until;
	u32 mtu;
	u32 loss, duplication;
	u64 dead_routes;		/* a bit each */
	bool deaf;			/* drops what goes to its host */
	bool mute;			/* and what comes from it */
};

unsigned int switch_route(const struct packet *packet);
void switch_forward(const struct segment *segment);

#endif
