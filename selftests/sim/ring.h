/* SPDX-License-Identifier: GPL-2.0 */
/* A port's receive queue, and the poll that empties it on the queue's CPU. */
#ifndef SIM_RING_H
#define SIM_RING_H

#include "packet.h"

struct ring {
	struct shim_event interrupt;
	struct shim_job poll;
	struct shim_cpu *cpu;
	struct list_head segments;
	u32 count;
	bool polling;
	s64 quiet_until;
	struct list_head merged;	/* what the poll has taken */
	u32 merged_count;
};

void ring_init(struct ring *ring, struct shim_machine *machine, unsigned int cpu);
void ring_receive(struct segment *segment);

#endif
