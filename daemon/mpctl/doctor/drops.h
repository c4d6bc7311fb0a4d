/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds a firewall by its effect. trial.c probes a silent plane and counts packets on both sides of
 * the host's filters, drops.c judges the counts, and permit.c writes the rules that mend it.
 */
#ifndef MPCTL_DROPS_H
#define MPCTL_DROPS_H

#include "mpctl/doctor/doctor.h"

/* What one port showed of one version of IP. Counts are of the trial alone. */
struct trial {
	int send_error;		/* of a datagram like the module's */
	bool unresolved;	/* the next hop has no link address */
	uint64_t taken;		/* control packets that reached the module, of both versions */
	uint64_t spoilt;	/* packets that the stack dropped for a reason that it gives */

	/* With a tap. A question is an ARP request or a neighbour solicitation. */
	bool tapped, overflowed;
	uint64_t arrived;	/* control packets, of both versions */
	bool arrived_here;	/* some were of this version */
	uint64_t questions_out, questions_in, answers_out;
	bool answer_ignored;	/* one came in, and its sender is still unresolved */

	/* From the stack's counters, which anyone may read. */
	uint64_t vanished;	/* packets that IP received and neither delivered nor explained */
	bool questions_taken, questions_refused;	/* only IPv6 counts these */
};

/* By plane, and by whether it is IPv6. */
void trial_run(const struct exam *e, uint32_t planes, struct trial trials[MPNIC_MAX_PLANES][2]);

enum certainty {
	DROP_NONE,
	DROP_INFERRED,		/* from counters that other traffic moves too */
	DROP_IF_FILTERED,	/* other things than a filter could cause it */
	DROP_SEEN,
};

struct drop {
	enum certainty certainty;
	bool of_neighbours;	/* ARP or neighbour discovery, and not UDP */
	enum mpnic_direction direction;	/* both, if it may be either */
	bool ipv6;
};

struct drop drop_judge(const struct trial *t, bool ipv6);

struct permit {
	char places[256];	/* the chains and filters that are able to drop in that direction */
	char commands[FINDING_FIX_MAX];	/* empty if there are none, or they cannot be read */
};

void permit_write(const struct drop *drop, const char *port, unsigned int udp_port,
		  struct permit *permit);

#endif
