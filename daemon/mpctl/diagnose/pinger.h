/* SPDX-License-Identifier: GPL-2.0 */
/* Pings to one peer, on all its paths at once, each counted by its own answer. */
#ifndef MPCTL_PINGER_H
#define MPCTL_PINGER_H

#include "lib/netlink/echo.h"

#define PINGER_AWAITED	64

struct ping_count {
	uint32_t sent;
	uint32_t reached;
	uint32_t returned;
	uint64_t rtt_least;
	uint64_t rtt_most;
	uint64_t rtt_sum;
};

/* Zero it, and set dev and peer.node. */
struct pinger {
	const struct mpnic_dev *dev;
	struct mpnic_peer peer;		/* the latest reading */
	struct ping_count counts[MPNIC_MAX_PLANES];
	struct mpnic_echoes *echoes;
	uint64_t slowest_ns;
	unsigned int sent;
	/* A ring of the latest pings, with the planes that have yet to answer. */
	struct awaited {
		uint32_t ticket, unreached, unreturned;
	} awaited[PINGER_AWAITED];
};

/* False if the peer is gone. */
bool pinger_read(struct pinger *p);
/*
 * Sends one, and waits as long as these planes may need; a later answer still counts. A size of 0
 * is a small ping, and has the kernel test the paths' health too.
 */
void pinger_round(struct pinger *p, uint32_t size, uint32_t planes);
/* Waits for a session, or dies. Clears the counts. */
void pinger_connect(struct pinger *p);
/* Gives the answers that are still out their last chance. */
void pinger_finish(struct pinger *p);
/* The largest IP packet that reaches the peer on each of these planes, or 0. Spoils the counts. */
void pinger_largest(struct pinger *p, uint32_t planes, uint32_t sizes[MPNIC_MAX_PLANES]);

#endif
