/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_SENDER_H
#define MPNIC_TRANSPORT_SENDER_H

#include "transport/channel.h"

/* What a peer's channels hold, in bytes. */
struct mpnic_load {
	u32 senders;
	u64 queued;
	u64 rx_held;
	u32 window[MPNIC_MAX_PLANES];
	u32 in_flight[MPNIC_MAX_PLANES];
};

/* These need RCU, with bottom halves off, and take the channel's lock. */
void mpnic_send(struct mpnic_channels *channels, struct sk_buff *skb, struct mpnic_flow_id flow,
		ktime_t now, struct sk_buff_head *out);
int mpnic_sender_acked(struct mpnic_channels *channels, const struct mpnic_session *session,
		       const struct mpnic_header *header, const struct sk_buff *skb, ktime_t now,
		       struct sk_buff_head *out);
void mpnic_sender_wake(struct mpnic_channel *channel, ktime_t now, struct sk_buff_head *out);
void mpnic_sender_report(struct mpnic_channel *channel, struct mpnic_load *load, ktime_t now);

/* Frees the channel's sender if it is idle, or by @force. Sleeps. */
void mpnic_sender_retire(struct mpnic_channel *channel, bool force);

#endif
