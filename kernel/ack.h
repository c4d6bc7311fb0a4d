/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_ACK_H
#define MPNIC_ACK_H

#include "peer.h"

/* An ack that has been checked for form. It points into the packet. */
struct mpnic_ack {
	const struct mpnic_wire_view *view;
	const struct mpnic_wire_echo *echoes;
	const struct mpnic_wire_range *ranges;
	u32 stamp;
	u32 planes;
	u32 lanes;
	u32 partial;			/* lanes told of only up to @end */
	unsigned int range_count;
	u32 next[MPNIC_LANES];		/* expected */
	u32 end[MPNIC_LANES];		/* of the last range, or @next */
};

/* Would @ack have named this number, had it arrived? */
static inline bool mpnic_ack_covers(const struct mpnic_ack *ack,
				    unsigned int lane, u32 number)
{
	return !(ack->partial & BIT(lane)) || mpnic_before(number, ack->end[lane]);
}

bool mpnic_ack_parse(struct mpnic_ack *ack, const void *data, unsigned int len,
		     u32 stamp);

/* These need the peer's rx.lock. */
void mpnic_ack_note(struct mpnic_peer *peer, struct mpnic_path *path, u32 stamp,
		    bool congested, ktime_t now);
void mpnic_ack_owe(struct mpnic_peer *peer, ktime_t when, ktime_t now,
		   struct sk_buff_head *out);

#endif
