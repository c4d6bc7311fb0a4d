/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_THREADS_JOB_H
#define MPNIC_THREADS_JOB_H

#include <stdatomic.h>
#include <stdbool.h>

#include "../verbs/fabric.h"
#include "rdma-bench/net.h"

#define RANKS		2
#define STEPS		8		/* receives in flight, as in NCCL */
#define STEP_SIZE	(256 << 10)
#define BUFFER_SIZE	(STEPS * STEP_SIZE)

/* Each rank has these communicators at once. */
enum comm_kind {
	COMM_PLAIN,	/* with the other rank, in host memory */
	COMM_ABORTED,	/* the same in a dma-buf; rank 0 gives up in its last round */
	COMM_LOOPBACK,	/* with itself, in what passes for GPU memory */
	COMM_KINDS
};

/* What processes share. */
struct job {
	atomic_bool stop;	/* read relaxed, so that it orders no threads */
	struct job_end {
		atomic_bool listening;
		char handle[NCCL_HANDLE_SIZE];
		atomic_uint rounds, last_round;
	} ends[COMM_KINDS][RANKS];
};

/* A connection, with its buffer. */
struct channel {
	void *conn, *region;
	char *buffer;
};

struct comm {
	struct net net;
	struct job *job;
	enum comm_kind kind;
	unsigned int rank, peer;
	struct channel send, recv;
	atomic_bool finished;
};

/* Both end the process if anything is wrong. */
void rank_run(struct job *job, unsigned int rank, unsigned int abi);
void *progress_run(void *comm);

#endif
