/* SPDX-License-Identifier: GPL-2.0 */
/* The reliable connection: sequence numbers, acknowledgements, go-back-N, and the wire. */
#ifndef STRIPE_TRANSPORT_H
#define STRIPE_TRANSPORT_H

#include "queue.h"

#define BURST_MAX	8

enum packet_kind {
	PACKET_REQUEST,
	PACKET_ACK,		/* psn is the next that is expected */
	PACKET_READ_DATA,
	PACKET_NAK_SEQUENCE,
	PACKET_NAK_ACCESS,
};

/* Up to fabric.burst packets of one request, which share a fate. */
struct packet {
	STAILQ_ENTRY(packet) link;
	struct timer arrival;
	struct packet *next_made;
	struct nic *from, *to;
	enum packet_kind kind;
	enum ibv_wr_opcode opcode;
	uint32_t qpn, psn, count, mtu;
	uint64_t remote;
	uint32_t rkey, immediate;
	uint32_t total, offset, size;
	bool payload;		/* it is from the application's buffer */
	uint8_t data[BURST_MAX * 4096];
};

static inline int32_t psn_after(uint32_t a, uint32_t b)
{
	return (int32_t)((a - b) << 8) >> 8;
}

void transport_init(struct nic *nic);
void transport_reset(void);
/* The queue pair may have something to send. */
void transport_kick(struct qp *qp);
void transport_stop(struct qp *qp);
/* The NIC's pause has ended. */
void transport_resume(struct nic *nic);

/* Between the wire and the two halves of a queue pair. */
struct packet *packet_new(const struct qp *from, enum packet_kind kind, uint32_t psn);
void packet_free(struct packet *packet);
void wire_answer(struct packet *packet);
/* The next burst, or NULL if the queue pair has failed. */
struct packet *requester_next(struct qp *qp);
void requester_receive(struct qp *qp, const struct packet *packet);
void responder_receive(struct qp *qp, const struct packet *packet);

#endif
