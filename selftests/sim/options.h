/* SPDX-License-Identifier: GPL-2.0 */
/* A scenario, as the command line gives it. */
#ifndef SIM_OPTIONS_H
#define SIM_OPTIONS_H

#include "fault.h"
#include "flow.h"
#include "world.h"

#define MAX_GROUPS	16
#define MAX_FAULTS	32

/* Flows that are alike, and are reported together. */
struct group {
	struct flow_settings settings;
	s64 count, from, to;
	unsigned int first, total;	/* in flows[] */
};

struct scenario {
	struct settings settings;
	s64 warmup, time, trace;
	struct group groups[MAX_GROUPS];
	struct fault faults[MAX_FAULTS];
	unsigned int group_count, fault_count;
};

/* Exits on --help, and with a message on any mistake. */
void options_read(struct scenario *scenario, char **words);

#endif
