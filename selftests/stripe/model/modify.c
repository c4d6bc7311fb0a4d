// SPDX-License-Identifier: GPL-2.0
/* A queue pair's changes of state, with the attributes that Linux demands for each. */
#include <string.h>

#include "memory.h"
#include "transport.h"

/* How long Linux waits for a neighbour, when it resolves a RoCE address. */
#define RESOLVE_NS	SEC

static const struct transition {
	enum ibv_qp_state from;
	int needed, optional;
} transitions[] = {
	[IBV_QPS_INIT] = { IBV_QPS_RESET, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS },
	[IBV_QPS_RTR] = {
		IBV_QPS_INIT,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	},
	[IBV_QPS_RTS] = {
		IBV_QPS_RTR,
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
		IBV_QP_MAX_QP_RD_ATOMIC,
		IBV_QP_MIN_RNR_TIMER,
	},
	[IBV_QPS_ERR] = {},
};

static int resolve(struct qp *qp, const struct ibv_ah_attr *address)
{
	struct nic *nic = qp->nic, *peer;

	require(address->port_num == nic->port, "an address names port %u", address->port_num);
	require(address->is_global || fabric.infiniband, "a RoCE address has no GRH");
	require(address->is_global || !fabric.requires_grh, "the port needs a GRH");
	if (address->is_global && !gid_entry(nic, address->grh.sgid_index, &qp->source))
		return failure(ENODATA);
	qp->source_lid = nic_lid(nic);
	peer = nic_find(nic, address);
	qp->loopback = peer == nic;
	if (address->is_global)
		qp->loopback |= !memcmp(address->grh.dgid.raw, qp->source.gid.raw,
					sizeof(qp->source.gid.raw));
	if (fabric.infiniband || qp->loopback)
		return 0;
	if (peer && !nic->faults.no_neighbour &&
	    (!fabric.neighbours_expire || nic_reaches(nic, peer)))
		return 0;
	fiber_sleep(RESOLVE_NS);
	return failure(ETIMEDOUT);
}

static int ready_to_receive(struct qp *qp, const struct ibv_qp_attr *attr)
{
	bool good = attr->path_mtu >= IBV_MTU_256 && attr->path_mtu <= qp->nic->mtu &&
		    attr->dest_qp_num <= PSN_MASK && attr->ah_attr.sl < 16 &&
		    attr->max_dest_rd_atomic <= READS_MAX && attr->min_rnr_timer < 32;

	require(good || fabric.hostile, "%s has a wrong attribute for RTR", qp->name);
	if (!good)
		return failure(EINVAL);
	qp->attr.ah_attr = attr->ah_attr;
	qp->attr.path_mtu = attr->path_mtu;
	qp->attr.dest_qp_num = attr->dest_qp_num;
	qp->attr.max_dest_rd_atomic = attr->max_dest_rd_atomic;
	qp->expected_psn = attr->rq_psn;
	qp->nak_sent = false;
	return 0;
}

static void ready_to_send(struct qp *qp, const struct ibv_qp_attr *attr)
{
	require(attr->timeout < 32 && attr->retry_cnt < 8 && attr->rnr_retry < 8 &&
		attr->max_rd_atomic <= READS_MAX, "%s has a wrong attribute for RTS",
		qp->name);
	qp->attr.timeout = attr->timeout;
	qp->attr.retry_cnt = attr->retry_cnt;
	qp->attr.max_rd_atomic = attr->max_rd_atomic;
	qp->retries = attr->retry_cnt;
	qp->unacked_psn = attr->sq_psn;
	qp->next_psn = attr->sq_psn;
	qp->highest_psn = attr->sq_psn;
	qp->posted_psn = attr->sq_psn;
}

static int enter(struct qp *qp, const struct ibv_qp_attr *attr)
{
	switch (attr->qp_state) {
	case IBV_QPS_INIT:
		require(attr->port_num == qp->nic->port && attr->pkey_index == fabric.pkey_index,
			"%s has a wrong port or partition", qp->name);
		qp->attr.qp_access_flags = attr->qp_access_flags;
		return 0;
	case IBV_QPS_RTR:
		return ready_to_receive(qp, attr);
	case IBV_QPS_RTS:
		ready_to_send(qp, attr);
		return 0;
	case IBV_QPS_ERR:
		if (qp->state == IBV_QPS_RESET)
			return failure(EINVAL);
		qp->nic->stopped += qp->state == IBV_QPS_RTS;
		qp->leaks = fabric.fence_leaks;
		qp_break(qp);
		memory_settle(qp);
		return 0;
	default:
		qp_reset(qp);
		memory_settle(qp);
		return 0;
	}
}

int ibv_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct context *context = context_of(ibv->context);
	enum ibv_qp_state to = attr->qp_state;
	const struct transition *transition;
	struct qp *qp = qp_of(ibv);
	int err = 0;

	require(to <= IBV_QPS_RTS || to == IBV_QPS_ERR, "state %d is not simulated", to);
	transition = &transitions[to];
	require((mask & ~transition->optional) == (transition->needed | IBV_QP_STATE),
		"the mask %#x does not suit state %d", mask, to);
	require(!transition->needed || ibv->state == transition->from,
		"%s cannot go from state %d to %d", qp->name, ibv->state, to);
	if (to == IBV_QPS_RTR && !context_is_lost(context))
		err = resolve(qp, &attr->ah_attr);
	err = err ?: context_command(context);
	/* The NIC may have broken it meanwhile. */
	if (!err && transition->needed && qp->state != transition->from)
		err = EINVAL;
	err = err ?: enter(qp, attr);
	trace("%s goes to state %d, peer qp%#x: error %d", qp->name, to,
	      qp->attr.dest_qp_num, err);
	if (!err) {
		qp->state = to;
		ibv->state = to;
	}
	errno = err;
	return err;
}
