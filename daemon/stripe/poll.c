// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Completions, and the caller's test of a request. */
#include "stripe/conn.h"

#define POLL_BATCH	16
/* A send waits for the ack of a chunk. Other items are acked only to open the window. */
#define ACK_EVERY	16

/* "before" is the last poll: the write was then not complete, and may have been ever since. */
static void write_completed(struct lane *lane, uint8_t id, uint64_t before, uint64_t now)
{
	struct epoch *epoch = &lane->epoch;
	const struct flight *flight = &lane->flights[id % QP_SENDS];
	struct stripe_conn *conn = lane->conn;

	epoch->completed = id + 1;
	epoch->pace.queued -= flight->weight;
	if (lane->state == LANE_UP) {
		watch_measure(&conn->watch, before - MIN(before, epoch->silent_since));
		if (flight->ahead && (flight->at > conn->watch.pause_at || !epoch->pace.cost))
			pace_measure(&epoch->pace, now - flight->at, now - before, flight->ahead,
				     conn->chunk);
	} else if (lane->state == LANE_PROVING && flight->weight > PACE_OVERHEAD) {
		lane_proof_done(lane, before - MIN(before, flight->at), now);
	}
}

static void fence_heard(struct stripe_conn *conn, const struct wire_imm *imm)
{
	if (imm->high >= conn->lane_count)
		conn_breach(conn, "a fence of no lane");
	else if (imm->kind == WIRE_FENCE)
		lane_peer_fenced(&conn->lanes[imm->high], imm->low >> 5);
	else
		lane_peer_stopped(&conn->lanes[imm->high], imm->low >> 5,
				  imm->middle << 5 | (imm->low & 31));
}

static void arrived(struct lane *lane, const struct ibv_wc *wc)
{
	struct wire_imm imm = wire_imm_unpack(be32toh(wc->imm_data));
	struct stripe_conn *conn = lane->conn;
	struct epoch *epoch = &lane->epoch;

	if (++epoch->used_receives == QP_REPOST) {
		epoch->used_receives = 0;
		if (lane->state != LANE_FENCING && qp_repost(&lane->qp))
			lane_fence(lane, "its queue pair failed");
	}
	if (imm.kind == WIRE_ACK) {
		if (!lane_acked(lane, imm.low))
			conn_breach(conn, "an ack of what was not sent");
		return;
	}
	epoch->received++;
	epoch->ack_due |= imm.kind == WIRE_CHUNK ||
			  (uint8_t)(epoch->received - epoch->told) >= ACK_EVERY;
	if (imm.kind == WIRE_CHUNK && conn->receiver)
		recv_chunk_arrived(lane, &imm, wc->byte_len);
	else if (imm.kind == WIRE_CREDIT && conn->sender)
		send_credit_arrived(conn, &imm);
	else if ((imm.kind == WIRE_FENCE || imm.kind == WIRE_COUNT) && imm.high != lane->index)
		fence_heard(conn, &imm);
	else
		conn_breach(conn, "an item of no known kind");
}

static void failed(struct lane *lane, const struct ibv_wc *wc)
{
	if (wc->status == IBV_WC_RETRY_EXC_ERR)
		lane_fence(lane, "nothing gets through");
	else if (wc->status == IBV_WC_WR_FLUSH_ERR)
		lane_fence(lane, "its queue pair failed");
	else
		lane_fence(lane, ibv_wc_status_str(wc->status));
	/* Receives complete in order, so all that arrived has now been counted. */
	if (wc->wr_id == QP_RECEIVE)
		lane_stopped(lane);
}

static void take(struct lane *lane, const struct ibv_wc *wcs, int count, uint64_t before,
		 uint64_t now)
{
	struct stripe_conn *conn = lane->conn;

	for (const struct ibv_wc *wc = wcs; wc < wcs + count; wc++) {
		if (wc->status != IBV_WC_SUCCESS) {
			failed(lane, wc);
			if (!(conn->polled & BIT(lane->index)))
				return;
			continue;
		}
		if (wc->wr_id != QP_RECEIVE)
			write_completed(lane, wc->wr_id, before, now);
		else
			arrived(lane, wc);
		lane->epoch.silent_since = now;
	}
	conn->watch.heard |= BIT(lane->index);
	/* An ack that found no room is tried again here, after a write has completed. */
	if (lane->epoch.ack_due && lane->state != LANE_FENCING)
		lane_post_ack(lane, now);
}

/* Kept out of the loop over lanes, most of which have nothing. */
static __attribute__((noinline)) void drain(struct lane *lane, struct ibv_wc *wcs, int count,
					    uint64_t before, uint64_t now)
{
	while (count > 0) {
		take(lane, wcs, count, before, now);
		if (count < POLL_BATCH || !(lane->conn->polled & BIT(lane->index)))
			return;
		count = ibv_poll_cq(lane->qp.cq, POLL_BATCH, wcs);
	}
	if (count)
		lane_fence(lane, "its completion queue failed");
}

bool conn_poll(struct stripe_conn *conn, uint64_t now)
{
	uint64_t before = peek(&conn->polled_at);
	struct ibv_wc wcs[POLL_BATCH];
	bool any = false;

	poke(&conn->polled_at, now);
	for_each_bit(i, conn->polled) {
		int count = ibv_poll_cq(conn->cqs[i], POLL_BATCH, wcs);

		if (count) {
			drain(&conn->lanes[i], wcs, count, before, now);
			any = true;
		}
	}
	if (now >= conn->tick_at)
		conn_tick(conn, now);
	if (conn->telling || conn->backlog.count || (conn->sender && conn->sender->first))
		conn_push(conn, now);
	return any;
}

int stripe_test(struct stripe_request *request, bool *done, int *sizes)
{
	struct stripe_conn *conn = request->conn;
	int err = 0;

	pthread_mutex_lock(&conn->lock);
	if (request->kind == REQUEST_FLUSH) {
		/* It is this host's own affair, so it outlives the peer. */
		*done = flush_test(container_of(request, struct flush, request), now_ns());
	} else {
		if (!request->done)
			conn_poll_if_due(conn, now_ns());
		*done = request->done;
		if (!*done)
			err = conn_report(conn);
		else if (request->kind == REQUEST_SEND)
			send_release(container_of(request, struct send, request), sizes);
		else
			recv_release(container_of(request, struct recv, request), sizes);
	}
	pthread_mutex_unlock(&conn->lock);
	return err;
}
