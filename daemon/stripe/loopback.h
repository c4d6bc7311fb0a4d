/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A rail's queue pair to itself. A READ through it cannot pass the NIC's earlier writes on PCIe,
 * so its completion shows that they have reached the GPU. All connections share it.
 */
#ifndef MPNIC_STRIPE_LOOPBACK_H
#define MPNIC_STRIPE_LOOPBACK_H

#include "stripe/qp.h"

struct loopback {
	pthread_mutex_t make_lock;	/* taken first, and held through slow verbs */
	pthread_mutex_t lock;		/* all below */
	struct qp qp;
	struct ibv_mr *mr;
	void *sink;
	bool works;
	/* Tickets count on from one queue pair to the next. Those up to "failed" are void. */
	uint64_t posted, completed, failed;
};

void loopback_init(struct loopback *loopback);
/* Makes it, unless it works. The caller holds the rail. */
struct qp_fault loopback_mend(struct loopback *loopback, struct rail *rail);
/* Breaks it if a new pair has another address, since it would then only time out. */
void loopback_compare(struct loopback *loopback, const struct qp *fresh);
void loopback_close(struct loopback *loopback);

/* Both give -EAGAIN to be called again, and -EIO if the loopback is broken. */
int loopback_read(struct loopback *loopback, const void *data, uint32_t key, uint64_t *ticket);
int loopback_test(struct loopback *loopback, uint64_t ticket);

#endif
