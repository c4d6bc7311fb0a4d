// SPDX-License-Identifier: GPL-2.0
/* The half of a queue pair that carries out the peer's requests. */
#include "memory.h"
#include "transport.h"

static void answer(const struct qp *qp, enum packet_kind kind)
{
	if (qp->state != IBV_QPS_ERR)
		wire_answer(packet_new(qp, kind, qp->expected_psn));
}

/* Only a key that was once good may be refused. Anything else is the engine's mistake. */
static bool admit(struct qp *qp, const struct packet *packet, struct mr **mr)
{
	bool read = packet->opcode == IBV_WR_RDMA_READ;
	unsigned int access = read ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
	enum key_check check = KEY_GOOD;
	const char *wrong = NULL;

	if (packet->total)
		check = mr_find(qp->ibv.pd, packet->rkey, packet->remote, packet->total, access,
				mr);
	if (check == KEY_WRONG)
		wrong = "a wrong remote key, or an access out of bounds";
	else if (!(qp->attr.qp_access_flags & access) || (read && !qp->attr.max_dest_rd_atomic))
		wrong = "an access that it does not allow";
	else if (packet->mtu != qp_mtu(qp))
		wrong = "another path MTU than its own";
	require(!wrong || fabric.hostile, "%s meets %s", qp->name, wrong);
	if (!wrong && check == KEY_GOOD)
		return true;
	trace("%s refuses a request", qp->name);
	answer(qp, PACKET_NAK_ACCESS);
	qp_break(qp);
	return false;
}

static void serve_read(struct qp *qp, const struct packet *packet)
{
	struct packet *reply;
	struct mr *mr = NULL;

	if (!admit(qp, packet, &mr))
		return;
	if (!psn_after(packet->psn, qp->expected_psn))
		qp->expected_psn++;
	reply = packet_new(qp, PACKET_READ_DATA, packet->psn + 1);
	reply->size = packet->total;
	if (mr && !qp->nic->faults.dying) {
		mr_flush(mr);
		mr_read(mr, packet->remote, reply->data, reply->size);
	}
	wire_answer(reply);
}

static void serve_write(struct qp *qp, const struct packet *packet)
{
	bool completes = packet->opcode == IBV_WR_RDMA_WRITE_WITH_IMM && !qp->leaks &&
			 packet->offset + packet->size == packet->total;
	struct mr *mr = NULL;

	if (completes && qp->recvs_done == qp->recvs_posted) {
		require(fabric.hostile || qp->nic->faults.dying,
			"%s has no receive posted (RNR)", qp->name);
		return;
	}
	if (!admit(qp, packet, &mr))
		return;
	if (mr && !qp->nic->faults.dying)
		mr_write(mr, qp, packet->remote, packet->remote + packet->offset, packet->data,
			 packet->size);
	qp->expected_psn += packet->count;
	qp->nak_sent = false;
	if (completes) {
		trace("%s receives %u bytes, immediate %#x", qp->name, packet->total,
		      be32toh(packet->immediate));
		complete_recv(qp, IBV_WC_SUCCESS, packet->total, packet->immediate);
	}
	answer(qp, PACKET_ACK);
}

void responder_receive(struct qp *qp, const struct packet *packet)
{
	int32_t ahead = psn_after(packet->psn, qp->expected_psn);

	if (qp->state != IBV_QPS_RTR && qp->state != IBV_QPS_RTS && !qp->leaks)
		return;
	if (ahead > 0) {
		if (!qp->nak_sent)
			answer(qp, PACKET_NAK_SEQUENCE);
		qp->nak_sent = true;
	} else if (packet->opcode == IBV_WR_RDMA_READ && (!ahead || qp->loopback)) {
		serve_read(qp, packet);
	} else if (ahead < 0) {
		answer(qp, PACKET_ACK);
	} else {
		serve_write(qp, packet);
	}
}
