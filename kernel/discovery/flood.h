/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_FLOOD_H
#define MPNIC_DISCOVERY_FLOOD_H

#include "discovery/derive.h"
#include "discovery/directory.h"

/* A question that was flooded lately. */
struct mpnic_asked {
	u32 hash;
	u32 at;				/* jiffies */
};

struct mpnic_flooder {
	struct mpnic_directory *dir;
	struct mpnic_host_bits host_bits;
	struct sk_buff_head queue;
	struct work_struct work;

	/* The work's own. */
	u32 number;
	u32 tokens;			/* bytes that may still take every plane */
	ktime_t filled_at;
	bool heavy;
	u8 plane;			/* that the last sprayed frame took */
	u32 shunned[2];			/* planes that a peer lacks: lately, and before that */
	ktime_t shunned_at;
	ktime_t checked_at;
	unsigned long cursor;		/* among the peers, for checks */
	unsigned long known_cursor;	/* and for copies */
	ktime_t searched;		/* see mpnic_search_admit() */
	struct mpnic_asked asked[256];
};

void mpnic_flood_init(struct mpnic_flooder *flooder, struct mpnic_directory *dir);
void mpnic_flood_stop(struct mpnic_flooder *flooder);
void mpnic_flood(struct mpnic_flooder *flooder, struct sk_buff *skb);

#endif
