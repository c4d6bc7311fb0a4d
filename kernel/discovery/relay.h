/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_RELAY_H
#define MPNIC_DISCOVERY_RELAY_H

#include "discovery/addresses.h"
#include "discovery/registry.h"

/* A search without a list asks so many peers: all of a small fabric, and few of a large. */
#define MPNIC_SEARCH_SAMPLE	32
/* Floods vary their source port, so a burst of them is reordered among the receive queues. */
#define MPNIC_RELAY_SPAN	1024

struct mpnic_directory;
struct mpnic_peer;
struct mpnic_tagged;

/* The highest number that has come from one boot of a peer. */
struct mpnic_window {
	u32 boot;
	u32 highest;
};

/* What this host, as a relay, has had from a peer. Under the paths' lock. */
struct mpnic_client {
	struct mpnic_window floods;
	DECLARE_BITMAP(relayed, MPNIC_RELAY_SPAN);	/* a ring, by number */
	struct mpnic_window rounds;	/* of announcements */
};

/* What a host does for those that list it. */
struct mpnic_relay {
	struct mpnic_registry registry;
	struct sk_buff_head queue;
	struct work_struct work;
	u32 seed;

	/* The work's own. */
	ktime_t spent[MPNIC_INTENT_OTHER + 1];
	ktime_t shares[512];		/* of those, by a hash of the sender or the target */
	unsigned long cursor;
	struct mpnic_keys *own;
	ktime_t own_at;
};

int mpnic_relay_init(struct mpnic_relay *relay);
void mpnic_relay_stop(struct mpnic_relay *relay);
bool mpnic_search_admit(ktime_t *spent, u32 peers, ktime_t now);

/* Both need RCU, with bottom halves off, and leave @skb to the caller. */
void mpnic_relay_flood(struct mpnic_peer *peer, const struct mpnic_tagged *packet,
		       const struct sk_buff *skb);
int mpnic_relay_announced(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			  const struct sk_buff *skb, ktime_t now);

#endif
