/* SPDX-License-Identifier: GPL-2.0 */
/* A host's port, as it sends. */
#ifndef SIM_PORT_H
#define SIM_PORT_H

#include "packet.h"

enum qdisc {
	QDISC_MQ,	/* transmit queues in turn; a packet holds its socket until it is sent */
	QDISC_NETEM,	/* one queue; it frees sockets at once, and sends GSO packets whole */
	QDISC_FQ,	/* a queue for each socket, sparse ones first */
	QDISC_FQ_CODEL,	/* the same for each hash; it never drops by delay */
};

struct port_queue {
	struct list_head packets;
	struct list_head turn;		/* all zeroes unless it is being served */
	u32 count;
	s32 credit;			/* bytes */
};

struct port {
	struct shim_event sent;
	struct port_queue *queues;
	struct list_head sparse, busy;
	struct packet *sending;
	u32 burst;			/* segments of it */
	s64 began;
	s64 rate;
	u32 rest;
	u64 bytes;			/* sent */
};

void port_init(struct port *port);
void port_destroy(struct port *port);

#endif
