/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_SEND_H
#define MPNIC_SEND_H

#include "peer.h"

void mpnic_send(struct mpnic_peer *peer, struct sk_buff *skb, ktime_t now,
		struct sk_buff_head *out);

/* These need the peer's lock. */
void mpnic_send_pump(struct mpnic_peer *peer, ktime_t now,
		     struct sk_buff_head *out);
void mpnic_send_timer(struct mpnic_peer *peer, ktime_t now,
		      struct sk_buff_head *out);
void mpnic_send_restart(struct mpnic_peer *peer);
void mpnic_send_destroy(struct mpnic_peer *peer);

#endif
