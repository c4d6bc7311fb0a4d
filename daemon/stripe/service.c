// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The service thread. It owns the sockets, and polls connections that the caller does not: NCCL
 * stops when it is idle, yet the peer may need an ack or the answer to a fence.
 */
#include "stripe/conn.h"

/* Every connection is swept, and one that has just had work is polled more often for a while. */
#define SWEEP_GAP	(10 * MSEC)
#define IDLE_GAP	(1 * SEC)
#define LIVELY_GAP	(1 * MSEC)
#define LIVELY_TIME	(20 * MSEC)
/* A visit takes about 2 us, so that many connections still cost a small share of a CPU. */
#define GAP_PER_CONN	(50 * USEC)
#define ENTRIES_AT_ONCE	256

static void visit(struct stripe_conn *conn, bool called, uint64_t now)
{
	bool heard = link_serve(conn, called, now), lively = called;

	/* Taking the lock of a connection in use could cost its thread a system call. */
	if (heard || now >= peek(&conn->polled_at) + LIVELY_GAP / 2) {
		pthread_mutex_lock(&conn->lock);
		lively |= conn_poll(conn, now_ns());
		pthread_mutex_unlock(&conn->lock);
	}
	if (!lively)
		return;
	if (!conn->lively_until)
		LIST_INSERT_HEAD(&conn->engine->lively, conn, lively_node);
	conn->lively_until = now + LIVELY_TIME;
}

static void visit_party(struct stripe *engine, uint64_t id, bool called, uint64_t now)
{
	struct party *party = id < engine->directory.size ? engine->directory.parties[id] : NULL;

	if (party && !party->listens)
		visit(container_of(party, struct stripe_conn, party), called, now);
}

static void visit_agenda(struct stripe *engine, uint64_t now)
{
	for (unsigned int i = 0; i < ENTRIES_AT_ONCE; i++) {
		struct agenda_entry *entry = agenda_take(&engine->agenda);

		if (!entry)
			return;
		visit(container_of(entry, struct stripe_conn, entry), true, now);
	}
	tcp_wake(&engine->agenda.poller);
}

/* Each returns the time to its next turn. */
static uint64_t visit_lively(struct stripe *engine, uint64_t now)
{
	struct stripe_conn *conn, *next;
	unsigned int count = 0;

	for (conn = LIST_FIRST(&engine->lively); conn; conn = next, count++) {
		next = LIST_NEXT(conn, lively_node);
		visit(conn, false, now);
		if (now < conn->lively_until)
			continue;
		LIST_REMOVE(conn, lively_node);
		conn->lively_until = 0;
	}
	return MAX(LIVELY_GAP, count * GAP_PER_CONN / 4);
}

static uint64_t sweep(struct stripe *engine, uint64_t now)
{
	door_sweep(engine, now);
	for (uint32_t id = 0; id < engine->directory.size; id++)
		visit_party(engine, id, false, now);
	return MAX(SWEEP_GAP, engine->directory.count * GAP_PER_CONN);
}

static uint64_t time_to_wait(const struct stripe *engine, uint64_t sweep_at, uint64_t lively_at)
{
	uint64_t now = now_ns(), due = sweep_at;

	if (!engine->directory.count)
		return IDLE_GAP;
	if (!LIST_EMPTY(&engine->lively))
		due = MIN(due, lively_at);
	return due - MIN(due, now);
}

void *service_run(void *arg)
{
	uint64_t cookies[TCP_EVENTS_MAX], sweep_at = 0, lively_at = 0;
	struct stripe *engine = arg;

	pthread_mutex_lock(&engine->lock);
	while (!engine->stopping) {
		uint64_t now, wait = time_to_wait(engine, sweep_at, lively_at);
		unsigned int count;

		pthread_mutex_unlock(&engine->lock);
		count = tcp_wait(&engine->agenda.poller, wait, cookies);
		pthread_mutex_lock(&engine->lock);
		now = now_ns();
		for (unsigned int i = 0; i < count; i++) {
			if (cookies[i] < COOKIE_PARTIES)
				door_serve(engine, cookies[i], now);
			else
				visit_party(engine, cookies[i] - COOKIE_PARTIES, true, now);
		}
		visit_agenda(engine, now);
		if (now >= lively_at)
			lively_at = now + visit_lively(engine, now);
		if (now >= sweep_at)
			sweep_at = now + sweep(engine, now);
	}
	pthread_mutex_unlock(&engine->lock);
	return NULL;
}
