/* SPDX-License-Identifier: GPL-2.0 */
/* Runs one slice of load, on as many threads as it takes, and watches this host meanwhile. */
#ifndef MPCTL_LOADER_H
#define MPCTL_LOADER_H

#include "lib/netlink/echo.h"
#include "mpctl/diagnose/meter.h"

#define LOADER_THREADS	16

struct loading {
	const struct mpnic_dev *dev;
	const struct mpnic_node *node;
	struct mpnic_echoes *echoes;
	unsigned int plane;
	unsigned int threads;
	uint64_t length_ms;
	struct meter *meter;
};

struct loaded {
	struct reading reading;
	double traffic;		/* bit/s of this device's data that went the same way */
	double stalled;		/* the share of the time in which the sender did not get to run */
	bool cpu_bound;
	bool broken;		/* answers stopped, or the kernel lost the plane or the peer */
};

struct loaded loader_run(const struct loading *what);

#endif
