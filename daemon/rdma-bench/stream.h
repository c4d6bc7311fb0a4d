/* SPDX-License-Identifier: GPL-2.0 */
/* One end of one connection: its messages, and the checks of what arrives. */
#ifndef MPNIC_RDMA_BENCH_STREAM_H
#define MPNIC_RDMA_BENCH_STREAM_H

#include <stdatomic.h>

#include "rdma-bench/net.h"
#include "rdma-bench/options.h"

/* What the streams of a run share. */
struct course {
	const struct net *net;
	const struct plan *plan;
	bool sending;
	uint8_t *pattern;	/* each message is a part of it */
	uint64_t start_ns;
	/* Bytes that completed in each of the plan's whole intervals. */
	_Atomic uint64_t *intervals;
	size_t interval_count;
};

struct tally {
	uint64_t messages;
	uint64_t wrong;		/* messages of another size or content */
	uint64_t late;		/* buffers that changed after their message completed */
	uint64_t last_ns, gap_ns, checking_ns;
	bool failed;
};

struct stream {
	const struct course *course;
	void *conn, *region;
	uint8_t *buffers;
	struct tally tally;
};

uint64_t now_ns(void);

/* These two end the program if they fail. */
void course_open(struct course *course, const struct net *net, const struct plan *plan,
		 bool sending);
void stream_open(struct stream *stream, const struct course *course, void *conn);
/* For a thread: runs to the end, and closes the connection. */
void *stream_run(void *stream);
/* Makes the last check for late writes. */
void stream_close(struct stream *stream);
void course_close(struct course *course);

#endif
