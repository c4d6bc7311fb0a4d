// SPDX-License-Identifier: GPL-2.0
/* The thread that does the work of a process's NICs. */
#include <err.h>
#include <pthread.h>
#include <sys/param.h>

#include "internal.h"

#define LATE_NS	100000000

static LIST_HEAD(, qp) qps;

static void complete_send(struct qp *qp, enum ibv_wc_status status)
{
	const struct ibv_send_wr *wr = &qp->sends[qp->sends_done++ % qp->init.cap.max_send_wr].wr;
	struct ibv_wc wc = { .wr_id = wr->wr_id, .status = status, .qp_num = qp->ibv.qp_num };

	if (status)
		qp->ibv.state = IBV_QPS_ERR;
	else
		wc.opcode = wr->opcode == IBV_WR_RDMA_READ ? IBV_WC_RDMA_READ : IBV_WC_RDMA_WRITE;
	if (status || qp->init.sq_sig_all || wr->send_flags & IBV_SEND_SIGNALED)
		cq_add(qp->ibv.send_cq, &wc);
}

static void complete_recv(struct qp *qp, struct ibv_wc wc)
{
	wc.wr_id = qp->recvs[qp->recvs_done++ % qp->init.cap.max_recv_wr];
	wc.qp_num = qp->ibv.qp_num;
	cq_add(qp->ibv.recv_cq, &wc);
}

static bool read_loopback(struct qp *qp, const struct send *send)
{
	const char *from = memory_find(qp->ibv.pd, send->wr.wr.rdma.rkey,
				       send->wr.wr.rdma.remote_addr, send->sge.length,
				       IBV_ACCESS_REMOTE_READ);
	char *to = memory_find(qp->ibv.pd, send->sge.lkey, send->sge.addr, send->sge.length,
			       IBV_ACCESS_LOCAL_WRITE);

	if (from && to)
		memmove(to, from, send->sge.length);
	return from && to;
}

static bool write_packet(struct qp *qp, struct send *send)
{
	struct packet *packet = &qp->out->packets[qp->out->sent % WIRE_PACKETS];
	uint32_t size = MIN(send->sge.length - send->offset, PACKET_SIZE);
	const char *from = "";

	if (size)
		from = memory_find(qp->ibv.pd, send->sge.lkey, send->sge.addr + send->offset,
				   size, 0);
	if (!from)
		return false;
	memcpy(packet->data, from, size);
	packet->sent_ns = now_ns();
	packet->address = send->wr.wr.rdma.remote_addr + send->offset;
	packet->plane = to_context(qp->ibv.context)->plane;
	packet->rkey = send->wr.wr.rdma.rkey;
	packet->size = size;
	packet->total = send->sge.length;
	packet->imm = send->wr.imm_data;
	send->offset += size;
	packet->has_imm = send->offset == packet->total &&
			  send->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	qp->out->sent++;
	return true;
}

/* Sends a packet, if it can. */
static bool transmit(struct qp *qp)
{
	struct send *send;
	bool read;

	if (qp->ibv.state != IBV_QPS_RTS || qp->sends_sent == qp->sends_posted || !qp->out ||
	    qp->out->sent - qp->out->delivered == WIRE_PACKETS)
		return false;
	send = &qp->sends[qp->sends_sent % qp->init.cap.max_send_wr];
	read = send->wr.opcode == IBV_WR_RDMA_READ;
	if (read ? !read_loopback(qp, send) : !write_packet(qp, send)) {
		if (qp->sends_done == qp->sends_sent)
			complete_send(qp, IBV_WC_LOC_PROT_ERR);
		return false;
	}
	send->end = qp->out->sent;
	qp->sends_sent += read || send->offset == send->sge.length;
	return true;
}

static bool has_crossed(unsigned int plane, const struct packet *packet)
{
	enum fabric_state state = fabric()->planes[plane].state;

	return state == FABRIC_HEALTHY ||
	       (state == FABRIC_LATE && now_ns() - packet->sent_ns >= LATE_NS);
}

/* Delivers a packet, if it can. */
static bool receive(struct qp *qp)
{
	const struct packet *packet = &qp->in->packets[qp->in->delivered % WIRE_PACKETS];
	unsigned int plane = to_context(qp->ibv.context)->plane;
	char *to;

	if (qp->ibv.state < IBV_QPS_RTR || qp->ibv.state == IBV_QPS_ERR ||
	    qp->in->delivered == qp->in->sent || !has_crossed(packet->plane, packet) ||
	    !has_crossed(plane, packet) || (packet->has_imm && qp->recvs_done == qp->recvs_posted))
		return false;
	if (packet->size) {
		to = memory_find(qp->ibv.pd, packet->rkey, packet->address, packet->size,
				 IBV_ACCESS_REMOTE_WRITE);
		if (!to) {
			qp->in->refused = true;
			qp->ibv.state = IBV_QPS_ERR;
			return false;
		}
		memory_write(to, packet->data, packet->size);
	}
	if (packet->has_imm) {
		fabric()->planes[plane].bytes += packet->total;
		complete_recv(qp, (struct ibv_wc) {
			.opcode = IBV_WC_RECV_RDMA_WITH_IMM,
			.wc_flags = IBV_WC_WITH_IMM,
			.imm_data = packet->imm,
			.byte_len = packet->total,
		});
	}
	qp->in->delivered++;
	return true;
}

static void complete(struct qp *qp)
{
	bool refused = qp->out && qp->out->refused;

	if (qp->out && qp->delivered != qp->out->delivered) {
		qp->delivered = qp->out->delivered;
		qp->progress_ns = now_ns();
	}
	while (qp->sends_done != qp->sends_posted) {
		const struct send *send = &qp->sends[qp->sends_done % qp->init.cap.max_send_wr];

		if (qp->ibv.state == IBV_QPS_ERR)
			complete_send(qp, IBV_WC_WR_FLUSH_ERR);
		else if (qp->sends_done != qp->sends_sent && qp->delivered >= send->end)
			complete_send(qp, IBV_WC_SUCCESS);
		else if (refused)
			complete_send(qp, IBV_WC_REM_ACCESS_ERR);
		else if (now_ns() - qp->progress_ns > qp->timeout_ns)
			complete_send(qp, IBV_WC_RETRY_EXC_ERR);
		else
			break;
	}
	while (qp->ibv.state == IBV_QPS_ERR && qp->recvs_done != qp->recvs_posted)
		complete_recv(qp, (struct ibv_wc) { .status = IBV_WC_WR_FLUSH_ERR });
}

static void *nic_run(void *arg)
{
	for (;;) {
		unsigned int doorbell = fabric()->doorbell;
		bool moved = false;
		struct qp *qp;

		fabric_lock();
		LIST_FOREACH(qp, &qps, node) {
			if (context_gone(qp->ibv.context))
				continue;
			for (int i = 0; i < WIRE_PACKETS && transmit(qp); i++)
				moved = true;
			for (int i = 0; i < WIRE_PACKETS && receive(qp); i++)
				moved = true;
			complete(qp);
		}
		fabric_unlock();
		if (moved)
			fabric_ring();
		else
			fabric_wait(doorbell);
	}
	return NULL;
}

void nic_start(void)
{
	static atomic_flag started;
	pthread_t thread;

	if (!atomic_flag_test_and_set(&started) && pthread_create(&thread, NULL, nic_run, NULL))
		errx(1, "cannot start the NIC's thread");
}

void nic_add(struct qp *qp)
{
	LIST_INSERT_HEAD(&qps, qp, node);
}
