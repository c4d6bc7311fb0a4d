/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_RDMA_BENCH_OPTIONS_H
#define MPNIC_RDMA_BENCH_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* Exit codes, from the best. */
enum outcome {
	OUTCOME_PASS,
	OUTCOME_DEGRADED,
	OUTCOME_USAGE,
	OUTCOME_FAILED,
	OUTCOME_CORRUPT,
};

#define DEVICES_MAX	64
#define CONNECTIONS_MAX	32
#define EVERY_DEVICE	UINT32_MAX

/* The client chooses these for both ends. All are of one type, which the wire relies on. */
struct plan {
	uint32_t size;		/* of a message */
	uint32_t depth;		/* messages in flight per connection */
	uint32_t connections;	/* 0 for as many as the speed needs */
	uint32_t time_ms;	/* per device */
	uint32_t interval_ms;	/* or 0 */
	uint32_t device;
	uint32_t reverse;
	/* What a pass needs; 0 asks for nothing. */
	uint32_t min_mbps, min_share, max_gap_ms;
};

struct options {
	const char *host;	/* NULL for the server */
	const char *port, *bind;
	unsigned int abi;	/* 0 for the newest */
	bool json, verbose;
	struct plan plan;
};

/* Ends the program if they are wrong. */
void options_parse(int argc, char **argv, struct options *options);
/* Why a plan cannot be followed, or NULL. */
const char *plan_fault(const struct plan *plan);

#endif
