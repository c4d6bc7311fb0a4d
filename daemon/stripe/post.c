// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Writing on a lane, and keeping each item until the peer has counted it. */
#include "stripe/conn.h"

/* Items leave room in the send queue for an ack and a probe. */
#define SENDS_KEPT	2
/* An ack needs a completion only to free that queue. A probe finds one that is stuck. */
#define UNSIGNALLED_MAX	15

static uint8_t in_flight(const struct lane *lane)
{
	return lane->epoch.posted - lane->epoch.completed;
}

bool lane_has_room(const struct lane *lane)
{
	return (uint8_t)(lane->epoch.sent - lane->epoch.acked) < WIRE_WINDOW &&
	       in_flight(lane) < QP_SENDS - SENDS_KEPT;
}

static void post_bare(struct lane *lane, enum ibv_wr_opcode opcode, uint32_t length,
		      unsigned int flags)
{
	struct stripe_conn *conn = lane->conn;
	struct ibv_send_wr *bad;

	conn->wr.wr_id = lane->epoch.posted++;
	conn->wr.opcode = opcode;
	conn->wr.send_flags = flags;
	/* To mlx5, a length of 0 means 2 GiB. */
	conn->wr.num_sge = !!length;
	conn->sge.length = length;
	if (ibv_post_send(lane->qp.qp, &conn->wr, &bad))
		lane_fence(lane, "its queue pair failed");
}

static void post(struct lane *lane, enum ibv_wr_opcode opcode, uint32_t length, bool paced,
		 uint64_t now)
{
	struct epoch *epoch = &lane->epoch;
	struct flight *flight = &lane->flights[epoch->posted % QP_SENDS];

	if (!lane_busy(lane))
		epoch->silent_since = now;
	epoch->signalled = epoch->posted + 1;
	flight->at = now;
	flight->weight = length + PACE_OVERHEAD;
	epoch->pace.queued += flight->weight;
	flight->ahead = paced ? epoch->pace.queued : 0;
	post_bare(lane, opcode, length, IBV_SEND_SIGNALED);
}

static void aim_at_ring(const struct lane *lane, uint32_t offset)
{
	struct stripe_conn *conn = lane->conn;

	conn->sge.addr = (uintptr_t)conn->ring->what.data + offset;
	conn->sge.lkey = peek(&conn->ring->on[lane->rail->index].lkey);
	conn->wr.wr.rdma.remote_addr = be64toh(lane->epoch.peer.ring) + offset;
	conn->wr.wr.rdma.rkey = be32toh(lane->epoch.peer.ring_key);
}

/* The credit stays as it is while any of its chunks has not arrived. */
static bool aim_at_buffer(const struct lane *lane, const struct item *item)
{
	struct stripe_conn *conn = lane->conn;
	const struct send *send = &conn->sender->sends[item->send];
	__be32 key = send->credit->keys[lane->index];

	if (!peek(&send->region->rails)) {
		conn_fail(conn, -EINVAL, "the memory of a send to %s was deregistered", conn->peer);
		return false;
	}
	if (lane->keys && lane->keys[send->slot].sequence == htobe64(send->sequence))
		key = lane->keys[send->slot].keys[send->buffer];
	conn->sge.addr = (uintptr_t)send->data + item->offset;
	conn->sge.lkey = peek(&send->region->on[lane->rail->index].lkey);
	conn->wr.wr.rdma.remote_addr = be64toh(send->credit->address) + item->offset;
	conn->wr.wr.rdma.rkey = be32toh(key);
	return true;
}

void lane_post_item(struct lane *lane, const struct item *item, uint64_t now)
{
	enum wire_imm_kind kind = wire_imm_unpack(item->imm).kind;

	if (kind != WIRE_CHUNK || !item->length)
		aim_at_ring(lane, item->offset);
	else if (!aim_at_buffer(lane, item))
		return;
	lane->log[lane->epoch.sent++ % LANE_LOG] = *item;
	lane->conn->wr.imm_data = htobe32(item->imm);
	post(lane, IBV_WR_RDMA_WRITE_WITH_IMM, item->length, kind <= WIRE_CREDIT, now);
}

void lane_post_ack(struct lane *lane, uint64_t now)
{
	if (in_flight(lane) >= QP_SENDS - 1)
		return;
	lane->epoch.ack_due = false;
	lane->epoch.told = lane->epoch.received;
	aim_at_ring(lane, 0);
	lane->conn->wr.imm_data = htobe32(wire_imm_pack(WIRE_ACK, 0, 0, lane->epoch.told));
	if ((uint8_t)(lane->epoch.posted - lane->epoch.signalled) < UNSIGNALLED_MAX)
		post_bare(lane, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 0);
	else
		post(lane, IBV_WR_RDMA_WRITE_WITH_IMM, 0, false, now);
}

void lane_post_probe(struct lane *lane, uint32_t length, uint64_t now)
{
	if (in_flight(lane) == QP_SENDS)
		return;
	aim_at_ring(lane, 0);
	post(lane, IBV_WR_RDMA_WRITE, length, false, now);
}

bool lane_acked(struct lane *lane, uint8_t count)
{
	struct epoch *epoch = &lane->epoch;

	if ((uint8_t)(count - epoch->acked) > (uint8_t)(epoch->sent - epoch->acked))
		return false;
	for (; epoch->acked != count; epoch->acked++) {
		const struct item *item = &lane->log[epoch->acked % LANE_LOG];

		if (wire_imm_unpack(item->imm).kind != WIRE_CHUNK)
			continue;
		lane->bytes += item->length;
		send_chunk_acked(lane->conn, item);
	}
	return true;
}

void conn_defer(struct stripe_conn *conn, const struct item *item)
{
	struct backlog *backlog = &conn->backlog;

	if (backlog->count == backlog->size)
		conn_breach(conn, "it used a credit that it had not counted");
	else
		backlog->items[(backlog->first + backlog->count++) % backlog->size] = *item;
}

/* A lane that has since begun anew needs no word: its record has the old count. */
static void tell(struct lane *lane, const struct lane *about, uint64_t now)
{
	uint32_t epoch = about->epoch.number << 5, count = about->epoch.received;
	struct item item = {};

	if (about->state == LANE_FENCING)
		item.imm = wire_imm_pack(WIRE_FENCE, about->index, 0, epoch);
	else if (about->state == LANE_STOPPED || about->state == LANE_DOWN)
		item.imm = wire_imm_pack(WIRE_COUNT, about->index, count >> 5,
					 epoch | (count & 31));
	else
		return;
	lane_post_item(lane, &item, now);
}

static void push_words(struct stripe_conn *conn, uint64_t now)
{
	for_each_bit(i, conn->telling) {
		struct lane *lane = &conn->lanes[i];

		while (lane->state == LANE_UP && lane->epoch.to_tell && lane_has_room(lane)) {
			unsigned int about = __builtin_ctz(lane->epoch.to_tell);

			lane->epoch.to_tell &= ~BIT(about);
			tell(lane, &conn->lanes[about], now);
		}
		if (lane->state != LANE_UP || !lane->epoch.to_tell)
			conn->telling &= ~BIT(i);
	}
}

static void push_backlog(struct stripe_conn *conn, uint64_t now)
{
	struct backlog *backlog = &conn->backlog;

	while (backlog->count) {
		struct item item = backlog->items[backlog->first];
		struct lane *lane = conn_choose_lane(conn, item.length);

		if (!lane)
			return;
		backlog->first = (backlog->first + 1) % backlog->size;
		backlog->count--;
		lane_post_item(lane, &item, now);
	}
}

void conn_push(struct stripe_conn *conn, uint64_t now)
{
	if (peek(&conn->error))
		return;
	if (conn->telling)
		push_words(conn, now);
	if (conn->backlog.count)
		push_backlog(conn, now);
	if (conn->sender && conn->sender->first && !conn->backlog.count)
		send_push(conn, now);
}
