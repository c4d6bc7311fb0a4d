/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_RECEIVER_H
#define MPNIC_TRANSPORT_RECEIVER_H

#include "transport/channel.h"

/* These need RCU, with bottom halves off, and take the channel's lock. */
bool mpnic_receive_data(struct mpnic_channels *channels, const struct mpnic_session *session,
			const struct mpnic_origin *from, const struct mpnic_header *header,
			struct sk_buff *skb, ktime_t now, struct sk_buff_head *out);
int mpnic_receive_poll(struct mpnic_channels *channels, const struct mpnic_session *session,
		       const struct mpnic_header *header, ktime_t now, struct sk_buff_head *out);
/* Returns the bytes that the channel holds. */
u32 mpnic_receiver_report(struct mpnic_channel *channel);

/* Frees the channel's receiver if it is idle, or by @force. Sleeps. */
void mpnic_receiver_retire(struct mpnic_channel *channel, bool force);

#endif
