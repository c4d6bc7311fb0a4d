/* SPDX-License-Identifier: GPL-2.0 */
/* The wire format. Documentation/wire.md describes it. */
#ifndef MPNIC_WIRE_H
#define MPNIC_WIRE_H

#include <linux/if_ether.h>
#include <linux/types.h>

#include "../uapi/mpnic.h"

#define MPNIC_WIRE_VERSION	1
#define MPNIC_LANES		16
#define MPNIC_CELL_MAX_SEGS	64
#define MPNIC_ACK_MAX_RANGES	64

/* Geneve version 0 with 7 words of options, one of them critical. */
#define MPNIC_GENEVE_FRAME	0x0740
#define MPNIC_GENEVE_CONTROL	0x07c0
/* From the range that RFC 8926 leaves for experiments. */
#define MPNIC_OPTION_CLASS	0xff6d
#define MPNIC_OPTION_WORDS	6

/* A stamp counts 256 ns on its writer's clock, and wraps. */
#define MPNIC_TICK_SHIFT	8
#define MPNIC_SPREAD_SHIFT	4
/* An ack costs some 10,000 instructions; this holds acks to 3% of a CPU. */
#define MPNIC_ACK_DELAY_NS	400000
#define MPNIC_ACK_MAX_SHIFT	5

/* The Geneve option's type. */
enum mpnic_type {
	/* These belong to a session. */
	MPNIC_TYPE_CELL = 0x80,
	MPNIC_TYPE_ACK,
	MPNIC_TYPE_PING,
	MPNIC_TYPE_PONG,
	/* These carry a tag instead. */
	MPNIC_TYPE_FLOOD = 0x90,
	MPNIC_TYPE_SOLICIT,
	MPNIC_TYPE_KNOCK,
	MPNIC_TYPE_CHALLENGE,
	MPNIC_TYPE_HELLO,
	MPNIC_TYPE_WELCOME,
	MPNIC_TYPE_RESET,
};

#define MPNIC_FLAG_ACK_NOW	0x01
#define MPNIC_FLAG_REPAIR	0x02

/* In acks and probes only @id and @stamp are set. */
struct mpnic_wire_session {
	__u8 lane_delay;	/* lane << 4 | log2 of the ack delay's factor */
	__u8 segs;		/* in the whole cell */
	__be32 id;		/* chosen by the receiver */
	__be32 number;		/* of the cell's first segment */
	__be32 tcp_seq;		/* of that segment, if @mss is set */
	__be16 mss;		/* 0 unless the cell is TCP GSO */
	__be16 behind;		/* @number less the lowest outstanding one */
	__be32 stamp;
} __packed;

struct mpnic_wire_tagged {
	__u8 node[MPNIC_NODE_LEN];
	__be32 boot;
	/* Of a flood; a reset's quoted id; a solicit's log2 of the sample. */
	__be32 number;
	__le64 tag;
} __packed;

/* Follows the UDP header of every packet. */
struct mpnic_header {
	__be16 geneve;
	__be16 protocol;	/* ETH_P_TEB, or ETH_P_802_EX1 for control */
	__be32 vni;		/* fabric id << 8 */
	__be16 option_class;
	__u8 type;
	__u8 option_words;
	__u8 version_flags;	/* version << 4 | flags */
	__u8 plane;
	union {
		struct mpnic_wire_session session;
		struct mpnic_wire_tagged tagged;
	};
} __packed;

/* Bitmaps of the sender's planes. */
struct mpnic_wire_view {
	__be32 carrier;
	__be32 drained;
	__be32 held;
	__be32 failed;		/* isolated towards the receiver */
} __packed;

/* Followed by an echo for each bit of @planes, the next expected number
 * (__be32) for each bit of @lanes, and the ranges.
 */
struct mpnic_wire_ack {
	struct mpnic_wire_view view;
	__be32 planes;
	__be16 lanes;
	__u8 ranges;
	__u8 truncated;		/* more ranges would have followed */
} __packed;

/* The latest cell that arrived on a plane. */
struct mpnic_wire_echo {
	__be32 stamp;
	__be32 arrival;		/* of its first segment */
	__be16 spread;		/* from then to its latest, in 16 ticks */
	__be16 congested;	/* running count of CE marks */
} __packed;

/* Numbers held beyond a hole; sorted by lane, then by offset. */
struct mpnic_wire_range {
	__u8 lane;
	__u8 reserved;
	__be16 offset;		/* from the lane's next expected number */
	__be16 count;
} __packed;

enum mpnic_probe_purpose {
	MPNIC_PROBE_SMALL,
	MPNIC_PROBE_FULL,
	MPNIC_PROBE_WITNESS,
	MPNIC_PROBE_REQUESTED,
	MPNIC_PROBE_HOLDER,
	MPNIC_PROBE_RIVAL,
};

/* A ping, which padding may follow, or its pong. A pong sets @view and
 * @arrival, and repeats the rest.
 */
struct mpnic_wire_probe {
	struct mpnic_wire_view view;
	__be32 arrival;
	__be32 stamp;
	__be32 nonce;
	__be16 source_port;
	__u8 plane;
	__u8 purpose;
	__u8 address_kind;
	__u8 reserved[3];
} __packed;

/* A whole knock or challenge, and the start of a hello or welcome. */
struct mpnic_wire_proof {
	__le64 cookie;		/* for the receiver to echo */
	__le64 echo;
} __packed;

/* Followed by addresses for each bit of @planes, the name and the info. */
struct mpnic_wire_hello {
	struct mpnic_wire_proof proof;
	__be32 session;		/* what the sender wants to be sent */
	__be32 features;	/* none is defined; unknown ones are ignored */
	__be32 planes;
	__be16 mtu;
	__u8 mac[ETH_ALEN];
	__u8 name_len;
	__u8 info_len;
	__u8 reserved[2];
} __packed;

/* An address that the port lacks is all zeroes. */
struct mpnic_wire_addresses {
	__u8 link_local[8];	/* what follows fe80::/64 */
	__be32 ipv4;
	__u8 ipv6[16];
} __packed;

#endif
