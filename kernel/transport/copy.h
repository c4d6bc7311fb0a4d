/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_COPY_H
#define MPNIC_TRANSPORT_COPY_H

#include "lib/base.h"

/* Enough for TCP with options over IPv6, and for 64 KiB in pages of 32 KiB. */
#define MPNIC_COPY_HEAD		128
#define MPNIC_COPY_FRAGS	4

/* A frame kept for repair; it belongs to no socket. Either @skb is set, or the
 * other fields tell how to make it.
 */
struct mpnic_copy {
	struct sk_buff *skb;
	u32 len;
	u32 truesize;

	u32 priority;
	u32 mark;
	u32 gso_type;
	u16 gso_size;
	u16 gso_segs;
	u16 csum_offset;
	__be16 protocol;
	u8 csum_start;
	u8 network;
	u8 head_len;
	u8 frag_count;
	bool shared_frags;
	skb_frag_t frags[MPNIC_COPY_FRAGS];
	u8 head[MPNIC_COPY_HEAD];
};

bool mpnic_copy_make(struct mpnic_copy *copy, struct sk_buff *skb);
void mpnic_copy_own(struct mpnic_copy *copy, struct sk_buff *skb);
struct sk_buff *mpnic_copy_frame(struct mpnic_copy *copy, struct net_device *dev);
void mpnic_copy_release(struct mpnic_copy *copy);

#endif
