/* SPDX-License-Identifier: GPL-2.0 */
/* One connection, used as NCCL uses it by a thread at each end. Every byte is checked. */
#ifndef STRIPE_FLOW_H
#define STRIPE_FLOW_H

#include "model/memory.h"
#include "node.h"

/* More than lie between the slower end's oldest and the faster end's newest. */
#define BATCHES_KEPT	(4 * STRIPE_RECVS_MAX)
#define FLOW_MESSAGE_MAX	MIB

enum side {
	SENDER,
	RECEIVER,
};

struct message {
	uint32_t room, size;
	int tag;
	unsigned int misalignment;
	const uint8_t *content;
};

/* The messages of one grouped receive. */
struct batch {
	unsigned int count;
	struct message messages[STRIPE_GROUP_MAX];
	uint8_t send_order[STRIPE_GROUP_MAX];
};

/* A batch, while one end has it in its buffer. */
struct slot {
	const struct batch *batch;
	uint64_t begin;
	size_t offsets[STRIPE_GROUP_MAX];
	struct stripe_request *requests[STRIPE_GROUP_MAX], *flush;
	unsigned int posted, completed;
};

struct end {
	struct flow *flow;
	struct node *node;
	char name[32];
	struct area area;
	struct fiber *fiber;
	struct stripe_conn *conn;
	struct stripe_region *region;
	struct slot slots[STRIPE_RECVS_MAX];
	uint64_t placed, posted, done;	/* batches */
	uint64_t buffer_used;
	uint64_t bytes, done_at, longest_gap;

	uint64_t stalls_until;		/* the thread makes no call before then */
	bool quits;			/* it closes with requests under way */
	bool connected, closed;
	int error;
	uint64_t connected_at, failed_at;
};

struct flow {
	struct end ends[2];
	/* These may be changed before the threads first run. */
	unsigned int depth;
	uint64_t nap_min_ns, nap_max_ns;	/* between calls that find nothing */
	bool erratic;				/* the threads vary the order of their calls */
	/* And these at any time. A size of 0 mixes sizes, groups and tags. */
	uint32_t size, mixed_max;

	uint8_t handle[STRIPE_HANDLE_SIZE];
	bool listening, ending;
	uint64_t offered, planned;
	struct batch batches[BATCHES_KEPT];
	struct waiters idlers, watchers;
};

struct flow *flow_start(struct node *from, struct node *to, enum area_kind kind);
/* Lets it move so many more batches. */
void flow_offer(struct flow *flow, uint64_t count);
/* Returns whether both ends are connected, and have finished what was offered. */
bool flow_wait(struct flow *flow, uint64_t timeout_ns);
/* Fails the run unless they do. */
void flow_drain(struct flow *flow, uint64_t timeout_ns);
/* Each end closes as soon as it has finished. */
void flow_end(struct flow *flow);
void flow_quit(struct flow *flow, enum side side);
/* Fails the run unless that end closes in time. Returns its error. */
int flow_wait_closed(struct flow *flow, enum side side, uint64_t timeout_ns);
/* Makes both ends quit first. */
void flow_free(struct flow *flow);

/* Between flow.c and traffic.c. A step returns whether it did anything, or an error. */
int sender_step(struct end *end);
int receiver_step(struct end *end);
void receiver_written(struct area *area, size_t start, size_t offset, const uint8_t *data,
		      size_t size);

#endif
