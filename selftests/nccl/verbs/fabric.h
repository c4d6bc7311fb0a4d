/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A libibverbs.so.1 that needs no NIC, and runs in real time. Processes that name the same
 * directory in $MPNIC_FABRIC share a fabric, with the RoCE devices plane0 to plane3.
 * It has RC queue pairs, RDMA writes, reads through a loopback, and only host memory.
 * With $MPNIC_FABRIC_DMABUF set, any file that can be mapped passes for a dma-buf.
 *
 * These calls come with it, for any process on the fabric.
 */
#ifndef MPNIC_FABRIC_H
#define MPNIC_FABRIC_H

#include <stdint.h>

#define FABRIC_PLANES	4

enum fabric_state {
	FABRIC_HEALTHY,
	FABRIC_DEAD,	/* what is on the wire arrives when it is mended */
	FABRIC_LATE,	/* by 100 ms */
	FABRIC_GONE,	/* the device is removed, and what was open on it never works again */
};

void fabric_set(unsigned int plane, enum fabric_state state);
/* How much the plane has delivered with immediate data, which leaves out the plugin's probes. */
uint64_t fabric_bytes(unsigned int plane);
/* How many verbs objects this process holds. */
unsigned int fabric_objects(void);

#endif
