/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_LIB_FRAME_H
#define MPNIC_LIB_FRAME_H

#include "lib/base.h"

#define MPNIC_ROCE_V2_PORT	4791	/* IANA */

/* A frame's transport header. Offsets count from its Ethernet header. */
struct mpnic_layout {
	__be16 ether_type;	/* past any VLAN tags */
	u16 network;
	u16 transport;
	u8 protocol;
};

struct mpnic_tcp {
	struct mpnic_layout layout;
	u32 seq;
	u32 payload;
};

bool mpnic_find_transport(const struct sk_buff *skb,
			  struct mpnic_layout *layout);
bool mpnic_find_tcp(const struct sk_buff *skb, struct mpnic_tcp *tcp);
bool mpnic_is_roce(const struct sk_buff *skb);
bool mpnic_seeks_neighbour(const struct sk_buff *skb);
struct sk_buff *mpnic_segment(struct sk_buff *skb, unsigned int expected);
struct sk_buff *mpnic_divide(struct sk_buff *skb, unsigned int segs);

static inline bool mpnic_is_diverted(const struct sk_buff *skb)
{
	return skb->data[0] & 1 && ether_addr_to_u64(skb->data) == MPNIC_DIVERTED_MAC;
}

#endif
