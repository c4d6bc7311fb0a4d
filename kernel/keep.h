/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_KEEP_H
#define MPNIC_KEEP_H

#include "base.h"

#define MPNIC_KEEP_HEAD		128
#define MPNIC_KEEP_FRAGS	4

/* A frame kept for repair; it belongs to no socket. Either @skb is set, or the
 * other fields tell how to make it.
 */
struct mpnic_keep {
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
	skb_frag_t frags[MPNIC_KEEP_FRAGS];
	u8 head[MPNIC_KEEP_HEAD];
};

bool mpnic_keep_copy(struct mpnic_keep *keep, struct sk_buff *skb);
void mpnic_keep_own(struct mpnic_keep *keep, struct sk_buff *skb);
struct sk_buff *mpnic_keep_frame(struct mpnic_keep *keep, struct net_device *dev);
void mpnic_keep_release(struct mpnic_keep *keep);

#endif
