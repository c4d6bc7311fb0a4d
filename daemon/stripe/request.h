/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the caller waits for. The connection's lock guards it all. */
#ifndef MPNIC_STRIPE_REQUEST_H
#define MPNIC_STRIPE_REQUEST_H

#include "stripe/base.h"
#include "stripe/wire.h"

#define SENDS_MAX	(STRIPE_RECVS_MAX * STRIPE_GROUP_MAX)
#define FLUSHES_MAX	64

enum request_kind {
	REQUEST_SEND,
	REQUEST_RECV,
	REQUEST_FLUSH,
};

struct stripe_request {
	struct stripe_conn *conn;
	enum request_kind kind;
	bool done;
};

/* Done when the peer's software has counted every chunk, so that none can be replayed. */
struct send {
	struct stripe_request request;
	struct send *next;		/* in the queue, or free */
	const char *data;
	struct stripe_region *region;	/* pinned until it is done; NULL if it is empty */
	const struct wire_credit *credit;
	uint64_t sequence;
	uint32_t size, issued;
	uint32_t chunks, unacked;
	uint8_t slot, buffer;
};

struct sender {
	struct send *first, *last;	/* with bytes that no lane has yet */
	struct send *free;
	unsigned int used;		/* the rest was never touched */
	uint64_t sequence;		/* of the receive that is matched next */
	bool starved;			/* the caller waits for its credit */
	struct grant {
		uint8_t slot;
		uint8_t unmatched;	/* a bit per buffer; 0 until the credit has come */
	} grants[STRIPE_RECVS_MAX];
	struct send sends[SENDS_MAX];
};

struct recv {
	struct stripe_request request;
	uint64_t sequence;
	uint8_t count;
	uint8_t unfinished;		/* a bit per buffer */
	struct buffer {
		struct stripe_region *region;	/* as for a send */
		uint32_t room, size;
		uint32_t chunks, arrived;
	} buffers[STRIPE_GROUP_MAX];
};

struct flush {
	struct stripe_request request;
	uint64_t round;
	const void *data;
	const struct stripe_region *region;
};

/* Flushes are served in rounds, one at a time. Masks have a bit per lane. */
struct flusher {
	uint32_t written;		/* since the last round began */
	uint64_t started, finished;	/* rounds */
	uint32_t unposted, posted, unflushed;
	bool elsewhere;			/* the round has turned to other NICs */
	uint64_t deadline;
	const void *data;
	const struct stripe_region *region;
	uint64_t tickets[STRIPE_PLANES_MAX];
	uint64_t taken;			/* a bit per flush */
	struct flush flushes[FLUSHES_MAX];
};

struct receiver {
	uint64_t sequence;
	uint32_t taken;			/* a bit per slot */
	struct lane *last_lane;		/* that brought a chunk */
	struct recv recvs[STRIPE_RECVS_MAX];
	struct flusher flusher;
};

#endif
