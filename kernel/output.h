/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_OUTPUT_H
#define MPNIC_OUTPUT_H

#include <linux/ip.h>
#include <linux/udp.h>

#include "peer.h"

/* Enough for an Ethernet port; other ports cost a copy of the headers. */
#define MPNIC_HEADROOM	(32 + sizeof(struct ipv6hdr) + sizeof(struct udphdr) + \
			 sizeof(struct mpnic_header))

/* Where a packet came from. */
struct mpnic_origin {
	struct in6_addr address;
	u8 plane;			/* of the port that it arrived on */
	bool congested;
};

/* Where a packet goes. It rides in skb->cb from under a peer's lock, where
 * packets are made, to mpnic_output(), within one RCU read section.
 */
struct mpnic_hop {
	struct in6_addr address;
	struct mpnic_path *path;	/* caches the route, if set */
	__be16 source_port;
	u8 plane;
	u8 tos;
	bool orphan;
};

static inline struct mpnic_hop *mpnic_hop(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct mpnic_hop) > sizeof(skb->cb));
	return (struct mpnic_hop *)skb->cb;
}

static inline void mpnic_hop_set(struct sk_buff *skb, struct mpnic_path *path)
{
	*mpnic_hop(skb) = (struct mpnic_hop) {
		.address = *mpnic_path_address(path),
		.path = path,
		.source_port = path->source_port,
		.plane = path->plane,
	};
}

/* From the outer IP header to the end of ours. */
static inline u32 mpnic_outer_len(enum mpnic_kind kind)
{
	return sizeof(struct udphdr) + sizeof(struct mpnic_header) +
	       (kind == MPNIC_KIND_IPV4 ? sizeof(struct iphdr) :
					  sizeof(struct ipv6hdr));
}

static inline bool mpnic_type_has_frame(enum mpnic_type type)
{
	return type == MPNIC_TYPE_CELL || type == MPNIC_TYPE_FLOOD;
}

static inline struct mpnic_header *
mpnic_header_push(const struct mpnic *mp, struct sk_buff *skb,
		  enum mpnic_type type, unsigned int plane)
{
	struct mpnic_header *header = skb_push(skb, sizeof(*header));
	bool frame = mpnic_type_has_frame(type);

	*header = (struct mpnic_header) {
		.geneve = htons(frame ? MPNIC_GENEVE_FRAME : MPNIC_GENEVE_CONTROL),
		.protocol = htons(frame ? ETH_P_TEB : ETH_P_802_EX1),
		.vni = htonl(mp->fabric_id << 8),
		.option_class = htons(MPNIC_OPTION_CLASS),
		.type = type,
		.option_words = MPNIC_OPTION_WORDS,
		.version_flags = MPNIC_WIRE_VERSION << 4,
		.plane = plane,
	};
	return header;
}

/* An empty packet with room for @len bytes. */
static inline struct sk_buff *mpnic_packet_alloc(struct mpnic *mp, u32 len)
{
	struct sk_buff *skb;

	skb = alloc_skb(MPNIC_HEADROOM + len, GFP_ATOMIC | __GFP_NOWARN);
	if (unlikely(!skb)) {
		mpnic_count(mp, MPNIC_STAT(TX_DROP_NO_MEMORY));
		return NULL;
	}
	skb_reserve(skb, MPNIC_HEADROOM);
	return skb;
}

/* An ack or probe for @path, less its payload. Needs either of the locks. */
static inline struct sk_buff *
mpnic_session_alloc(struct mpnic_peer *peer, struct mpnic_path *path,
		    enum mpnic_type type, u32 len, ktime_t now)
{
	struct sk_buff *skb = mpnic_packet_alloc(peer->mp, len);
	struct mpnic_header *header;

	if (unlikely(!skb))
		return NULL;
	header = mpnic_header_push(peer->mp, skb, type, path->plane);
	header->session.id = htonl(peer->remote_session);
	header->session.stamp = htonl(mpnic_stamp(now));
	mpnic_hop_set(skb, path);
	return skb;
}

void mpnic_output(struct mpnic *mp, struct sk_buff_head *out);
void mpnic_route_confirm(struct mpnic_path *path);
void mpnic_route_forget(struct mpnic_path *path);

/* These two give a process the context that the data path runs in. */
static inline void mpnic_output_begin(struct sk_buff_head *out)
{
	__skb_queue_head_init(out);
	local_bh_disable();
	rcu_read_lock();
}

static inline void mpnic_output_end(struct mpnic *mp, struct sk_buff_head *out)
{
	mpnic_output(mp, out);
	rcu_read_unlock();
	local_bh_enable();
	cond_resched();
}

#endif
