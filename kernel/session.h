/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_SESSION_H
#define MPNIC_SESSION_H

#include "output.h"

void mpnic_session_receive(struct mpnic_peer *peer,
			   const struct mpnic_origin *from,
			   const struct mpnic_header *header,
			   struct sk_buff *skb, ktime_t now,
			   struct sk_buff_head *out);
void mpnic_session_timer(struct mpnic_peer *peer, ktime_t now,
			 struct sk_buff_head *out);

void mpnic_session_init(struct mpnic_peer *peer);
void mpnic_session_start(struct mpnic_peer *peer, u32 remote_session);
void mpnic_session_destroy(struct mpnic_peer *peer);

#endif
