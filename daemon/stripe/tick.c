// SPDX-License-Identifier: GPL-2.0 OR MIT
/* All that a connection does by the clock. It runs in whichever thread polls. */
#include "stripe/conn.h"

/* A lane with no witness is never fenced by the clock, but after this it counts as no use. */
#define STUCK		(250 * MSEC)
/* The wait between attempts while no lane works. */
#define WAIT_URGENT	(200 * MSEC)
#define PROBE_GAP_MAX	(500 * MSEC)

void conn_count_bytes(struct stripe_conn *conn)
{
	for (unsigned int i = 0; i < conn->lane_count; i++) {
		struct lane *lane = &conn->lanes[i];
		uint64_t bytes = lane->bytes - lane->counted_bytes;

		if (!bytes)
			continue;
		lane->counted_bytes = lane->bytes;
		atomic_fetch_add(conn->sender ? &lane->rail->sent : &lane->rail->received, bytes);
	}
}

/*
 * A NIC serves its queue pairs in turn, so a write may not complete until nearly all that the
 * rail holds has gone. Two ticks outlast that, however suddenly the crowd came.
 */
static void measure_crowding(struct stripe_conn *conn)
{
	uint64_t longest = 0;

	for (unsigned int i = 0; i < conn->lane_count; i++) {
		struct lane *lane = &conn->lanes[i];
		uint64_t queued = lane->state == LANE_UP ? lane->epoch.pace.queued : 0;
		struct rail *rail = lane->rail;

		if (queued != lane->counted_queue)
			rail->queued += queued - lane->counted_queue;
		lane->counted_queue = queued;
		if (queued && rail->info.mbps)
			longest = MAX(longest, peek(&rail->queued) * 8 * USEC / rail->info.mbps);
	}
	conn->watch.crowding = MIN(longest / 2, WATCH_TICK_MAX);
}

/* Whatever has not been polled by now is not counted, and will be sent again. */
static void give_up_draining(struct stripe_conn *conn, uint64_t now)
{
	for_each_bit(i, conn->fencing & conn->polled) {
		struct lane *lane = &conn->lanes[i];

		if (!lane->epoch.drained_by || now < lane->epoch.drained_by)
			continue;
		conn->polled &= ~BIT(i);
		lane->stale = true;
		lane_schedule(lane);
	}
}

/* Returns whether the lane is stuck. */
static bool tend(struct lane *lane, uint64_t now)
{
	enum stripe_hint hint = peek(&lane->rail->hint);
	struct stripe_conn *conn = lane->conn;

	if (hint != lane->hint) {
		lane->hint = hint;
		conn->unpublished |= BIT(lane->index);
		conn_wake_service(conn);
	}
	if (lane->state > LANE_MAKING && peek(&lane->rail->lost))
		lane_fence(lane, "the device has gone");
	pace_age(&lane->epoch.pace, conn->progressed || conn->receiver, now);
	if ((lane->state != LANE_UP && lane->state != LANE_PROVING) || !lane_busy(lane) ||
	    now < lane->epoch.silent_since + STUCK)
		return false;
	lane_check(lane, now);
	return true;
}

static void start_lanes(struct stripe_conn *conn, uint32_t stuck, uint64_t now)
{
	uint32_t unsound = stuck;

	for (unsigned int i = 0; i < conn->lane_count; i++)
		if (conn->lanes[i].cause || conn->lanes[i].hint || conn->lanes[i].peer_hint)
			unsound |= BIT(i);
	conn_choose_wanted(conn, unsound);
	for_each_bit(i, conn->wanted & ~conn->up) {
		struct lane *lane = &conn->lanes[i];
		uint64_t wait = conn->up & ~stuck ? lane->wait : MIN(lane->wait, WAIT_URGENT);

		if (lane->state == LANE_DOWN && now >= lane->down_at + wait)
			lane_set(lane, LANE_MAKING);
	}
}

/* Acks have no completions of their own, so neither end sees that one is stuck. */
static bool lacks_ack(const struct lane *lane)
{
	const struct stripe_conn *conn = lane->conn;

	if (conn->sender)
		return conn->pending && lane->epoch.sent != lane->epoch.acked;
	return !conn->progressed && lane->epoch.posted != lane->epoch.completed;
}

/*
 * Probes bear witness against a silent lane. They also find a lane that died with the peer's
 * credit, chunk or ack on it, when this end has nothing in flight.
 */
static void probe(struct stripe_conn *conn, bool silent, bool waiting, uint64_t now)
{
	uint32_t lanes = silent ? conn->up : 0;

	if (!waiting || conn->progressed) {
		conn->probe_gap = 2 * watch_tick_length(&conn->watch);
		conn->probe_at = now + conn->probe_gap;
	} else if (now >= conn->probe_at) {
		conn->probe_gap = MIN(MAX(2 * conn->probe_gap, conn->watch.least), PROBE_GAP_MAX);
		conn->probe_at = now + conn->probe_gap;
		lanes = conn->up;
	}
	conn->watch.busy = 0;
	for_each_bit(i, conn->up) {
		struct lane *lane = &conn->lanes[i];

		if ((lanes & BIT(i) || lacks_ack(lane)) && !lane_busy(lane))
			lane_post_probe(lane, 0, now);
		if (lane_busy(lane))
			conn->watch.busy |= BIT(i);
	}
}

/* Whether a lane that is being proven seems late, but is not yet called so. */
static bool is_comparing(const struct stripe_conn *conn)
{
	for_each_bit(i, conn->polled & ~conn->up)
		if (conn->lanes[i].epoch.late_proofs && !conn->lanes[i].cause)
			return true;
	return false;
}

static void time_out(struct stripe_conn *conn)
{
	double seconds = (double)conn->engine->config.timeout_ns / SEC;
	char line[LINE_MAX_SIZE] = "";

	if (!conn->lane_count) {
		conn_fail(conn, -ETIMEDOUT,
			  "%s did not answer on its set-up port in %g s: %s; check the set-up interface and firewalls",
			  conn->peer, seconds, strerror(-conn->call_error ?: ETIMEDOUT));
		return;
	}
	for (unsigned int i = 0; i < conn->lane_count; i++) {
		const struct lane *lane = &conn->lanes[i];

		append(line, "%s plane %u (%s): %s", i ? ";" : "", lane->rail->port->plane,
		       lane->rail->port->device, lane->cause ?: "no answer");
	}
	conn_fail(conn, -ETIMEDOUT, "no plane to %s has worked for %g s:%s", conn->peer, seconds,
		  line);
}

/* Lanes that pass their proofs and then fail under load are no better than none. */
static void check_timeout(struct stripe_conn *conn, uint32_t stuck, bool waiting, uint64_t now)
{
	uint64_t timeout = conn->engine->config.timeout_ns;
	bool works;

	if (conn->progressed || !conn->pending)
		conn->faulted = false;
	works = conn->up & ~stuck && !(conn->sender && conn->faulted);
	if (works || !waiting || conn->progressed)
		conn->stalled_since = now;
	else if (timeout && now >= conn->stalled_since + timeout)
		time_out(conn);
}

void conn_tick(struct stripe_conn *conn, uint64_t now)
{
	bool waiting = conn->pending || !conn->established ||
		       (conn->sender && conn->sender->starved);
	struct watch_verdict verdict = watch_tick(&conn->watch, conn->up, now);
	uint32_t stuck = 0;

	measure_crowding(conn);
	conn->tick_at = now + watch_tick_length(&conn->watch);
	conn_count_bytes(conn);
	give_up_draining(conn, now);
	if (peek(&conn->error))
		return;
	conn->suspect = verdict.suspect;
	for_each_bit(i, verdict.dead)
		lane_fence(&conn->lanes[i], "it went silent while other planes worked");
	for (unsigned int i = 0; i < conn->lane_count; i++)
		if (tend(&conn->lanes[i], now))
			stuck |= BIT(i);
	conn_choose_usable(conn);
	if (conn->sender && conn->lane_count)
		start_lanes(conn, stuck, now);
	probe(conn, verdict.silent || is_comparing(conn), waiting, now);
	check_timeout(conn, stuck, waiting, now);
	conn->progressed = false;
}
