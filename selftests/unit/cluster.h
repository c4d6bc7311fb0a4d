/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A model cluster in virtual time. It stands in for the module and the clocks, by the linker's
 * --wrap, so the daemon's rounds and mpctl's commands run on it unchanged.
 */
#ifndef MPNIC_CLUSTER_H
#define MPNIC_CLUSTER_H

#include "lib/netlink/types.h"

#define CLUSTER_HOSTS	12
#define CLUSTER_PLANES	8

enum port_fault {
	PORT_SOUND,
	PORT_NO_CARRIER,
	PORT_BLACK_HOLE,
	PORT_DEAF,
	PORT_NARROW,
	PORT_LOSSY,
	PORT_SLOW,
	PORT_LATE,
	PORT_FAULTS
};

struct cluster_host {
	enum port_fault ports[CLUSTER_PLANES];
	uint32_t drained;
	bool down;		/* its device */
	bool wrong_key;
	uint32_t mtu;
	int64_t clock_error_ms;
};

extern struct cluster {
	unsigned int n_hosts, n_planes;
	unsigned int loss_percent, slow_factor;
	struct cluster_host hosts[CLUSTER_HOSTS];
	unsigned int current;	/* the host that is calling */
	uint64_t now_us;
} cluster;

void cluster_start(unsigned int seed, unsigned int n_hosts, unsigned int n_planes);
unsigned int cluster_random(unsigned int below);
/* Gives every pair of hosts a session, as traffic would. */
void cluster_introduce(void);
/* Whether a frame could get from one host to the other on this plane, and be acknowledged. */
bool cluster_carries(unsigned int from, unsigned int to, unsigned int plane);

#endif
