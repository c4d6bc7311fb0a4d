/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What two engines say to each other. Documentation/dev/stripe.md has the protocol. */
#ifndef MPNIC_STRIPE_WIRE_H
#define MPNIC_STRIPE_WIRE_H

#include <endian.h>
#include <linux/types.h>

#include "stripe/stripe.h"

#define WIRE_MAGIC	0x6d706e73	/* "mpns" */
#define WIRE_VERSION	1

/* A listener or a connection, and the secret that a caller must show to reach it. */
struct wire_name {
	__be32 id;
	__u8 secret[16];
};

struct wire_address {
	__u8 version;		/* 4 or 6 */
	__u8 unused;
	__be16 port;
	__u8 ip[16];
};

/* Every version keeps this layout, so that any two can tell each other that they differ. */
struct wire_handle {
	__be32 magic;
	struct wire_name listener;
	struct wire_address address;
	struct wire_name attempt;	/* the caller's place, which only it writes */
} __attribute__((packed));

enum wire_greeting_kind {
	WIRE_CALL = 1,		/* to a listener, or from one end of a connection to the other */
	WIRE_WELCOME,
	WIRE_UNKNOWN,		/* all else is zero */
	WIRE_REFUSED,		/* another version, or no shared plane */
};

/* Starts each TCP stream, both ways. Every version keeps its size, and all up to "caller". */
struct wire_greeting {
	__be32 magic;
	__be16 version;
	__u8 kind;
	__u8 unused;
	struct wire_name callee;
	struct wire_name caller;	/* in an answer, who answers */
	struct wire_address address;
	__be32 planes, near;
	__be32 traffic_class;		/* all ones for none */
	char host[STRIPE_NAME_MAX];
	__u8 spare[48];
};

/* From the most routable down. The ends use the first kind that both have. */
enum wire_gid_kind {
	WIRE_GID_IPV4,
	WIRE_GID_IPV6,
	WIRE_GID_LOCAL,		/* link-local RoCE v2, RoCE v1, or InfiniBand */
	WIRE_GID_KINDS
};

struct wire_endpoint {
	__be64 ring;
	__be32 ring_key;
	__be32 qpn, psn;
	__be16 lid;		/* 0 on Ethernet */
	__u8 mtu;		/* enum ibv_mtu */
	__u8 gid_kinds;		/* a bit for each that is present */
	__u8 gids[WIRE_GID_KINDS][16];
};

enum wire_phase {
	WIRE_PREPARING,
	WIRE_OFFERED,		/* the endpoint is valid */
	WIRE_READY,		/* and can receive */
	WIRE_FENCING,
	WIRE_STOPPED,		/* the count is final */
};

enum wire_record_kind {
	WIRE_LANE = 1,
	WIRE_KEYS,
	WIRE_BYE,
};

/* What follows the greeting. Each states a whole fact, so it may be repeated on a new stream. */
struct wire_record {
	__u8 kind;
	__u8 lane;
	__be16 epoch;
	__u8 unused[4];
	union {
		struct wire_lane {
			__u8 phase, hint;
			__u8 count, old_count;	/* items received in this epoch and the last */
			__u8 unused[4];
			struct wire_endpoint endpoint;
		} state;
		/* Replace those of a credit that was made before the device was opened again. */
		struct wire_keys {
			__be64 sequence;
			__be32 keys[STRIPE_GROUP_MAX];
			__u8 slot;
		} keys;
		struct wire_bye {
			__be16 epochs[STRIPE_PLANES_MAX];
			__u8 counts[STRIPE_PLANES_MAX];
			__u8 failed;
		} bye;
		__u8 bytes[120];
	};
};

_Static_assert(sizeof(struct wire_handle) <= STRIPE_HANDLE_SIZE, "the handle is too long");
_Static_assert(sizeof(struct wire_greeting) == 192, "the greeting's size is fixed");
_Static_assert(sizeof(struct wire_record) == 128, "a record has grown");

/* Each end's ring is room for proofs, then a slot of STRIPE_GROUP_MAX credits per receive. */
#define WIRE_PROOF_SIZE	4096	/* the largest MTU */

struct wire_credit {
	__be64 address;
	__be32 size, tag;
	__be32 keys[];		/* one per lane, padded to 8 bytes */
};

/*
 * Immediate data: the kind in the top 3 bits, then three fields. All but an ack are items,
 * which each lane counts, modulo 256.
 *
 *		5 bits	3 bits		21 bits
 *   CHUNK	slot	buffer		the message's chunks if this is its last, else 0
 *   CREDIT	slot	buffers - 1	the receive's sequence number
 *   FENCE	lane	0		epoch << 5
 *   COUNT	lane	count >> 5	epoch << 5 | count & 31
 *   ACK	0	0		count
 */
enum wire_imm_kind {
	WIRE_CHUNK,
	WIRE_CREDIT,
	WIRE_FENCE,
	WIRE_COUNT,
	WIRE_ACK,
};

#define WIRE_IMM_LOW	0x1fffff
/* Items in flight on a lane. With as many acks and a batch to repost, they fill 128 receives. */
#define WIRE_WINDOW	56

struct wire_imm {
	enum wire_imm_kind kind;
	uint32_t high, middle, low;
};

static inline uint32_t wire_imm_pack(enum wire_imm_kind kind, uint32_t high, uint32_t middle,
				     uint32_t low)
{
	return (uint32_t)kind << 29 | high << 24 | middle << 21 | (low & WIRE_IMM_LOW);
}

static inline struct wire_imm wire_imm_unpack(uint32_t imm)
{
	return (struct wire_imm){ imm >> 29, imm >> 24 & 31, imm >> 21 & 7, imm & WIRE_IMM_LOW };
}

#endif
