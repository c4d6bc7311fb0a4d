// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "queue.h"

/* As in mlx5. */
#define CQE_BYTES	64

static struct cq *cq_of(struct ibv_cq *ibv)
{
	return container_of(ibv, struct cq, ibv);
}

static struct cqe *cq_entry(const struct cq *cq, unsigned int index)
{
	return &cq->entries[(cq->first + index) % cq->ibv.cqe];
}

struct ibv_cq *ibv_create_cq(struct ibv_context *ibv, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	struct context *context = context_of(ibv);
	struct cq *cq;

	require(cqe > 0 && !channel && !comp_vector, "ibv_create_cq() has a wrong argument");
	if (context_command(context) || !context_pin(context, cqe * CQE_BYTES))
		return NULL;
	cq = context_alloc(context, sizeof(*cq));
	cq->ibv = (struct ibv_cq){ .context = ibv, .cq_context = cq_context, .cqe = cqe };
	cq->entries = must_grow(NULL, cqe, sizeof(*cq->entries));
	context->nic->host->queue_bytes += cqe * CQE_BYTES;
	return &cq->ibv;
}

int ibv_destroy_cq(struct ibv_cq *ibv)
{
	struct context *context = context_of(ibv->context);
	int err = context_command(context);
	struct cq *cq = cq_of(ibv);

	require(!cq->users, "a completion queue is destroyed while in use");
	context_unpin(context, ibv->cqe * CQE_BYTES);
	context->nic->host->queue_bytes -= ibv->cqe * CQE_BYTES;
	free(cq->entries);
	context_free(context, cq);
	return err;
}

void cq_attach(struct ibv_cq *ibv)
{
	cq_of(ibv)->users++;
}

void cq_detach(struct ibv_cq *ibv)
{
	cq_of(ibv)->users--;
}

void cq_discard(struct ibv_cq *ibv, const struct qp *qp)
{
	struct cq *cq = cq_of(ibv);
	unsigned int kept = 0;

	for (unsigned int i = 0; i < cq->count; i++)
		if (cq_entry(cq, i)->qp != qp)
			*cq_entry(cq, kept++) = *cq_entry(cq, i);
	cq->count = kept;
}

int cq_poll(struct ibv_cq *ibv, int count, struct ibv_wc *wc)
{
	struct cq *cq = cq_of(ibv);
	int polled = 0;

	if (queues_fail(ibv->context) && one_in(4))
		return -EIO;
	for (; polled < count && cq->count; cq->count--) {
		const struct cqe *cqe = cq_entry(cq, 0);

		*(cqe->receive ? &cqe->qp->recvs_freed : &cqe->qp->sends_freed) = cqe->freed;
		wc[polled++] = cqe->wc;
		cq->first = (cq->first + 1) % ibv->cqe;
	}
	/* So that a queue that is kept short touches few pages. */
	if (!cq->count)
		cq->first = 0;
	return polled;
}

/* The fields that verbs leave undefined hold rubbish. */
static struct ibv_wc *cq_add(struct qp *qp, bool receive, uint64_t id, enum ibv_wc_status status)
{
	struct cq *cq = cq_of(receive ? qp->ibv.recv_cq : qp->ibv.send_cq);
	struct cqe *cqe;

	require((int)cq->count < cq->ibv.cqe, "%s overruns its completion queue",
		qp->name);
	cqe = cq_entry(cq, cq->count++);
	memset(&cqe->wc, one_in(2) ? 0xa5 : 0, sizeof(cqe->wc));
	cqe->wc.wr_id = id;
	cqe->wc.status = status;
	cqe->wc.qp_num = qp->ibv.qp_num;
	cqe->qp = qp;
	cqe->receive = receive;
	cqe->freed = receive ? qp->recvs_done : qp->sends_done;
	fiber_wake_all(&qp->nic->host->pollers, fabric.poll_ns);
	return &cqe->wc;
}

void complete_send(struct qp *qp, enum ibv_wc_status status)
{
	const struct wqe *wqe = qp_wqe(qp, qp->sends_done++);
	struct ibv_wc *wc;

	if (qp->nic->faults.dying || (!status && !wqe->signalled))
		return;
	wc = cq_add(qp, false, wqe->id, status);
	if (!status)
		wc->opcode = wqe->opcode == IBV_WR_RDMA_READ ? IBV_WC_RDMA_READ : IBV_WC_RDMA_WRITE;
}

void complete_recv(struct qp *qp, enum ibv_wc_status status, uint32_t size, uint32_t immediate)
{
	uint64_t id = qp->recvs[qp->recvs_done++ % qp->attr.cap.max_recv_wr];
	struct ibv_wc *wc;

	if (qp->nic->faults.dying)
		return;
	wc = cq_add(qp, true, id, status);
	if (status)
		return;
	wc->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	wc->wc_flags = IBV_WC_WITH_IMM;
	wc->byte_len = size;
	wc->imm_data = immediate;
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_LOC_PROT_ERR:
		return "local protection error";
	case IBV_WC_WR_FLUSH_ERR:
		return "Work Request Flushed Error";
	case IBV_WC_REM_ACCESS_ERR:
		return "remote access error";
	case IBV_WC_RETRY_EXC_ERR:
		return "transport retry counter exceeded";
	default:
		return "unknown";
	}
}
