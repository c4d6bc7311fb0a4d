/* SPDX-License-Identifier: GPL-2.0 */
/* The TCP connection between the two ends. It does what NCCL's bootstrap does for a job. */
#ifndef MPNIC_RDMA_BENCH_MEETING_H
#define MPNIC_RDMA_BENCH_MEETING_H

#include <netdb.h>

#include "rdma-bench/options.h"

struct meeting {
	int fd;
	char peer[NI_MAXHOST];
	struct plan plan;
	uint32_t their_devices;
};

/* These end the program if they fail. */
void meeting_open(const struct options *options, uint32_t devices, struct meeting *meeting);
void meeting_put(const struct meeting *meeting, const void *data, size_t size);
void meeting_get(const struct meeting *meeting, void *data, size_t size);
/* Gives a number, and returns the other end's. */
uint32_t meeting_swap(const struct meeting *meeting, uint32_t ours);
void meeting_check(const struct meeting *meeting);

/* The other end's outcome, which is a failure if it tells none. */
enum outcome meeting_swap_outcome(const struct meeting *meeting, enum outcome ours);

#endif
