// SPDX-License-Identifier: GPL-2.0
/* Making queue pairs, and posting to them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "transport.h"

/* As in mlx5, for one SGE. */
#define SEND_WQE_BYTES	64
#define RECV_WQE_BYTES	16
#define LEAK_NS		(500 * MSEC)
#define FLUSH_NS	(20 * USEC)

static size_t queue_bytes(const struct ibv_qp_cap *cap)
{
	return cap->max_send_wr * SEND_WQE_BYTES + cap->max_recv_wr * RECV_WQE_BYTES;
}

static void flush(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, flush);

	while (qp->sends_done != qp->sends_posted)
		complete_send(qp, IBV_WC_WR_FLUSH_ERR);
	while (qp->recvs_done != qp->recvs_posted)
		complete_recv(qp, IBV_WC_WR_FLUSH_ERR, 0, 0);
}

void qp_break(struct qp *qp)
{
	qp->state = IBV_QPS_ERR;
	transport_stop(qp);
	timer_reduce(&qp->flush, sim.now + random_below(FLUSH_NS));
}

void qp_reset(struct qp *qp)
{
	qp->state = IBV_QPS_RESET;
	transport_stop(qp);
	timer_stop(&qp->flush);
	cq_discard(qp->ibv.send_cq, qp);
	cq_discard(qp->ibv.recv_cq, qp);
	qp->sends_freed = qp->sends_posted;
	qp->sends_done = qp->sends_posted;
	qp->sending = qp->sends_posted;
	qp->recvs_freed = qp->recvs_posted;
	qp->recvs_done = qp->recvs_posted;
}

/* The lowest number is used again at once, so that old packets meet new queue pairs. */
static uint32_t take_number(struct nic *nic, struct qp *qp)
{
	unsigned int index = nic->qp_count == nic->qp_room ? nic->qp_room : 0;

	while (index < nic->qp_room && nic->qps[index])
		index++;
	if (index == nic->qp_room)
		nic->qps = must_grow(nic->qps, ++nic->qp_room, sizeof(struct qp *));
	nic->qps[index] = qp;
	nic->qp_count++;
	return FIRST_QPN + index;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct context *context = context_of(pd->context);
	const struct ibv_qp_cap *cap = &init->cap;
	struct nic *nic = context->nic;
	struct qp *qp;

	require(init->qp_type == IBV_QPT_RC && !init->srq && !cap->max_inline_data,
		"only plain RC queue pairs are simulated");
	require(init->send_cq->context == pd->context && init->recv_cq->context == pd->context,
		"a queue pair has another device's completion queue");
	require(cap->max_send_wr <= QUEUE_DEPTH_MAX && cap->max_recv_wr <= QUEUE_DEPTH_MAX &&
		cap->max_send_sge <= SGES_MAX, "a queue pair is too large");
	if (context_command(context))
		return NULL;
	errno = ENOMEM;
	if (nic->qp_count >= nic->max_qps || !context_pin(context, queue_bytes(cap)))
		return NULL;
	qp = context_alloc(context, sizeof(*qp));
	qp->ibv = (struct ibv_qp){
		.context = pd->context,
		.qp_context = init->qp_context,
		.pd = pd,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.qp_num = take_number(nic, qp),
		.qp_type = IBV_QPT_RC,
	};
	qp->nic = nic;
	snprintf(qp->name, sizeof(qp->name), "%s/qp%#x", nic->name, qp->ibv.qp_num);
	qp->attr.cap = *cap;
	qp->signal_all = init->sq_sig_all;
	qp->flush.fire = flush;
	qp->sends = must_grow(NULL, cap->max_send_wr + 1, sizeof(*qp->sends));
	qp->recvs = must_grow(NULL, cap->max_recv_wr + 1, sizeof(*qp->recvs));
	cq_attach(init->send_cq);
	cq_attach(init->recv_cq);
	pd_of(pd)->users++;
	nic->host->queue_bytes += queue_bytes(cap);
	trace("%s is created", qp->name);
	return &qp->ibv;
}

int ibv_destroy_qp(struct ibv_qp *ibv)
{
	struct context *context = context_of(ibv->context);
	int err = context_command(context);
	struct qp *qp = qp_of(ibv);
	struct nic *nic = qp->nic;

	/* Or destroying it would do the fence's job. */
	if (qp->leaks) {
		fiber_sleep(LEAK_NS);
		err = context_command(context);
	}
	trace("%s is destroyed", qp->name);
	if (!err) {
		nic->qps[ibv->qp_num - FIRST_QPN] = NULL;
		nic->qp_count--;
		nic->stopped += qp->state == IBV_QPS_RTS;
	}
	qp_reset(qp);
	memory_settle(qp);
	cq_detach(ibv->send_cq);
	cq_detach(ibv->recv_cq);
	pd_of(ibv->pd)->users--;
	context_unpin(context, queue_bytes(&qp->attr.cap));
	nic->host->queue_bytes -= queue_bytes(&qp->attr.cap);
	free(qp->sends);
	free(qp->recvs);
	context_free(context, qp);
	return err;
}

static void check_send(const struct qp *qp, const struct ibv_send_wr *wr)
{
	require(qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_ERR,
		"%s is given a send in state %d", qp->name, qp->state);
	require(qp->sends_posted - qp->sends_freed < qp->attr.cap.max_send_wr,
		"%s overruns its send queue", qp->name);
	require((unsigned int)wr->num_sge <= qp->attr.cap.max_send_sge, "a send has too many SGEs");
	require(!(wr->send_flags & ~IBV_SEND_SIGNALED), "a send has flags that are not simulated");
	if (wr->opcode == IBV_WR_RDMA_READ)
		require(qp->attr.max_rd_atomic, "%s may not read", qp->name);
	else
		require(wr->opcode == IBV_WR_RDMA_WRITE || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM,
			"opcode %d is not simulated", wr->opcode);
}

static void add_send(struct qp *qp, const struct ibv_send_wr *wr)
{
	struct wqe *wqe = qp_wqe(qp, qp->sends_posted++);

	*wqe = (struct wqe){
		.id = wr->wr_id,
		.opcode = wr->opcode,
		.signalled = qp->signal_all || wr->send_flags & IBV_SEND_SIGNALED,
		.remote = wr->wr.rdma.remote_addr,
		.rkey = wr->wr.rdma.rkey,
		.immediate = wr->imm_data,
		.psn = qp->posted_psn,
	};
	for (int i = 0; i < wr->num_sge; i++) {
		if (wr->sg_list[i].length)
			wqe->sges[wqe->sge_count++] = wr->sg_list[i];
		wqe->size += wr->sg_list[i].length;
	}
	wqe->packets = wqe->size ? (wqe->size - 1) / qp_mtu(qp) + 1 : 1;
	qp->posted_psn += wqe->packets;
	trace("%s posts opcode %d, %u bytes, immediate %#x", qp->name, wqe->opcode,
	      wqe->size, be32toh(wqe->immediate));
}

/* Posting only rings a doorbell, so it may succeed even when the NIC has gone. */
static void ring(struct qp *qp)
{
	if (context_is_lost(context_of(qp->ibv.context)))
		return;
	if (qp->state == IBV_QPS_ERR)
		qp_break(qp);
	else
		transport_kick(qp);
}

int qp_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	*bad = wr;
	if (queues_fail(ibv->context))
		return failure(EIO);
	for (; wr; wr = wr->next) {
		check_send(qp_of(ibv), wr);
		add_send(qp_of(ibv), wr);
	}
	ring(qp_of(ibv));
	return 0;
}

int qp_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct qp *qp = qp_of(ibv);

	require(qp->state != IBV_QPS_RESET, "%s is given a receive in RESET", qp->name);
	*bad = wr;
	if (queues_fail(ibv->context))
		return failure(EIO);
	for (; wr; wr = wr->next) {
		require(qp->recvs_posted - qp->recvs_freed < qp->attr.cap.max_recv_wr,
			"%s overruns its receive queue", qp->name);
		qp->recvs[qp->recvs_posted++ % qp->attr.cap.max_recv_wr] = wr->wr_id;
	}
	ring(qp);
	return 0;
}
