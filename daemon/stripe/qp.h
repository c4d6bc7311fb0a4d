/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An RC queue pair with its own completion queue. These calls may take a second. */
#ifndef MPNIC_STRIPE_QP_H
#define MPNIC_STRIPE_QP_H

#include "stripe/rail.h"
#include "stripe/wire.h"

#define QP_SENDS	64
#define QP_RECEIVES	128
#define QP_REPOST	16	/* receives that are posted in one call */

/* A failed completion has no opcode, so the request's id tells the queues apart. */
#define QP_RECEIVE	UINT64_MAX

struct qp {
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	struct wire_endpoint self;
	uint16_t gid_indexes[WIRE_GID_KINDS];
	bool needs_grh;		/* a virtual function may, within a subnet too */
};

struct qp_fault {
	const char *cause;
	int err;		/* not 0 if it is a limit of this host, and no dead plane */
};

/* Each gives no cause if it succeeds. The caller holds the rail until it has destroyed the pair. */
struct qp_fault qp_make(struct qp *qp, struct rail *rail, enum ibv_access_flags access);
struct qp_fault qp_join(const struct qp *qp, const struct rail *rail,
			const struct wire_endpoint *peer, int traffic_class);
int qp_stop(const struct qp *qp);
void qp_destroy(struct qp *qp);

/* Posts QP_REPOST receives. */
int qp_repost(const struct qp *qp);

#endif
