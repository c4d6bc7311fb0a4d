// SPDX-License-Identifier: GPL-2.0
/* Queue pairs, as their user sees them. */
#include <sys/mman.h>

#include "internal.h"

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	size_t sends = init->cap.max_send_wr * sizeof(struct send);
	size_t recvs = init->cap.max_recv_wr * sizeof(uint64_t);
	struct qp *qp;

	if (init->qp_type != IBV_QPT_RC || init->cap.max_inline_data) {
		errno = EINVAL;
		return NULL;
	}
	qp = object_new(pd->context, sizeof(*qp) + sends + recvs);
	if (!qp)
		return NULL;
	qp->ibv = (struct ibv_qp) {
		.context = pd->context,
		.qp_context = init->qp_context,
		.pd = pd,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.qp_num = ++fabric()->last_qpn,
		.qp_type = IBV_QPT_RC,
	};
	qp->init = *init;
	qp->sends = (struct send *)(qp + 1);
	qp->recvs = (uint64_t *)(qp->sends + init->cap.max_send_wr);
	fabric_lock();
	qp->in = wire_map(qp->ibv.qp_num, true);
	nic_add(qp);
	fabric_unlock();
	return &qp->ibv;
}

int ibv_destroy_qp(struct ibv_qp *ibv)
{
	struct qp *qp = (struct qp *)ibv;

	fabric_lock();
	LIST_REMOVE(qp, node);
	wire_unlink(ibv->qp_num);
	munmap(qp->in, sizeof(*qp->in));
	if (qp->out)
		munmap(qp->out, sizeof(*qp->out));
	fabric_unlock();
	return object_free(qp);
}

/* A queue pair goes forward a state at a time, or fails. It is never reset. */
int ibv_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct qp *qp = (struct qp *)ibv;
	bool valid;

	if (context_gone(ibv->context))
		return errno = EIO;
	fabric_lock();
	valid = attr->qp_state == IBV_QPS_ERR || attr->qp_state == ibv->state + 1;
	if (valid)
		ibv->state = attr->qp_state;
	if (valid && mask & IBV_QP_DEST_QPN) {
		qp->out = wire_map(attr->dest_qp_num, false);
		qp->loopback = attr->dest_qp_num == ibv->qp_num;
	}
	if (valid && mask & IBV_QP_TIMEOUT)
		qp->timeout_ns = (4096ULL << attr->timeout) * (attr->retry_cnt + 1);
	fabric_unlock();
	fabric_ring();
	return valid ? 0 : (errno = EINVAL);
}

int ibv_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init)
{
	*init = ((struct qp *)ibv)->init;
	*attr = (struct ibv_qp_attr) { .qp_state = ibv->state, .cap = init->cap };
	return 0;
}

static int post_send(struct qp *qp, const struct ibv_send_wr *wr)
{
	bool write = wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	bool flush = wr->opcode == IBV_WR_RDMA_READ && qp->loopback;

	if (qp->ibv.state < IBV_QPS_RTS || wr->num_sge > 1 || !(write || flush))
		return -EINVAL;
	if (qp->sends_posted - qp->sends_done == qp->init.cap.max_send_wr)
		return -ENOMEM;
	if (qp->sends_posted == qp->sends_done)
		qp->progress_ns = now_ns();
	qp->sends[qp->sends_posted++ % qp->init.cap.max_send_wr] = (struct send) {
		.wr = *wr,
		.sge = wr->num_sge ? *wr->sg_list : (struct ibv_sge) {},
	};
	return 0;
}

int qp_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	int err = 0;

	fabric_lock();
	for (; wr && !err; wr = wr->next) {
		err = post_send((struct qp *)ibv, wr);
		if (err)
			*bad = wr;
	}
	fabric_unlock();
	fabric_ring();
	return -err;
}

int qp_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct qp *qp = (struct qp *)ibv;

	fabric_lock();
	for (; wr && qp->recvs_posted - qp->recvs_done < qp->init.cap.max_recv_wr; wr = wr->next)
		qp->recvs[qp->recvs_posted++ % qp->init.cap.max_recv_wr] = wr->wr_id;
	fabric_unlock();
	*bad = wr;
	return wr ? ENOMEM : 0;
}
