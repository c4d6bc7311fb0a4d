// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a script that forges and garbles the control messages of a live connection, amid
 * traffic and faults. A peer that lies can spoil its own messages, but an engine must keep
 * within its memory, its queues and its keys.
 */
#include <string.h>

#include "selftests/stripe/model/fault.h"
#include "selftests/stripe/model/sockets.h"
#include "selftests/stripe/model/transport.h"
#include "stripe.h"
#include "stripe/wire.h"

#define STEPS_MAX	48

/* A step's first byte is its kind * 8 + plane * 2 + side. Its operands follow. */
enum step {
	STEP_OFFER,		/* batches */
	STEP_SLEEP,		/* the logarithm of nanoseconds */
	STEP_FORGE_IMMEDIATE,	/* 4 bytes of immediate data, 4 of length */
	STEP_FORGE_RECORD,	/* a length, and that much of a record */
	STEP_GARBLE_IMMEDIATE,	/* a struct garble, for the next that the side sends */
	STEP_GARBLE_CREDIT,
	STEP_GARBLE_RECORD,
	STEP_FAULT,		/* enum fault */
	STEP_MEND,
	STEP_RESET_TCP,
	STEP_COUNT,
};

struct garble {
	uint8_t skip, offset;
	uint8_t flips[4];
};

static struct {
	struct garble how;
	bool armed;
} garbles[2][STEP_COUNT];

static void garble(const struct host *from, enum step step, void *data, size_t size)
{
	struct garble *how = &garbles[from->index][step].how;

	if (!garbles[from->index][step].armed || how->skip--)
		return;
	garbles[from->index][step].armed = false;
	for (size_t i = 0; i < sizeof(how->flips); i++)
		((uint8_t *)data)[(how->offset + i) % size] ^= how->flips[i];
}

static void on_packet(struct packet *packet)
{
	if (packet->kind != PACKET_REQUEST || packet->opcode != IBV_WR_RDMA_WRITE_WITH_IMM)
		return;
	garble(packet->from->host, STEP_GARBLE_IMMEDIATE, &packet->immediate, 4);
	if (packet->size && !packet->payload)
		garble(packet->from->host, STEP_GARBLE_CREDIT, packet->data, packet->size);
}

static void on_tcp(struct host *from, uint8_t *data, size_t size)
{
	garble(from, STEP_GARBLE_RECORD, data, size);
}

static void forge_immediate(const struct nic *nic)
{
	uint32_t words[2];

	take(words, sizeof(words));
	for (unsigned int i = 0; i < nic->qp_room; i++) {
		struct qp *qp = nic->qps[i];

		if (qp && !qp->loopback && qp->state == IBV_QPS_RTS &&
		    qp->recvs_done != qp->recvs_posted)
			complete_recv(qp, IBV_WC_SUCCESS, be32toh(words[1]), words[0]);
	}
}

static void forge_record(const struct host *host)
{
	struct wire_record record = {};

	take(&record, take_byte() % (sizeof(record) + 1));
	sockets_inject(host, &record, sizeof(record));
}

static void take_step(struct flow *flow, uint8_t first)
{
	struct host *host = nodes[first & 1].host;
	struct nic *nic = &host->nics[first / 2 % 4 % fabric.planes];
	enum step step = first / 8 % STEP_COUNT;

	switch (step) {
	case STEP_OFFER:
		flow_offer(flow, take_byte() % 40);
		break;
	case STEP_SLEEP:
		fiber_sleep(1ULL << take_byte() % 28);
		break;
	case STEP_FORGE_IMMEDIATE:
		forge_immediate(nic);
		break;
	case STEP_FORGE_RECORD:
		forge_record(host);
		break;
	case STEP_FAULT:
		fault_begin(nic, take_byte() % FAULT_COUNT);
		break;
	case STEP_MEND:
		fabric_mend();
		break;
	case STEP_RESET_TCP:
		sockets_break(host);
		break;
	default:
		take(&garbles[host->index][step].how, sizeof(struct garble));
		garbles[host->index][step].how.skip %= 16;
		garbles[host->index][step].armed = true;
	}
}

void play(void)
{
	struct flow *flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOLLOW);
	uint8_t first;

	memset(garbles, 0, sizeof(garbles));
	fabric.on_packet = on_packet;
	fabric.on_tcp = on_tcp;
	flow->size = 0;
	flow->depth = STRIPE_RECVS_MAX;
	flow->nap_max_ns = 8 * MSEC;
	for (unsigned int i = 0; i < STEPS_MAX && take(&first, 1); i++)
		take_step(flow, first);
	flow_wait(flow, 2 * FUZZ_TIMEOUT_NS);
	flow_free(flow);
}
