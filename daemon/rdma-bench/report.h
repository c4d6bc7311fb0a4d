/* SPDX-License-Identifier: GPL-2.0 */
/* Judges a device's run, and prints it. */
#ifndef MPNIC_RDMA_BENCH_REPORT_H
#define MPNIC_RDMA_BENCH_REPORT_H

#include "rdma-bench/journal.h"
#include "rdma-bench/meeting.h"
#include "rdma-bench/stream.h"

#define FINDINGS_MAX	(PLANES_MAX + 8)
#define FINDING_SIZE	200

struct result {
	unsigned int device, connections, warnings;
	const char *name;
	const struct course *course;
	struct tally total;
	struct plane planes[PLANES_MAX];
	enum outcome outcome;
	unsigned int finding_count;
	char findings[FINDINGS_MAX][FINDING_SIZE];
};

/* Sets the outcome and the findings. */
void result_judge(struct result *result);
void result_add_peer(struct result *result, const char *peer, enum outcome theirs);

void report_open(bool json, const struct net *net, const struct meeting *meeting, bool sending);
void report_result(const struct result *result);
void report_close(enum outcome outcome);

#endif
