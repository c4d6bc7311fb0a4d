/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A rail is one of this host's RDMA ports, which all connections share. */
#ifndef MPNIC_STRIPE_RAIL_H
#define MPNIC_STRIPE_RAIL_H

#include <infiniband/verbs.h>

#include "stripe/base.h"

struct rail {
	const struct stripe_config *config;
	const struct stripe_port *port;
	unsigned int index;
	struct stripe_port_info info;
	uint8_t reads;		/* that a queue pair can have in flight */

	/* These change only while the rail is lost and has no users, under the memory's lock. */
	struct ibv_context *context;
	struct ibv_pd *pd;
	atomic_uint users;
	atomic_bool lost;	/* the device has gone, as in a reset of its firmware */
	atomic_bool reopened;	/* so keys have changed */
	atomic_bool flush_failing;

	_Atomic enum stripe_hint hint;
	_Atomic uint64_t sent, received, replayed, faults;
	_Atomic uint64_t queued;	/* in the NIC, as of each connection's last tick */
	atomic_uint out, needed;
};

/* On an error, appends the cause to the line. */
int rail_open(struct rail *rail, char *line);
void rail_close(struct rail *rail);
int rail_describe(struct rail *rail, char *line);

/* False if the rail is lost. */
bool rail_get(struct rail *rail);
void rail_put(struct rail *rail);
/* A rail that does not answer is lost. */
int rail_query(struct rail *rail, struct ibv_port_attr *attr);

/* Of the many connections that lose a plane, the first and the last to regain it are logged. */
void rail_left(struct rail *rail, const char *peer, const char *cause);
void rail_returned(struct rail *rail);

#endif
