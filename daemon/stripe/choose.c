// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Which lanes to have, which to use, and which gets the next write. */
#include "stripe/conn.h"

/* 1.3 us at 400 Gbit/s. With one lane there is nothing to balance, so fewer writes are better. */
#define CHUNK		(64 * 1024)
#define CHUNK_ALONE	(256 * 1024)
/* Soft-RoCE runs on slow links too, where a chunk must not look like silence. */
#define CHUNK_SOFT	(16 * 1024)
/* One to work, and one to show that the first has died. */
#define LANES_NEEDED	2

static unsigned int merit_of(const struct lane *lane)
{
	return 3 * (STRIPE_HINT_DRAINED - MAX(lane->hint, lane->peer_hint)) + lane->nearness;
}

void conn_need(struct stripe_conn *conn, uint32_t lanes)
{
	for_each_bit(i, lanes & ~conn->needed)
		conn->lanes[i].rail->needed++;
	for_each_bit(i, conn->needed & ~lanes)
		conn->lanes[i].rail->needed--;
	conn->needed = lanes;
}

void conn_choose_usable(struct stripe_conn *conn)
{
	uint64_t round_trip = conn->up ? UINT64_MAX : 0;
	uint32_t lanes = 0;
	unsigned int best = 0;

	for_each_bit(i, conn->up) {
		unsigned int merit = merit_of(&conn->lanes[i]);

		if (merit > best)
			lanes = 0;
		best = MAX(best, merit);
		if (merit == best)
			lanes |= BIT(i);
		round_trip = MIN(round_trip, conn->lanes[i].epoch.round_trip);
	}
	conn_need(conn, peek(&conn->error) ? 0 : lanes);
	conn->usable = lanes & ~conn->suspect ?: lanes;
	conn->watch.round_trip = round_trip;
	if (conn->soft)
		conn->chunk = CHUNK_SOFT;
	else
		conn->chunk = lanes & (lanes - 1) ? CHUNK : CHUNK_ALONE;
}

/*
 * A NIC has only so many queue pairs, so standbys are connected as they are needed. Ports are
 * mostly numbered along the PCIe tree, so those whose numbers differ in low bits come first.
 */
void conn_choose_wanted(struct stripe_conn *conn, uint32_t unsound)
{
	unsigned int first;

	if (!conn->wanted)
		for (unsigned int i = 0; i < conn->lane_count; i++)
			if (conn->lanes[i].nearness)
				conn->wanted |= BIT(i);
	if (conn->wanted == BIT(conn->lane_count) - 1)
		return;
	first = conn->wanted ? __builtin_ctz(conn->wanted) : 0;
	for (unsigned int i = 0; i < STRIPE_PLANES_MAX; i++) {
		if (__builtin_popcount(conn->wanted & ~unsound) >= LANES_NEEDED)
			return;
		if ((first ^ i) < conn->lane_count)
			conn->wanted |= BIT(first ^ i);
	}
}

/* If the best lane is full, waiting for it beats using a worse one. */
struct lane *conn_choose_lane(struct stripe_conn *conn, uint32_t length)
{
	uint64_t soonest = UINT64_MAX;
	struct lane *best = NULL;

	for_each_bit(i, conn->usable) {
		uint64_t finish = pace_finish(&conn->lanes[i].epoch.pace, length, conn->chunk);

		if (finish < soonest) {
			soonest = finish;
			best = &conn->lanes[i];
		}
	}
	if (!best || !lane_has_room(best) ||
	    pace_full(&best->epoch.pace, conn->chunk, best->epoch.round_trip))
		return NULL;
	return best;
}
