/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_LOSS_H
#define MPNIC_TRANSPORT_LOSS_H

#include "transport/ack.h"
#include "transport/tx.h"

/* All need the channel's lock, and RCU. */
int mpnic_loss_acked(struct mpnic_sender *tx, const struct mpnic_ack *ack, ktime_t now,
		     struct list_head *done);
void mpnic_loss_timer(struct mpnic_sender *tx, ktime_t now, struct sk_buff_head *out);
void mpnic_loss_watch(struct mpnic_sender *tx);
void mpnic_loss_evacuate(struct mpnic_sender *tx, struct mpnic_subflow *sub);
void mpnic_loss_follow_lanes(struct mpnic_sender *tx, ktime_t now);
void mpnic_loss_give_up(struct mpnic_sender *tx, ktime_t before);
void mpnic_subflow_report(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now);

#endif
