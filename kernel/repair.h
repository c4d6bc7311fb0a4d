/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_REPAIR_H
#define MPNIC_REPAIR_H

#include "peer.h"

struct mpnic_ack;

/* What the header of a cell says of its frame. */
struct mpnic_shape {
	u32 tcp_seq;
	u32 frame_len;		/* of its largest segment */
	u16 mss;
	u8 segs;
	u8 tos;
};

static inline struct mpnic_shape mpnic_single_shape(const struct sk_buff *skb,
						    u8 tos)
{
	return (struct mpnic_shape) {
		.frame_len = skb->len,
		.segs = 1,
		.tos = tos,
	};
}

static inline void mpnic_tx_hold(struct mpnic_peer *peer, s32 truesize)
{
	mpnic_hold_add(&peer->tx.held, &peer->mp->tx_held, truesize);
}

int mpnic_repair_init(void);
void mpnic_repair_exit(void);
void mpnic_repair_free_spare(struct mpnic_tx *tx);

/* These need the peer's lock. */
bool mpnic_repair_has_numbers(const struct mpnic_tx_lane *lane, u32 segs);
void mpnic_repair_launch(struct mpnic_peer *peer, struct mpnic_path *path,
			 unsigned int lane_id, struct sk_buff *skb,
			 const struct mpnic_shape *shape, ktime_t now,
			 struct sk_buff_head *out);
void mpnic_repair_resend(struct mpnic_peer *peer, ktime_t now,
			 struct sk_buff_head *out);
int mpnic_repair_acked(struct mpnic_peer *peer, const struct mpnic_ack *ack,
		       ktime_t now);
void mpnic_repair_timer(struct mpnic_peer *peer, ktime_t now,
			struct sk_buff_head *out);
void mpnic_repair_evacuate(struct mpnic_peer *peer, struct mpnic_path *path);
void mpnic_repair_give_up(struct mpnic_peer *peer, ktime_t before);

#endif
