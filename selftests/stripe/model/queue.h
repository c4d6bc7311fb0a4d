/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues and RC queue pairs, each exactly as deep as was asked. */
#ifndef STRIPE_QUEUE_H
#define STRIPE_QUEUE_H

#include "device.h"

#define FIRST_QPN	0x100
#define PSN_MASK	0xffffff

struct cqe {
	struct ibv_wc wc;
	struct qp *qp;
	bool receive;
	uint32_t freed;		/* its queue's count, once it is polled */
};

struct cq {
	struct ibv_cq ibv;
	struct cqe *entries;
	unsigned int first, count, users;
};

struct wqe {
	uint64_t id, remote;
	enum ibv_wr_opcode opcode;
	bool signalled;
	uint32_t rkey, immediate, size;
	uint32_t psn, packets;
	unsigned int sge_count;
	struct ibv_sge sges[SGES_MAX];
};

struct qp {
	TAILQ_ENTRY(qp) link;	/* among the NIC's senders, if queued */
	struct ibv_qp ibv;
	struct nic *nic;
	char name[48];
	enum ibv_qp_state state;
	struct ibv_qp_attr attr;
	struct ibv_gid_entry source;
	uint16_t source_lid;
	bool signal_all, loopback;
	bool leaks;		/* stopped, on a fabric whose fences leak */
	struct timer flush;

	/* The requester. These counts run freed <= done <= sending <= posted. */
	struct wqe *sends;
	uint32_t sends_freed, sends_done, sending, sends_posted;
	uint32_t unacked_psn, next_psn, highest_psn, posted_psn;
	unsigned int retries;
	struct timer timeout;
	bool queued;

	/* The responder. */
	uint64_t *recvs;
	uint32_t recvs_freed, recvs_done, recvs_posted;
	uint32_t expected_psn;
	bool nak_sent;
};

static inline struct qp *qp_of(struct ibv_qp *ibv)
{
	return container_of(ibv, struct qp, ibv);
}

static inline struct wqe *qp_wqe(const struct qp *qp, uint32_t count)
{
	return &qp->sends[count % qp->attr.cap.max_send_wr];
}

static inline uint32_t qp_mtu(const struct qp *qp)
{
	return 128U << qp->attr.path_mtu;
}

int cq_poll(struct ibv_cq *ibv, int count, struct ibv_wc *wc);
void cq_attach(struct ibv_cq *ibv);
void cq_detach(struct ibv_cq *ibv);
/* Drops the completions that were not polled. */
void cq_discard(struct ibv_cq *ibv, const struct qp *qp);
/* Each completes the oldest request of its queue. */
void complete_send(struct qp *qp, enum ibv_wc_status status);
void complete_recv(struct qp *qp, enum ibv_wc_status status, uint32_t size, uint32_t immediate);

int qp_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int qp_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
/* Enters the error state. The flushed completions follow a little later. */
void qp_break(struct qp *qp);
/* Discards all requests and completions. */
void qp_reset(struct qp *qp);

#endif
