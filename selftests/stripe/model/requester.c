// SPDX-License-Identifier: GPL-2.0
/* The half of a queue pair that sends requests, and repeats them. */
#include "memory.h"
#include "transport.h"

static void give_up(struct qp *qp, enum ibv_wc_status status)
{
	trace("%s fails: %s", qp->name, ibv_wc_status_str(status));
	complete_send(qp, status);
	qp_break(qp);
}

static void retry(struct qp *qp)
{
	timer_stop(&qp->timeout);
	if (!qp->retries--) {
		give_up(qp, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	trace("%s sends again", qp->name);
	qp->sending = qp->sends_done;
	qp->next_psn = qp->unacked_psn;
	transport_kick(qp);
}

static void time_out(struct timer *timer)
{
	retry(container_of(timer, struct qp, timeout));
}

static void start_timer(struct qp *qp)
{
	qp->timeout.fire = time_out;
	if (qp->attr.timeout)
		timer_set(&qp->timeout, sim.now + (4096ULL << qp->attr.timeout));
}

static struct mr *local_mr(const struct qp *qp, const struct ibv_sge *sge, unsigned int access)
{
	struct mr *mr = NULL;

	require(mr_find(qp->ibv.pd, sge->lkey, sge->addr, sge->length, access, &mr) != KEY_WRONG,
		"%s has a wrong local key, or is out of its bounds", qp->name);
	return mr;
}

/* Memory is read as each packet leaves, so a repeat carries what the buffer holds by then. */
static bool gather(const struct qp *qp, const struct wqe *wqe, struct packet *packet)
{
	uint32_t skip = packet->offset, filled = 0;

	for (const struct ibv_sge *sge = wqe->sges; filled < packet->size; sge++) {
		uint32_t size = sge->length - skip;
		const struct mr *mr;

		if (skip >= sge->length) {
			skip -= sge->length;
			continue;
		}
		mr = local_mr(qp, sge, 0);
		if (!mr)
			return false;
		if (size > packet->size - filled)
			size = packet->size - filled;
		mr_read(mr, sge->addr + skip, packet->data + filled, size);
		packet->payload = mr->area;
		filled += size;
		skip = 0;
	}
	return true;
}

struct packet *requester_next(struct qp *qp)
{
	struct packet *packet = packet_new(qp, PACKET_REQUEST, qp->next_psn);
	const struct wqe *wqe = qp_wqe(qp, qp->sending);
	uint32_t sent = qp->next_psn - wqe->psn, left = wqe->packets - sent;

	packet->opcode = wqe->opcode;
	packet->remote = wqe->remote;
	packet->rkey = wqe->rkey;
	packet->immediate = wqe->immediate;
	packet->total = wqe->size;
	packet->offset = sent * packet->mtu;
	packet->count = left < fabric.burst ? left : fabric.burst;
	if (wqe->opcode == IBV_WR_RDMA_READ)
		require(wqe->packets == 1 && wqe->sge_count < 2, "long reads are not simulated");
	else if (packet->count == left)
		packet->size = wqe->size - packet->offset;
	else
		packet->size = packet->count * packet->mtu;
	if (!gather(qp, wqe, packet)) {
		packet_free(packet);
		while (qp->sends_done != qp->sending)
			complete_send(qp, IBV_WC_WR_FLUSH_ERR);
		give_up(qp, IBV_WC_LOC_PROT_ERR);
		return NULL;
	}
	qp->sending += packet->count == left;
	qp->next_psn += packet->count;
	if (psn_after(qp->next_psn, qp->highest_psn) > 0)
		qp->highest_psn = qp->next_psn;
	if (!qp->timeout.place)
		start_timer(qp);
	return packet;
}

/* A read is complete only with its data. */
static bool take_read(struct qp *qp, const struct wqe *wqe, const struct packet *packet)
{
	const struct mr *mr;

	if (packet->kind != PACKET_READ_DATA || psn_after(packet->psn, wqe->psn) != 1)
		return false;
	if (!wqe->size || qp->nic->faults.dying)
		return true;
	mr = local_mr(qp, wqe->sges, IBV_ACCESS_LOCAL_WRITE);
	if (mr)
		mr_write(mr, qp, wqe->sges->addr, wqe->sges->addr, packet->data, wqe->size);
	else
		give_up(qp, IBV_WC_LOC_PROT_ERR);
	return mr;
}

static void acknowledge(struct qp *qp, const struct packet *packet)
{
	uint32_t psn = qp->unacked_psn + psn_after(packet->psn, qp->unacked_psn);

	while (qp->sends_done != qp->sends_posted) {
		const struct wqe *wqe = qp_wqe(qp, qp->sends_done);

		if (psn_after(wqe->psn + wqe->packets, psn) > 0)
			break;
		if (wqe->opcode == IBV_WR_RDMA_READ && !take_read(qp, wqe, packet)) {
			psn = wqe->psn;
			break;
		}
		complete_send(qp, IBV_WC_SUCCESS);
	}
	if (psn == qp->unacked_psn || qp->state != IBV_QPS_RTS)
		return;
	qp->unacked_psn = psn;
	qp->retries = qp->attr.retry_cnt;
	if (psn_after(psn, qp->next_psn) > 0) {
		qp->next_psn = psn;
		qp->sending = qp->sends_done;
	}
	if (psn == qp->next_psn)
		timer_stop(&qp->timeout);
	else
		start_timer(qp);
}

void requester_receive(struct qp *qp, const struct packet *packet)
{
	if (qp->state != IBV_QPS_RTS || psn_after(packet->psn, qp->unacked_psn) < 0 ||
	    psn_after(packet->psn, qp->highest_psn) > 0)
		return;
	acknowledge(qp, packet);
	if (qp->state != IBV_QPS_RTS || qp->unacked_psn == qp->highest_psn)
		return;
	if (packet->kind == PACKET_NAK_SEQUENCE)
		retry(qp);
	else if (packet->kind == PACKET_NAK_ACCESS)
		give_up(qp, IBV_WC_REM_ACCESS_ERR);
}
