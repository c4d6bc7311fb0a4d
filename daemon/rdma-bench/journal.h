/* SPDX-License-Identifier: GPL-2.0 */
/* What the plugin logs. NCCL's interface tells of planes and their bytes in no other way. */
#ifndef MPNIC_RDMA_BENCH_JOURNAL_H
#define MPNIC_RDMA_BENCH_JOURNAL_H

#include <stdbool.h>

#include "lib/rdma/nccl_abi.h"

#define PLANES_MAX	32

struct plane {
	char device[80];	/* empty if there is no such plane */
	bool standby;
	uint64_t bytes;
};

/* Warnings are always shown, on standard error. */
void journal_open(bool verbose);
nccl_logger journal_log;
/* A device's planes, with the bytes that connections closed since the last call have carried. */
void journal_take_planes(unsigned int device, struct plane planes[PLANES_MAX]);
/* How many came since the last call. */
unsigned int journal_take_warnings(void);

#endif
