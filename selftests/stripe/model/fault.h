/* SPDX-License-Identifier: GPL-2.0 */
/* What can go wrong with a NIC or its plane. How badly is drawn by chance. */
#ifndef STRIPE_FAULT_H
#define STRIPE_FAULT_H

#include "fabric.h"

enum fault {
	FAULT_CARRIER,
	FAULT_BLACK_HOLE,
	FAULT_DROP_SENT,
	FAULT_DROP_RECEIVED,
	FAULT_DROP_ACKS,
	FAULT_LOSS,
	FAULT_LATE,
	FAULT_SLOW,
	FAULT_SMALL_MTU,
	FAULT_PAUSE,
	FAULT_SLOW_COMMANDS,
	FAULT_NO_NEIGHBOUR,
	FAULT_NO_ADDRESS,	/* the GID goes, and returns at another index */
	FAULT_GID_MOVES,
	FAULT_NEW_ADDRESS,
	FAULT_VANISH,
	FAULT_COUNT,
};

const char *fault_name(enum fault fault);
void fault_begin(struct nic *nic, enum fault fault);
void fault_end(struct nic *nic, enum fault fault);
/* On every host's NIC of each plane in the mask. */
void planes_fail(unsigned int planes, enum fault fault);
void planes_mend(unsigned int planes, enum fault fault);
void fabric_mend(void);
/* Its threads run on, cut off from the world, so that the test can free what they hold. */
void host_kill(struct host *host, bool power_off);

#endif
