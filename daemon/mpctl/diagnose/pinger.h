/* SPDX-License-Identifier: GPL-2.0 */
/* Pings to one peer, on all its paths at once. The kernel sends them and counts. */
#ifndef MPCTL_PINGER_H
#define MPCTL_PINGER_H

#include "lib/netlink/types.h"

struct ping_count {
	uint32_t sent;
	uint32_t reached;
	uint32_t returned;
	uint64_t rtt_least;
	uint64_t rtt_most;
	uint64_t rtt_sum;
};

struct pinger {
	const struct mpnic_dev *dev;
	struct mpnic_peer peer;		/* the latest reading */
	struct mpnic_peer before;	/* that from before the ping that is out */
	bool out;
};

/* Both are false if the peer is gone; sending also if it is rate-limited. */
bool pinger_read(struct pinger *p);
/* A size of 0 is a small ping, and has the kernel test the paths' health too. */
bool pinger_send(struct pinger *p, uint32_t size);
/* Adds the fate of the ping that is out, as of the latest reading. */
void pinger_count(struct pinger *p, struct ping_count counts[MPNIC_MAX_PLANES]);

/* Sends one, waits for it as long as these planes may need, and counts it. */
void pinger_round(struct pinger *p, uint32_t size, uint32_t planes,
		  struct ping_count counts[MPNIC_MAX_PLANES]);
/* The largest IP packet that reaches the peer on each of these planes, or 0. */
void pinger_largest(struct pinger *p, uint32_t planes, uint32_t sizes[MPNIC_MAX_PLANES]);

#endif
