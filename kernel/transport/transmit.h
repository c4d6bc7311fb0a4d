/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_TRANSMIT_H
#define MPNIC_TRANSPORT_TRANSMIT_H

#include "transport/tx.h"

/* All need the channel's lock, and RCU. */
void mpnic_tx_survey(struct mpnic_sender *tx, ktime_t now);
bool mpnic_tx_may_launch(const struct mpnic_sender *tx, const struct mpnic_cell *cell);
void mpnic_tx_launch(struct mpnic_sender *tx, struct mpnic_subflow *sub, struct mpnic_cell *cell,
		     ktime_t now, struct sk_buff_head *out);
void mpnic_tx_resend(struct mpnic_sender *tx, struct mpnic_subflow *sub, ktime_t now,
		     struct sk_buff_head *out);
void mpnic_tx_release(struct mpnic_sender *tx, struct mpnic_cell *cell);
void mpnic_tx_poll(struct mpnic_sender *tx, struct mpnic_subflow *sub, __be16 source_port,
		   u32 len, ktime_t now, struct sk_buff_head *out);
ktime_t mpnic_tx_deadline(const struct mpnic_sender *tx, const struct mpnic_subflow *sub);
s64 mpnic_subflow_allowance(const struct mpnic_subflow *sub, u32 bytes);
s64 mpnic_subflow_timeout(const struct mpnic_subflow *sub, u32 bytes);

#endif
