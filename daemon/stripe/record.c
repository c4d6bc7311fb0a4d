// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Lanes' states to and from the records of the TCP stream. */
#include "stripe/conn.h"

static enum wire_phase phase_of(const struct lane *lane)
{
	switch (lane->state) {
	case LANE_MAKING:
		return lane->conn->sender ? WIRE_STOPPED : WIRE_PREPARING;
	case LANE_OFFERED:
	case LANE_JOINING:
		return WIRE_OFFERED;
	case LANE_JOINED:
	case LANE_PROVING:
	case LANE_UP:
		return WIRE_READY;
	case LANE_FENCING:
		return WIRE_FENCING;
	case LANE_STOPPED:
	case LANE_DOWN:
		break;
	}
	return WIRE_STOPPED;
}

static void start_record(struct wire_record *record, enum wire_record_kind kind,
			 const struct lane *lane)
{
	memset(record, 0, sizeof(*record));
	record->kind = kind;
	record->lane = lane->index;
	record->epoch = htobe16(lane->epoch.number);
}

static unsigned int record_keys(const struct lane *lane, struct wire_record *records)
{
	const struct receiver *receiver = lane->conn->receiver;
	struct wire_record *record = records;

	for_each_bit(slot, receiver->taken) {
		const struct recv *recv = &receiver->recvs[slot];

		if (!recv->unfinished)
			continue;
		start_record(record, WIRE_KEYS, lane);
		record->keys.slot = slot;
		record->keys.sequence = htobe64(recv->sequence);
		for_each_bit(i, recv->unfinished) {
			const struct stripe_region *region = recv->buffers[i].region;

			if (region)
				record->keys.keys[i] = htobe32(region->on[lane->rail->index].rkey);
		}
		record++;
	}
	return record - records;
}

unsigned int record_lane(const struct lane *lane, struct wire_record records[LANE_RECORDS_MAX])
{
	enum wire_phase phase = phase_of(lane);
	bool offered = phase == WIRE_OFFERED || phase == WIRE_READY;
	unsigned int count = 0;

	if (offered && lane->conn->receiver && lane->rail->reopened)
		count = record_keys(lane, records);
	start_record(&records[count], WIRE_LANE, lane);
	records[count].state.phase = phase;
	records[count].state.hint = lane->hint;
	records[count].state.count = lane->epoch.received;
	records[count].state.old_count = lane->old_count;
	if (offered)
		records[count].state.endpoint = lane->qp.self;
	return count + 1;
}

struct wire_record record_bye(const struct stripe_conn *conn)
{
	struct wire_record record;

	memset(&record, 0, sizeof(record));
	record.kind = WIRE_BYE;
	record.bye.failed = conn->error || !conn->established;
	for (unsigned int i = 0; i < conn->lane_count; i++) {
		record.bye.epochs[i] = htobe16(conn->lanes[i].epoch.number);
		record.bye.counts[i] = conn->lanes[i].epoch.received;
	}
	return record;
}

/* The sender goes on only when it has our count, so we are at most one epoch behind. */
static bool follow_sender(struct lane *lane, const struct wire_lane *state)
{
	if (lane->state == LANE_STOPPED)
		lane_peer_stopped(lane, lane->epoch.number, state->old_count);
	if (lane->state != LANE_DOWN)
		return false;
	lane_begin(lane);
	lane_set(lane, LANE_MAKING);
	return true;
}

static bool apply_state(struct lane *lane, uint16_t epoch, const struct wire_lane *state)
{
	if (state->phase > WIRE_STOPPED || state->hint > STRIPE_HINT_DRAINED)
		return false;
	lane->peer_hint = state->hint;
	if (lane->conn->receiver && epoch == (uint16_t)(lane->epoch.number + 1) &&
	    !follow_sender(lane, state))
		return false;
	if (state->phase == WIRE_STOPPED) {
		lane_peer_stopped(lane, epoch, state->count);
	} else if (state->phase == WIRE_FENCING) {
		lane_peer_fenced(lane, epoch);
	} else if (epoch == lane->epoch.number && state->phase > lane->epoch.peer_phase) {
		if (state->endpoint.mtu < IBV_MTU_256 || state->endpoint.mtu > IBV_MTU_4096)
			return false;
		lane->epoch.peer = state->endpoint;
		lane->epoch.peer_phase = state->phase;
		lane_advance(lane);
	}
	return true;
}

static bool apply_keys(struct lane *lane, uint16_t epoch, const struct wire_keys *keys)
{
	size_t size = STRIPE_RECVS_MAX * sizeof(*keys);

	if (!lane->conn->sender || keys->slot >= STRIPE_RECVS_MAX)
		return false;
	if (epoch != lane->epoch.number)
		return true;
	if (!lane->keys) {
		lane->keys = malloc(size);
		if (!lane->keys) {
			lane_fence(lane, "no memory");
			return true;
		}
		/* A sequence number that no receive reaches. */
		memset(lane->keys, 0xff, size);
	}
	lane->keys[keys->slot] = *keys;
	return true;
}

/* The last acks may be on a plane that has died, and the peer will answer no fence. */
static void apply_bye(struct stripe_conn *conn, const struct wire_bye *bye)
{
	conn->parted = !bye->failed;
	if (conn->parted)
		conn_fail(conn, -ECONNRESET, "%s closed the connection", conn->peer);
	else
		conn_fail(conn, -ECONNRESET, "%s gave up the connection; its log has the cause",
			  conn->peer);
	for (unsigned int i = 0; i < conn->lane_count; i++)
		if (bye->epochs[i] == htobe16(conn->lanes[i].epoch.number))
			lane_acked(&conn->lanes[i], bye->counts[i]);
}

void record_apply(struct stripe_conn *conn, const struct wire_record *record)
{
	struct lane *lane = record->lane < conn->lane_count ? &conn->lanes[record->lane] : NULL;
	uint16_t epoch = be16toh(record->epoch);
	bool valid = false;

	if (record->kind == WIRE_BYE) {
		apply_bye(conn, &record->bye);
		return;
	}
	if (lane && record->kind == WIRE_LANE)
		valid = apply_state(lane, epoch, &record->state);
	else if (lane && record->kind == WIRE_KEYS)
		valid = apply_keys(lane, epoch, &record->keys);
	if (!valid)
		conn_breach(conn, "a record that makes no sense");
}
