/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_ACK_H
#define MPNIC_TRANSPORT_ACK_H

#include "lib/base.h"

/* A path is seldom holed in more places; if it is, the oldest are forgotten. */
#define MPNIC_RANGES	32

/* The serials that have arrived of one channel on one plane. */
struct mpnic_arrivals {
	ktime_t top_at;			/* when the highest came */
	u32 segments;			/* that the path's counter lacks */
	u32 bytes;			/* that the port's intake lacks */
	u16 marked;
	u8 port;			/* our plane, that they came by */
	u8 count;
	struct mpnic_range {
		u32 from;
		u32 to;
	} ranges[MPNIC_RANGES];		/* lowest first */
};

/* An ack whose lengths have been checked. It points into the packet. */
struct mpnic_ack {
	const struct mpnic_wire_view *view;
	const struct mpnic_wire_echo *echoes;
	u32 planes;
	u32 credit;
	u32 stamp;
};

bool mpnic_arrivals_expect(const struct mpnic_arrivals *arrivals, u32 serial);
void mpnic_arrivals_add(struct mpnic_arrivals *arrivals, u32 serial, u32 count, u32 floor,
			ktime_t now);
void mpnic_echo_put(struct sk_buff *skb, const struct mpnic_arrivals *arrivals, u32 intake,
		    unsigned int room);

bool mpnic_ack_parse(struct mpnic_ack *ack, const struct mpnic_header *header, const void *data,
		     unsigned int len);
u64 mpnic_echo_covers(const struct mpnic_wire_echo *echo, const struct mpnic_wire_range **range,
		      u32 serial, u32 count);

static inline const struct mpnic_wire_echo *mpnic_echo_next(const struct mpnic_wire_echo *echo)
{
	return (const void *)(echo->ranges + echo->count);
}

/* So many serials just below the top have all arrived. */
static inline u32 mpnic_echo_whole(const struct mpnic_wire_echo *echo)
{
	const struct mpnic_wire_range *last = echo->ranges + echo->count - 1;

	return echo->count && last->back == last->count ? ntohs(last->count) : 0;
}

#endif
