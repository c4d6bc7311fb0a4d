/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_REORDER_H
#define MPNIC_TRANSPORT_REORDER_H

#include <linux/rbtree.h>

#include "transport/budget.h"
#include "transport/inlet.h"

enum mpnic_fate {
	MPNIC_FATE_TAKEN,
	MPNIC_FATE_DUPLICATE,	/* in whole or in part */
	MPNIC_FATE_REFUSED,	/* counted, and not to be acknowledged */
};

/* The numbers that a frame stands for. */
struct mpnic_span {
	u32 number;
	u8 count;
	u8 lane;
	bool promised;		/* its pieces were acknowledged, so it cannot be refused */
};

/* The frames of one channel that came early. Under the channel's lock. */
struct mpnic_reorder {
	u32 *next;			/* the channel's numbers, by lane */
	struct net_device *dev;
	struct mpnic_inlet *inlet;
	struct mpnic_stats __percpu *stats;
	struct mpnic_budget budget;
	u32 holed;			/* lanes */
	struct mpnic_lane {
		struct rb_root_cached held;	/* disjoint spans, all after the next number */
		ktime_t stuck_at;		/* since when that is awaited */
	} lanes[MPNIC_LANES];
};

int mpnic_reorder_admit(struct mpnic_reorder *ro, struct mpnic_span span, u32 floor, ktime_t now);
bool mpnic_reorder_has(struct mpnic_reorder *ro, struct mpnic_span span);
enum mpnic_fate mpnic_reorder_add(struct mpnic_reorder *ro, struct sk_buff *skb,
				  struct mpnic_span span, ktime_t now);
void mpnic_reorder_flush(struct mpnic_reorder *ro, ktime_t before, ktime_t now);
void mpnic_reorder_purge(struct mpnic_reorder *ro);

#endif
