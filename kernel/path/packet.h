/* SPDX-License-Identifier: GPL-2.0 */
/* Outer packets. They are made under a lock and put on a list, which
 * mpnic_output() sends once no lock is held, within the same RCU read section.
 */
#ifndef MPNIC_PATH_PACKET_H
#define MPNIC_PATH_PACKET_H

#include <linux/ip.h>
#include <linux/udp.h>

#include "path/path.h"

/* Enough for an Ethernet port; other ports cost a copy of the headers. */
#define MPNIC_HEADROOM	(32 + sizeof(struct ipv6hdr) + sizeof(struct udphdr) + \
			 sizeof(struct mpnic_header))

/* Source ports are a bounded set, since each may take an entry of conntrack. */
#define MPNIC_PROBE_PORTS	128
/* With half of a plane's routes dead, all of these are once in 65,536 times. */
#define MPNIC_CHANNEL_PORTS	16

/* Where a packet came from. */
struct mpnic_origin {
	struct in6_addr address;
	u8 plane;			/* of the port that it arrived on */
	bool congested;
	bool on_link;			/* no router has passed it on */
};

/* Where a packet goes; it rides in skb->cb. */
struct mpnic_hop {
	struct in6_addr address;
	struct mpnic_path *path;	/* caches the route, if set */
	u32 hash;			/* for the port's qdisc and queues; or 0 */
	u16 cpu;			/* whose transmit queue to take, if @hash is set */
	__be16 source_port;
	u8 plane;
	u8 tos;
	bool solicit;			/* ask for its neighbour now, if that is unknown */
};

static inline struct mpnic_hop *mpnic_hop(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct mpnic_hop) > sizeof(skb->cb));
	return (struct mpnic_hop *)skb->cb;
}

static inline void mpnic_hop_set(struct sk_buff *skb, const struct mpnic_paths *paths,
				 struct mpnic_path *path, __be16 source_port)
{
	*mpnic_hop(skb) = (struct mpnic_hop) {
		.address = *mpnic_path_address(paths, path),
		.path = path,
		.source_port = source_port,
		.plane = path->plane,
	};
}

/* Entropy for ECMP and RSS, from the range that RFC 8926 suggests. The factor is
 * Knuth's for 16 bits, and odd, so that no two indexes share a port.
 */
static inline __be16 mpnic_source_port(u16 seed, unsigned int plane, unsigned int index)
{
	return htons(0xc000 | (u16)(seed + (index + (plane << 9)) * 40503));
}

static inline __be16 mpnic_channel_port(const struct mpnic_paths *paths, unsigned int plane,
					unsigned int channel, unsigned int turn)
{
	return mpnic_source_port(paths->port_seed, plane,
				 MPNIC_PROBE_PORTS + channel * MPNIC_CHANNEL_PORTS +
				 (channel + turn) % MPNIC_CHANNEL_PORTS);
}

/* Routes of the path have died lately, so only the probes' port is known to work. */
static inline bool mpnic_path_lost_routes(const struct mpnic_path *path, ktime_t now)
{
	ktime_t moved_at = READ_ONCE(path->moved_at);

	return unlikely(moved_at) && now - moved_at < 60LL * NSEC_PER_SEC;
}

/* From the outer IP header to the end of ours. */
static inline u32 mpnic_outer_len(enum mpnic_kind kind)
{
	return sizeof(struct udphdr) + sizeof(struct mpnic_header) +
	       (kind == MPNIC_KIND_IPV4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr));
}

static inline bool mpnic_type_has_frame(enum mpnic_type type)
{
	return type == MPNIC_TYPE_CELL || type == MPNIC_TYPE_FLOOD || type == MPNIC_TYPE_LOAD;
}

static inline struct mpnic_header *mpnic_header_push(const struct mpnic_underlay *underlay,
						     struct sk_buff *skb, enum mpnic_type type,
						     unsigned int plane)
{
	struct mpnic_header *header = skb_push(skb, sizeof(*header));
	bool frame = mpnic_type_has_frame(type);

	*header = (struct mpnic_header) {
		.geneve = htons(frame ? MPNIC_GENEVE_FRAME : MPNIC_GENEVE_CONTROL),
		.protocol = htons(frame ? ETH_P_TEB : ETH_P_802_EX1),
		.vni = htonl(underlay->fabric_id << 8),
		.option_class = htons(MPNIC_OPTION_CLASS),
		.type = type,
		.option_words = MPNIC_OPTION_WORDS,
		.version_flags = MPNIC_WIRE_VERSION << 4,
		.plane = plane,
	};
	return header;
}

/* Of a control packet's @len bytes of payload, how many its tag covers: not padding. */
static inline u32 mpnic_signed_len(enum mpnic_type type, u32 len)
{
	if (type == MPNIC_TYPE_ACK)
		return len;
	return type == MPNIC_TYPE_POLL ? 0 : sizeof(struct mpnic_wire_probe);
}

/* What a control packet's header says, and where it goes. */
struct mpnic_control {
	const struct mpnic_session *session;
	struct mpnic_path *path;
	enum mpnic_type type;
	__be16 source_port;
	u16 channel_span;
	u8 flags;
	u32 serial;
	u32 pad_to;			/* bytes of payload */
};

struct sk_buff *mpnic_packet_alloc(const struct mpnic_underlay *underlay, u32 len);
void mpnic_packet_pad(struct sk_buff *skb, u32 len);
bool mpnic_control_send(const struct mpnic_paths *paths, const struct mpnic_control *control,
			struct sk_buff *skb, ktime_t now, struct sk_buff_head *out);

enum mpnic_route_kind { MPNIC_ROUTE_NONE, MPNIC_ROUTE_LINK, MPNIC_ROUTE_GATEWAY };

/* output.c; all need RCU, with bottom halves off. */
enum mpnic_route_kind mpnic_route_find(const struct mpnic_underlay *underlay, unsigned int plane,
				       const struct in6_addr *address);
void mpnic_output(const struct mpnic_underlay *underlay, struct sk_buff_head *out);
void mpnic_route_confirm(struct mpnic_path *path);
void mpnic_route_forget(struct mpnic_path *path);

/* These two give a process the context that the data path runs in. */
static inline void mpnic_output_begin(struct sk_buff_head *out)
{
	__skb_queue_head_init(out);
	local_bh_disable();
	rcu_read_lock();
}

static inline void mpnic_output_end(const struct mpnic_underlay *underlay,
				    struct sk_buff_head *out)
{
	mpnic_output(underlay, out);
	rcu_read_unlock();
	local_bh_enable();
	cond_resched();
}

#endif
