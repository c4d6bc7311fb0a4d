/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_FDB_H
#define MPNIC_DISCOVERY_FDB_H

#include <linux/etherdevice.h>

#include "discovery/peer.h"

struct mpnic_fdb {
	struct rhashtable by_mac;
	spinlock_t lock;		/* writes to the table, and each peer's list */
	unsigned int count;
};

int mpnic_fdb_init(struct mpnic_fdb *fdb);
void mpnic_fdb_forget(struct mpnic_fdb *fdb, struct mpnic_peer *peer, unsigned long age);

/* These need RCU, with bottom halves off. */
struct mpnic_peer *mpnic_fdb_lookup(struct mpnic_fdb *fdb, const u8 *mac);
struct mpnic_peer *mpnic_fdb_learn(struct mpnic_fdb *fdb, struct mpnic_peer *peer, const u8 *mac,
				   ktime_t now);

#endif
