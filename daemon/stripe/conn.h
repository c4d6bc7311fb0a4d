/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A connection carries messages one way, and credits the other. Masks have a bit per lane. */
#ifndef MPNIC_STRIPE_CONN_H
#define MPNIC_STRIPE_CONN_H

#include "stripe/engine.h"
#include "stripe/lane.h"
#include "stripe/link.h"
#include "stripe/request.h"
#include "stripe/watch.h"

/* With this many messages in flight, the CPU's work matters more than one message's delay. */
#define CONN_BUSY	3
/* About what polling eight lanes takes. */
#define CONN_POLL_GAP	250

/* Items that wait for a lane: those to replay, and credits. */
struct backlog {
	struct item *items;
	unsigned int size, first, count;
};

struct stripe_conn {
	struct party party;
	struct stripe *engine;
	struct stripe_group group;
	int traffic_class;
	/* The one that is not NULL gives the role. */
	struct sender *sender;
	struct receiver *receiver;

	/* The engine's lock guards these. */
	LIST_ENTRY(stripe_conn) lively_node, listener_node;
	struct link link;
	uint64_t lively_until;		/* or 0 */

	/* The service thread reads these without a lock. */
	_Atomic uint64_t polled_at;
	_Atomic uint32_t unpublished;	/* lanes whose state the peer has not been sent */
	atomic_int error;
	struct agenda_entry entry;

	pthread_mutex_t lock;		/* all below */
	char peer[PEER_NAME_MAX];
	struct lane *lanes;
	unsigned int lane_count;	/* 0 until the peer has answered */
	uint32_t credit_size;

	_Atomic uint64_t rails;		/* the lanes', less those that cannot reach its memory */
	uint8_t rail_indexes[STRIPE_PLANES_MAX];
	struct stripe_region *ring;

	struct ibv_cq *cqs[STRIPE_PLANES_MAX];	/* side by side, since each poll reads all */
	uint32_t polled, up, fencing;	/* by state */
	uint32_t usable;		/* the best of those that are up */
	uint32_t needed;		/* the same with the suspects, as the rails count it */
	uint32_t suspect;
	uint32_t wanted;		/* by the sender, which starts each epoch */
	uint32_t telling;		/* may have something to tell */
	uint32_t chunk;
	bool soft;
	struct backlog backlog;
	struct ibv_send_wr wr;		/* kept, since clearing it costs more than filling it */
	struct ibv_sge sge;

	struct watch watch;
	uint64_t tick_at;
	unsigned int pending;		/* sends or receives that are not done */
	bool progressed;		/* in this tick */
	bool faulted;			/* and has not progressed since */
	uint64_t probe_at, probe_gap;
	uint64_t stalled_since;
	uint64_t first_up_at;
	bool established;		/* the caller has it */
	bool parted;			/* the peer closed it in good order */
	int call_error;			/* the last, of set-up's TCP */
	char *why;			/* of the error, until it is logged */
};

static inline size_t credit_offset(const struct stripe_conn *conn, unsigned int slot,
				   unsigned int buffer)
{
	return WIRE_PROOF_SIZE + (slot * STRIPE_GROUP_MAX + buffer) * conn->credit_size;
}

static inline struct wire_credit *credit_at(const struct stripe_conn *conn, unsigned int slot,
					    unsigned int buffer)
{
	return (void *)((char *)conn->ring->what.data + credit_offset(conn, slot, buffer));
}

#define LANE_BARRED	"this standby cannot reach the GPU's memory"

static inline bool lane_is_barred(const struct lane *lane)
{
	return !(lane->conn->rails & BIT(lane->rail->index));
}

static inline void conn_wake_service(struct stripe_conn *conn)
{
	agenda_add(&conn->engine->agenda, &conn->entry);
}

/* conn.c: the caller holds the engine's lock for the first two, and no lock for the third. */
int conn_create(struct stripe *engine, const struct stripe_group *group, bool sends,
		struct stripe_conn **conn);
/* Lays out the lanes, for a greeting that has passed greeting_check(). */
int conn_pair(struct stripe_conn *conn, const struct wire_greeting *greeting);
void conn_destroy(struct stripe_conn *conn);

/* The caller holds the connection's lock for all below. */

__attribute__((format(printf, 3, 4)))
void conn_fail(struct stripe_conn *conn, int err, const char *format, ...);
void conn_breach(struct stripe_conn *conn, const char *what);
/* The error, once nothing more can be written. Logs its cause the first time. */
int conn_report(struct stripe_conn *conn);

/* poll.c: returns whether anything completed. */
bool conn_poll(struct stripe_conn *conn, uint64_t now);

/* NCCL makes several calls in a row on a busy connection, and one poll serves them all. */
static inline void conn_poll_if_due(struct stripe_conn *conn, uint64_t now)
{
	if (conn->pending < CONN_BUSY || now >= peek(&conn->polled_at) + CONN_POLL_GAP)
		conn_poll(conn, now);
}

/* tick.c */
void conn_tick(struct stripe_conn *conn, uint64_t now);
void conn_count_bytes(struct stripe_conn *conn);

/* choose.c */
void conn_need(struct stripe_conn *conn, uint32_t lanes);
void conn_choose_usable(struct stripe_conn *conn);
void conn_choose_wanted(struct stripe_conn *conn, uint32_t unsound);
/* The lane for a write, or NULL if it had better wait. */
struct lane *conn_choose_lane(struct stripe_conn *conn, uint32_t length);

/* post.c */
bool lane_has_room(const struct lane *lane);
void lane_post_item(struct lane *lane, const struct item *item, uint64_t now);
void lane_post_ack(struct lane *lane, uint64_t now);
/* An empty write, or a proof. */
void lane_post_probe(struct lane *lane, uint32_t length, uint64_t now);
/* False if the count cannot be true. */
bool lane_acked(struct lane *lane, uint8_t count);
void conn_defer(struct stripe_conn *conn, const struct item *item);
/* Posts all that waits, as far as there is room. */
void conn_push(struct stripe_conn *conn, uint64_t now);

/* send.c */
void send_push(struct stripe_conn *conn, uint64_t now);
void send_credit_arrived(struct stripe_conn *conn, const struct wire_imm *imm);
void send_chunk_acked(struct stripe_conn *conn, const struct item *item);
void send_release(struct send *send, int *size);

/* recv.c */
void recv_chunk_arrived(struct lane *lane, const struct wire_imm *imm, uint32_t length);
void recv_release(struct recv *recv, int *sizes);

/* flush.c: frees one that is done. */
bool flush_test(struct flush *flush, uint64_t now);

/* record.c */
#define LANE_RECORDS_MAX (1 + STRIPE_RECVS_MAX)
unsigned int record_lane(const struct lane *lane, struct wire_record records[LANE_RECORDS_MAX]);
struct wire_record record_bye(const struct stripe_conn *conn);
void record_apply(struct stripe_conn *conn, const struct wire_record *record);

#endif
