/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A lane is a connection's queue pair on one plane. Each epoch of it has a new pair, and ends
 * with a fence: both ends stop theirs and say how many items arrived, and only then is the rest
 * sent elsewhere. The connection's lock guards it all.
 */
#ifndef MPNIC_STRIPE_LANE_H
#define MPNIC_STRIPE_LANE_H

#include "stripe/pace.h"
#include "stripe/pool.h"
#include "stripe/qp.h"

#define LANE_LOG	64	/* divides 256, and holds the window */

enum lane_state {
	LANE_DOWN,
	LANE_MAKING,
	LANE_OFFERED,		/* waits for the peer's endpoint */
	LANE_JOINING,
	LANE_JOINED,		/* waits until the peer can receive */
	LANE_PROVING,
	LANE_UP,
	LANE_FENCING,		/* writes may still land */
	LANE_STOPPED,		/* waits for the peer's count */
};

/* Enough to post it again. */
struct item {
	uint32_t imm;
	uint32_t offset, length;
	uint32_t send;		/* a chunk's, by index */
};

struct flight {
	uint64_t at;
	uint32_t weight;
	uint32_t ahead;		/* its own and earlier bytes; 0 if it says nothing of the pace */
};

/* What starts afresh in each epoch. */
struct epoch {
	uint16_t number;
	uint8_t posted, completed;	/* writes */
	uint8_t signalled;		/* those up to the last that will have a completion */
	uint8_t sent, acked;		/* items */
	uint8_t received, told;
	uint8_t used_receives;
	bool ack_due;
	uint32_t to_tell;		/* lanes whose fence the peer is to hear of on this one */
	uint64_t silent_since;
	struct pace pace;

	struct wire_endpoint peer;
	enum wire_phase peer_phase;
	uint8_t peer_count;
	uint8_t proofs, late_proofs;
	uint64_t round_trip;		/* at least */
	uint64_t up_at;
	uint64_t drained_by;		/* once the pair is stopped */
	bool joined;
};

struct lane {
	struct stripe_conn *conn;
	struct rail *rail;
	unsigned int index;
	enum lane_state state;
	struct qp qp;
	struct epoch epoch;
	uint8_t old_count;
	struct wire_keys *keys;		/* by slot, if the peer's device was opened again */

	unsigned int nearness;		/* the ends at which the port is near */
	enum stripe_hint hint, peer_hint;
	const char *cause;		/* why it is out, or NULL */
	uint64_t hold, down_at, wait;
	uint64_t lost_at;		/* the end of the last epoch in which it was up */
	uint64_t bytes, counted_bytes;
	uint64_t counted_queue;		/* its part of the rail's */

	struct job job;
	bool stale;			/* the pair is to be destroyed */
	bool check;			/* the rail is to be checked */
	uint64_t checked_at;

	struct item log[LANE_LOG];
	struct flight flights[QP_SENDS];
};

static inline bool lane_busy(const struct lane *lane)
{
	return lane->epoch.signalled != lane->epoch.completed;
}

/* lane.c: the states. */
void lane_set(struct lane *lane, enum lane_state state);
/* Starts the next epoch: at the sender when it has a pair, at the receiver when it hears of it. */
void lane_begin(struct lane *lane);
/* Moves on, if what the lane waits for has come. */
void lane_advance(struct lane *lane);
void lane_proof_done(struct lane *lane, uint64_t took, uint64_t now);
void lane_fence(struct lane *lane, const char *cause);
/* No more can arrive. */
void lane_stopped(struct lane *lane);
void lane_peer_fenced(struct lane *lane, uint16_t epoch);
void lane_peer_stopped(struct lane *lane, uint16_t epoch, uint8_t count);

/* build.c: the slow verbs, on the pool. */
void lane_work(struct job *job);
void lane_schedule(struct lane *lane);
/* Has the rail and its loopback looked at, unless that was just done. */
void lane_check(struct lane *lane, uint64_t now);

#endif
