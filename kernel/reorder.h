/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_REORDER_H
#define MPNIC_REORDER_H

#include "peer.h"

enum mpnic_fate {
	MPNIC_FATE_TAKEN,
	MPNIC_FATE_DUPLICATE,	/* in whole or in part */
	MPNIC_FATE_REFUSED,	/* counted, and not to be acknowledged */
};

/* The numbers that a frame stands for. */
struct mpnic_span {
	u32 number;
	u32 count;
};

/* All need the peer's rx.lock. */
enum mpnic_fate mpnic_reorder_add(struct mpnic_peer *peer, unsigned int id,
				  struct sk_buff *skb, struct mpnic_span span,
				  u32 floor, ktime_t now);
void mpnic_reorder_timer(struct mpnic_peer *peer, ktime_t now);
void mpnic_reorder_clear(struct mpnic_peer *peer, bool deliver);
ktime_t mpnic_reorder_stuck_at(const struct mpnic_rx *rx, unsigned int id);
u32 mpnic_reorder_next(const struct mpnic_rx *rx, unsigned int id);
unsigned int mpnic_reorder_ranges(const struct mpnic_rx *rx, unsigned int id,
				  struct mpnic_wire_range *ranges,
				  unsigned int room, bool *more);

#endif
