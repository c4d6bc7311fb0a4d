/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_PIECE_H
#define MPNIC_TRANSPORT_PIECE_H

#include "transport/reorder.h"

/* @partial holds the frames of one channel that still lack pieces. */
bool mpnic_piece_is_valid(const struct mpnic_wire_cell *cell, u32 len);
enum mpnic_fate mpnic_piece_add(struct sk_buff_head *partial, struct mpnic_reorder *ro,
				const struct mpnic_wire_cell *cell, struct sk_buff *skb,
				struct mpnic_span span, ktime_t now);
void mpnic_pieces_expire(struct sk_buff_head *partial, struct mpnic_reorder *ro, ktime_t before);

#endif
