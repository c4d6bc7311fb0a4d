// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A lane's states, from one epoch's start to the next. */
#include "stripe/conn.h"

#define PROOFS		3
/* Meanwhile the other lanes are probed, and the tick grows if they are as late. */
#define LATE_PROOFS	8
/* A lane that fails again within STEADY waits twice as long as before. */
#define HOLD_MIN	(100 * MSEC)
#define HOLD_MAX	(4 * SEC)
#define STEADY		(10 * SEC)
/* After an attempt that failed. Each costs the NIC's firmware several commands. */
#define RETRY_GAP	(1 * SEC)

static void set_bit_if(uint32_t *mask, unsigned int bit, bool on)
{
	*mask = on ? *mask | BIT(bit) : *mask & ~BIT(bit);
}

/* Each lane is reliable for as long as it lives, so nothing here is ever sent twice. */
static void tell_of_fence(const struct lane *lane)
{
	struct stripe_conn *conn = lane->conn;

	for_each_bit(i, conn->up)
		conn->lanes[i].epoch.to_tell |= BIT(lane->index);
	conn->telling |= conn->up;
}

void lane_set(struct lane *lane, enum lane_state state)
{
	struct stripe_conn *conn = lane->conn;

	lane->state = state;
	conn->cqs[lane->index] = lane->qp.cq;
	set_bit_if(&conn->polled, lane->index, state >= LANE_JOINED && state <= LANE_FENCING);
	set_bit_if(&conn->up, lane->index, state == LANE_UP);
	set_bit_if(&conn->fencing, lane->index, state == LANE_FENCING);
	conn_choose_usable(conn);
	if (state >= LANE_FENCING && lane->epoch.joined)
		tell_of_fence(lane);
	if (state == LANE_OFFERED || state == LANE_JOINED || state >= LANE_FENCING) {
		conn->unpublished |= BIT(lane->index);
		conn_wake_service(conn);
	}
	lane_schedule(lane);
}

void lane_begin(struct lane *lane)
{
	lane->old_count = lane->epoch.received;
	lane->epoch = (struct epoch){ .number = lane->epoch.number + 1 };
	free(lane->keys);
	lane->keys = NULL;
}

void lane_advance(struct lane *lane)
{
	enum wire_phase peer = lane->epoch.peer_phase;

	if (lane->state == LANE_OFFERED && peer >= WIRE_OFFERED)
		lane_set(lane, LANE_JOINING);
	if (lane->state == LANE_JOINED && peer == WIRE_READY) {
		lane_set(lane, LANE_PROVING);
		lane_post_probe(lane, WIRE_PROOF_SIZE, now_ns());
	}
}

static void mark_out(struct lane *lane, const char *cause)
{
	if (lane->conn->error)
		return;
	if (!lane->cause)
		rail_left(lane->rail, lane->conn->peer, cause);
	lane->cause = cause;
}

static void come_up(struct lane *lane, uint64_t now)
{
	struct stripe_conn *conn = lane->conn;

	lane->epoch.up_at = now;
	conn->first_up_at = conn->first_up_at ?: now;
	conn->watch.strikes[lane->index] = 0;
	conn->watch.heard |= BIT(lane->index);
	conn->suspect &= ~BIT(lane->index);
	if (lane->lost_at && now < lane->lost_at + lane->hold + HOLD_MIN)
		watch_repent(&conn->watch, now);
	if (lane->cause)
		rail_returned(lane->rail);
	lane->cause = NULL;
	lane_set(lane, LANE_UP);
}

/* A plane that would soon be fenced for its delay stays out, unless there is no better one. */
void lane_proof_done(struct lane *lane, uint64_t took, uint64_t now)
{
	struct stripe_conn *conn = lane->conn;
	struct epoch *epoch = &lane->epoch;

	epoch->round_trip = epoch->proofs ? MIN(epoch->round_trip, took) : took;
	if (conn->up && took > 2 * watch_tick_length(&conn->watch)) {
		epoch->proofs = 0;
		if (++epoch->late_proofs == LATE_PROOFS)
			mark_out(lane, "it delivers much later than the others");
	} else if (++epoch->proofs == PROOFS) {
		come_up(lane, now);
		return;
	}
	lane_post_probe(lane, WIRE_PROOF_SIZE, now);
}

static void go_down(struct lane *lane)
{
	lane->down_at = now_ns();
	lane->wait = RETRY_GAP;
	if (lane->epoch.up_at) {
		if (lane->down_at - lane->epoch.up_at >= STEADY)
			lane->hold = 0;
		lane->hold = MIN(MAX(2 * lane->hold, HOLD_MIN), HOLD_MAX);
		lane->wait = lane->hold;
		lane->lost_at = lane->down_at;
		lane->epoch.up_at = 0;
	}
	lane_set(lane, LANE_DOWN);
}

/* Neither end can take another write on it, so what the peer has not counted is lost. */
static void settle(struct lane *lane)
{
	struct epoch *epoch = &lane->epoch;

	if (lane->state != LANE_STOPPED || epoch->peer_phase != WIRE_STOPPED)
		return;
	if (!lane_acked(lane, epoch->peer_count)) {
		conn_breach(lane->conn, "its count at a fence cannot be true");
		return;
	}
	for (; epoch->acked != epoch->sent; epoch->acked++) {
		const struct item *item = &lane->log[epoch->acked % LANE_LOG];
		enum wire_imm_kind kind = wire_imm_unpack(item->imm).kind;

		if (kind == WIRE_CHUNK)
			lane->rail->replayed += item->length;
		if (kind == WIRE_CHUNK || kind == WIRE_CREDIT)
			conn_defer(lane->conn, item);
	}
	go_down(lane);
}

void lane_stopped(struct lane *lane)
{
	lane->stale = lane->qp.qp;
	lane_set(lane, LANE_STOPPED);
	settle(lane);
}

void lane_fence(struct lane *lane, const char *cause)
{
	if (lane->state == LANE_DOWN || lane->state >= LANE_FENCING)
		return;
	mark_out(lane, cause);
	lane->conn->faulted |= lane->state == LANE_UP;
	if (lane->state >= LANE_JOINED)
		lane_set(lane, LANE_FENCING);
	else if (lane->state == LANE_MAKING && lane->conn->sender)
		go_down(lane);		/* the peer has heard of no new epoch */
	else
		lane_stopped(lane);	/* the peer sends only when we can receive */
}

/* The sender keeps its old, settled epoch until it has a pair to offer. */
static bool is_present(const struct lane *lane, uint16_t epoch)
{
	return epoch == lane->epoch.number && lane->state != LANE_DOWN &&
	       !(lane->state == LANE_MAKING && lane->conn->sender);
}

void lane_peer_fenced(struct lane *lane, uint16_t epoch)
{
	if (is_present(lane, epoch))
		lane_fence(lane, "the peer found a fault on it");
}

void lane_peer_stopped(struct lane *lane, uint16_t epoch, uint8_t count)
{
	if (!is_present(lane, epoch))
		return;
	lane->epoch.peer_phase = WIRE_STOPPED;
	lane->epoch.peer_count = count;
	lane_peer_fenced(lane, epoch);
	settle(lane);
}
