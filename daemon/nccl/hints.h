/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The job's end of the channel to mpnicd: planes and hints come in, and reports go out. */
#ifndef MPNIC_NCCL_HINTS_H
#define MPNIC_NCCL_HINTS_H

#include <net/if.h>

#include "stripe/stripe.h"

/* The interfaces' names are those of the daemon's network namespace. */
struct hints_plane {
	char ifname[IF_NAMESIZE];	/* of the mpnic device */
	char port_name[IF_NAMESIZE];
	char device[STRIPE_NAME_MAX];	/* the port's RDMA device */
	uint8_t number;			/* its port, from 1 */
	uint8_t plane;
	enum stripe_hint hint;
};

/* By mpnic device, then by plane. */
struct hints_planes {
	unsigned int count;
	struct hints_plane planes[STRIPE_PORTS_MAX];
};

/*
 * The planes that have an RDMA device, as mpnicd last published them, even if it has stopped
 * since. -ENOENT if it never did, and -EPROTO for another version or a damaged file.
 */
int hints_planes(struct hints_planes *planes);

struct hints;

/*
 * Gives the engine its hints, and starts a thread that keeps doing so and reports its ports'
 * totals. A job does without both if that fails, so NULL is no error.
 */
struct hints *hints_start(struct stripe *engine, const struct stripe_config *config);
/* Sends the last report and joins the thread. Call it before stripe_close(). Takes NULL. */
void hints_stop(struct hints *hints);

#endif
