/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_FLOW_H
#define MPNIC_DEV_FLOW_H

#include "transport/channel.h"

/* The flows of the latest datagrams that came in fragments. Read and written unlocked:
 * a datagram's fragments come one after the other, so a slot is needed only briefly.
 */
struct mpnic_fragments {
	u64 slots[256];
	u32 seed;
};

struct mpnic_flow_id mpnic_flow_of(struct mpnic_fragments *fragments, struct sk_buff *skb);

#endif
