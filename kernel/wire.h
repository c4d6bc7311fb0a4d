/* SPDX-License-Identifier: GPL-2.0 */
/* The wire format. Documentation/dev/wire.md describes it. */
#ifndef MPNIC_WIRE_H
#define MPNIC_WIRE_H

#include <linux/if_ether.h>
#include <linux/types.h>

#include "../uapi/mpnic.h"

#define MPNIC_WIRE_VERSION	2

/* A channel's id is its traffic class times MPNIC_SHARES, plus its share of the flows. */
#define MPNIC_CLASSES		8
#define MPNIC_SHARES		64
#define MPNIC_CHANNEL_SHIFT	7
#define MPNIC_LANES		8
#define MPNIC_CELL_MAX_SEGS	64
/* Numbers that a lane may have outstanding; the 16 bits of @behind allow it. */
#define MPNIC_LANE_SPAN		32768
#define MPNIC_MAX_SPAN_ORDER	15
/* How far a number may lie from the expected one. Giving up makes gaps. */
#define MPNIC_NUMBER_WINDOW	0x1000000
/* A piece fits the least MTU that a port may have. */
#define MPNIC_PIECE_LEN		1280
/* With 32 echoes, these fill an ack to about that size. */
#define MPNIC_ACK_MAX_RANGES	160
#define MPNIC_INTAKE_UNIT	256
/* Addresses that a host announces: enough for 680 dual-stack pods. */
#define MPNIC_MAX_ANNOUNCED	2048
/* How often at least; a relay that restarts is then ready before ARP gives up. */
#define MPNIC_BEAT_NS		1000000000LL

/* Geneve version 0 with 7 words of options, one of them critical. */
#define MPNIC_GENEVE_FRAME	0x0740
#define MPNIC_GENEVE_CONTROL	0x07c0
/* From the range that RFC 8926 leaves for experiments. */
#define MPNIC_OPTION_CLASS	0xff6d
#define MPNIC_OPTION_WORDS	6

/* A stamp counts 256 ns on its writer's clock, and wraps. */
#define MPNIC_TICK_SHIFT	8
/* A receiver's waits are this unit times a power of two. */
#define MPNIC_WAIT_UNIT_NS	50000
#define MPNIC_WAIT_MAX_ORDER	8

/* The Geneve option's type. */
enum mpnic_type {
	/* These carry data in a session. */
	MPNIC_TYPE_CELL = 0x80,
	MPNIC_TYPE_PIECE,
	/* These belong to a session, and are authenticated. */
	MPNIC_TYPE_ACK,
	MPNIC_TYPE_POLL,
	MPNIC_TYPE_PING,
	MPNIC_TYPE_PONG,
	/* Filler in a session, which is only counted. */
	MPNIC_TYPE_LOAD,
	/* These need no session, and are authenticated. */
	MPNIC_TYPE_FLOOD = 0x90,
	MPNIC_TYPE_SOLICIT,
	MPNIC_TYPE_KNOCK,
	MPNIC_TYPE_CHALLENGE,
	MPNIC_TYPE_HELLO,
	MPNIC_TYPE_WELCOME,
	MPNIC_TYPE_RESET,
	MPNIC_TYPE_ANNOUNCE,
	MPNIC_TYPE_RECEIPT,
	MPNIC_TYPE_RELAYED,
	MPNIC_TYPE_END
};

#define MPNIC_FLAG_ACK_NOW	0x01	/* cell, piece */
#define MPNIC_FLAG_STALLED	0x02	/* cell, piece, poll: no ack reaches the sender */
#define MPNIC_FLAG_LATE		0x04	/* cell, piece, poll: this plane is a late one */
#define MPNIC_FLAG_SPRAYED	0x01	/* flood: no other plane has a copy */
#define MPNIC_FLAG_RELAY	0x02	/* flood: pass it on */
#define MPNIC_FLAG_REPEATED	0x04	/* flood: the same question has had no answer */
#define MPNIC_FLAG_REFLECT	0x01	/* load: send MPNIC_LOAD_GAIN times as much back */
#define MPNIC_FLAG_REFLECTED	0x02	/* load: this is such an answer, and gets none */

/* A solicit with this number asks no host to knock. It tells the link who is there. */
#define MPNIC_GREETING		32
/* Every packet leaves with this TTL, so one that still has it has met no router. */
#define MPNIC_TTL		64

/* In a piece, @tcp_seq is its offset in the frame and @mss the frame's length. */
struct mpnic_wire_cell {
	__be16 channel_segs;	/* channel << 7 | segments in the whole cell */
	__be32 id;		/* of the session */
	__be32 number;		/* of the first segment, in its lane */
	__be32 serial;		/* of that segment's transmission, on this plane */
	__be16 tcp_seq;		/* of that segment, if @mss is set; the low half */
	__be16 mss;		/* 0 unless the cell is TCP GSO */
	__be16 behind;		/* @number less the lane's lowest outstanding one */
	__u8 lane_span;		/* lane << 4 | log2 of the serials still in question */
	__u8 waits;		/* log2 of the wait for a hole << 4 | that for an ack */
} __packed;

struct mpnic_wire_control {
	__be16 channel_span;	/* channel << 7 | in a poll, the span as in a cell */
	__be32 id;
	__be32 stamp;
	__be32 serial;		/* of a poll; in a tally's pong, the load received */
	__le64 tag;
} __packed;

struct mpnic_wire_tagged {
	__u8 node[MPNIC_NODE_LEN];
	__be32 boot;
	/* Of a flood or an announcement; what a reset or a receipt quotes; a solicit's log2 of
	 * the sample.
	 */
	__be32 number;
	__le64 tag;
} __packed;

/* Follows the UDP header of every packet. */
struct mpnic_header {
	__be16 geneve;
	__be16 protocol;	/* ETH_P_TEB before a frame, else ETH_P_802_EX1 */
	__be32 vni;		/* fabric id << 8 */
	__be16 option_class;
	__u8 type;
	__u8 option_words;
	__u8 version_flags;	/* version << 4 | flags */
	__u8 plane;
	union {
		struct mpnic_wire_cell cell;
		struct mpnic_wire_control control;
		struct mpnic_wire_tagged tagged;
	};
} __packed;

/* A tag is the SipHash of this. The nonces are 0 outside a session. */
struct mpnic_wire_signed {
	__u8 header[sizeof(struct mpnic_header) - sizeof(__le64)];
	__le32 zero;
	__le64 digest;		/* the payload's own SipHash */
	__le64 sender;
	__le64 receiver;
};

/* Bitmaps of the sender's planes. */
struct mpnic_wire_view {
	__be32 version;		/* grows with each change */
	__be32 carrier;
	__be32 drained;
	__be32 held;
	__be32 failed;		/* isolated towards the receiver */
} __packed;

/* Followed by an echo, with its ranges, for each bit of @planes. */
struct mpnic_wire_ack {
	struct mpnic_wire_view view;
	__be32 planes;		/* as the ack's reader numbers them */
	__be32 credit;		/* bytes that it may have unacknowledged */
} __packed;

/* Serials that have arrived, from @top - @back on. */
struct mpnic_wire_range {
	__be16 back;
	__be16 count;
} __packed;

/* What has arrived of a channel on one plane. */
struct mpnic_wire_echo {
	__be32 top;		/* one past the highest serial */
	__be32 arrival;		/* the stamp of its arrival */
	__be32 intake;		/* running count of what all peers sent to that port */
	__be16 marked;		/* running count of segments with a CE mark */
	__u8 count;
	__u8 reserved;
	struct mpnic_wire_range ranges[];	/* lowest first */
} __packed;

enum mpnic_probe_purpose {
	MPNIC_PROBE_SMALL,
	MPNIC_PROBE_FULL,
	MPNIC_PROBE_REFERENCE,
	MPNIC_PROBE_REQUESTED,
	MPNIC_PROBE_SEARCH,
	MPNIC_PROBE_RACE,
	/* A train, and its last ping. Their pongs are as long as they are. */
	MPNIC_PROBE_TRAIN,
	MPNIC_PROBE_TRAIN_END,
	/* Follows a burst of load, and asks how much has arrived. */
	MPNIC_PROBE_TALLY,
};

/* A ping, which padding may follow, or its pong. A pong sets @view,
 * @arrival and @detour, and repeats the rest.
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
	__u8 serial;		/* of a requested ping; a tally's flow */
	__u8 far_plane;		/* the port whose address the ping went to */
	__u8 detour;		/* 1 in the copy of a pong that takes another plane */
} __packed;

/* A whole knock or challenge, and the start of a hello or welcome. */
struct mpnic_wire_proof {
	__le64 cookie;		/* for the receiver to echo */
	__le64 echo;
} __packed;

/* Followed by addresses for each bit of @planes, the name and the info. */
struct mpnic_wire_hello {
	struct mpnic_wire_proof proof;
	__le64 nonce;		/* the sender's half of the session; never 0 */
	__be32 features;	/* none is defined; unknown ones are ignored */
	__be32 planes;
	__be16 mtu;
	__u8 mac[ETH_ALEN];
	__u8 name_len;
	__u8 info_len;
	__be16 give_up_ms;	/* how long the sender keeps a frame */
} __packed;

/* The destination MAC of an accelerated packet's frame, and of a claim's. It is a group
 * address, so nothing learns it.
 */
#define MPNIC_DIVERTED_MAC	0x036d706e6963ULL

#define MPNIC_CLAIM_FLOODED	0x01	/* only the owner of @wanted answers */
#define MPNIC_CLAIM_ANSWER	0x02	/* @wanted is the asker, and nothing is asked */

/* The payload of a frame of type ETH_P_802_EX1 to that MAC. IPv4 is IPv4-mapped. */
struct mpnic_wire_claim {
	__u8 own[16];
	__u8 wanted[16];	/* all zeroes if nothing is asked */
	__u8 prefix_len;	/* of the network of @own, from 128; 0 disclaims it */
	__u8 flags;
} __packed;

/* An address that the port lacks is all zeroes. */
struct mpnic_wire_addresses {
	__u8 link_local[8];	/* what follows fe80::/64 */
	__be32 ipv4;
	__u8 ipv6[16];
} __packed;

#define MPNIC_MAX_ADDRESSES_LEN	(MPNIC_MAX_PLANES * sizeof(struct mpnic_wire_addresses))

/* Some keys of a host's addresses. A receipt has none, and its @first is the next wanted. */
struct mpnic_wire_announce {
	__be32 version;		/* differs for another set of keys */
	__be16 total;
	__be16 first;
	__be32 keys[];
} __packed;

/* A flood, and its sender. Followed by addresses for each bit of @planes, and the frame. */
struct mpnic_wire_relayed {
	__u8 node[MPNIC_NODE_LEN];
	__u8 reserved[2];
	__be32 boot;
	__be32 number;
	__be32 planes;
} __packed;

#endif
