/* SPDX-License-Identifier: GPL-2.0 */
/* Packets on their way. A segment only names its part of the sender's skb. */
#ifndef SIM_PACKET_H
#define SIM_PACKET_H

#include "host.h"

struct packet {
	struct list_head list;		/* in a transmit queue */
	struct sk_buff *skb;
	struct node *from;
	struct outer outer;
	u32 flow_hash;			/* of addresses and ports */
	u32 users;
	u32 segs, sent;
	u32 headers;			/* bytes that each segment repeats, from the skb */
	s64 queued_at;
};

struct segment {
	struct shim_event event;
	struct list_head list;		/* in a receive ring */
	struct packet *packet;
	struct node *to;
	u32 index;
	u32 len;			/* on the wire */
	s64 port_ns, switch_ns;		/* that it waited */
	bool congested;
};

struct packet *packet_create(struct node *from, const struct outer *outer, struct sk_buff *skb);
void packet_put(struct packet *packet);
u32 packet_segment_len(const struct packet *packet, u32 index);
struct segment *segment_copy(const struct segment *segment);
void segment_free(struct segment *segment);

/* Picoseconds would be lost on each small packet, so the caller keeps the @rest. */
static inline s64 wire_ns(u32 len, s64 mbit, u32 *rest)
{
	u64 scaled = len * 8000ULL + *rest;

	*rest = scaled % mbit;
	return scaled / mbit;
}

#endif
