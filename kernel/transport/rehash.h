/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_REHASH_H
#define MPNIC_TRANSPORT_REHASH_H

#include "transport/transmit.h"

/* All need the channel's lock, and RCU. */
void mpnic_subflow_take_port(struct mpnic_sender *tx, struct mpnic_subflow *sub, __be16 port,
			     ktime_t now);
void mpnic_subflow_rehash(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now);
void mpnic_subflow_balance(struct mpnic_sender *tx, struct mpnic_subflow *sub,
			   enum mpnic_verdict verdict, ktime_t now);
void mpnic_subflow_suspect(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now);
void mpnic_subflows_poll(struct mpnic_sender *tx, ktime_t now, struct sk_buff_head *out);

#endif
