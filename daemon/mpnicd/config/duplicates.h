/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the addresses of a device that another host has too. */
#ifndef MPNICD_DUPLICATES_H
#define MPNICD_DUPLICATES_H

#include <netinet/in.h>

#include "lib/config/config.h"

struct daemon;

/* The search for one IPv4 address. */
struct arp_watch {
	struct in_addr address;
	unsigned int probes;		/* sent in the present burst */
	uint64_t probed_ms;
	uint64_t answered_ms;		/* or 0 */
	struct mpnic_node rival;	/* the MAC that answered */
};

struct duplicates {
	struct arp_watch watches[2 * CONFIG_MAX_ADDRESSES];
	unsigned int count;
	bool had_peers;
	bool unchecked;			/* an address has yet to wait for its first answer */
	bool found;
};

/* Needs CAP_NET_RAW. Returns the socket, or a negative errno. */
int duplicates_open(void);
void duplicates_round(struct daemon *dm);

#endif
