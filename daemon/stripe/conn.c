// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A connection's birth, failure and end. */
#include <stdarg.h>
#include <stdio.h>

#include "stripe/conn.h"

static void conn_free(struct stripe_conn *conn)
{
	for (unsigned int i = 0; conn->sender && i < conn->sender->used; i++)
		region_unpin(&conn->sender->sends[i].region);
	for_each_bit(slot, conn->receiver ? conn->receiver->taken : 0)
		for_each_bit(i, conn->receiver->recvs[slot].unfinished)
			region_unpin(&conn->receiver->recvs[slot].buffers[i].region);
	free(conn->backlog.items);
	free(conn->lanes);
	free(conn->sender);
	free(conn->receiver);
	free(conn->why);
	free(conn);
}

int conn_create(struct stripe *engine, const struct stripe_group *group, bool sends,
		struct stripe_conn **result)
{
	struct stripe_conn *conn = calloc(1, sizeof(*conn));
	int err = -ENOMEM;

	if (!conn)
		return err;
	if (sends)
		conn->sender = calloc(1, sizeof(*conn->sender));
	else
		conn->receiver = calloc(1, sizeof(*conn->receiver));
	if (conn->sender || conn->receiver)
		err = directory_add(&engine->directory, &conn->party);
	if (err) {
		conn_free(conn);
		return err;
	}
	conn->engine = engine;
	conn->group = *group;
	pthread_mutex_init(&conn->lock, NULL);
	conn->wr.sg_list = &conn->sge;
	for_each_bit(i, group->ports)
		conn->soft |= engine->config.ports[i].soft;
	conn->watch.least = conn->soft ? WATCH_TICK_MIN_SOFT : WATCH_TICK_MIN;
	conn->stalled_since = now_ns();
	*result = conn;
	return 0;
}

static void add_lane(struct stripe_conn *conn, struct rail *rail, bool peer_near)
{
	struct lane *lane = &conn->lanes[conn->lane_count];

	lane->conn = conn;
	lane->rail = rail;
	lane->index = conn->lane_count++;
	lane->nearness = peer_near + !!(conn->group.near & BIT(rail->index));
	lane->job = (struct job){ .run = lane_work, .rail = rail->index };
	conn->rail_indexes[lane->index] = rail->index;
	conn->rails |= BIT(rail->index);
}

int conn_pair(struct stripe_conn *conn, const struct wire_greeting *greeting)
{
	struct stripe *engine = conn->engine;
	struct rail *rails[STRIPE_PLANES_MAX];
	uint32_t planes = 0, count;
	int err = 0;

	for_each_bit(i, conn->group.ports) {
		rails[engine->config.ports[i].plane] = &engine->rails[i];
		planes |= BIT(engine->config.ports[i].plane);
	}
	planes &= be32toh(greeting->planes);
	count = __builtin_popcount(planes);

	pthread_mutex_lock(&conn->lock);
	peer_name(conn->peer, greeting->host, &greeting->address);
	conn->credit_size = sizeof(struct wire_credit) + roundup(count, 2) * sizeof(__be32);
	conn->ring = memory_ring(&engine->memory, credit_offset(conn, STRIPE_RECVS_MAX, 0));
	conn->lanes = calloc(count, sizeof(*conn->lanes));
	/* New chunks wait behind it, so it holds at most what the lanes did. */
	conn->backlog.size = conn->sender ? count * WIRE_WINDOW : STRIPE_RECVS_MAX;
	conn->backlog.items = calloc(conn->backlog.size, sizeof(struct item));
	if (conn->ring && conn->lanes && conn->backlog.items) {
		for_each_bit(plane, planes)
			add_lane(conn, rails[plane], be32toh(greeting->near) & BIT(plane));
		conn_tick(conn, now_ns());
	} else {
		err = -ENOMEM;
		conn_fail(conn, err, "no memory for a connection with %s", conn->peer);
	}
	pthread_mutex_unlock(&conn->lock);
	return err;
}

static void release_lane(struct lane *lane)
{
	if (lane->qp.qp) {
		qp_destroy(&lane->qp);
		rail_put(lane->rail);
	}
	if (lane->cause)
		lane->rail->out--;
	lane->rail->queued -= lane->counted_queue;
	free(lane->keys);
}

void conn_destroy(struct stripe_conn *conn)
{
	struct stripe *engine = conn->engine;

	pthread_mutex_lock(&engine->lock);
	link_close(conn);
	directory_remove(&engine->directory, &conn->party);
	agenda_bar(&engine->agenda, &conn->entry);
	if (conn->lively_until)
		LIST_REMOVE(conn, lively_node);
	pthread_mutex_unlock(&engine->lock);

	for (unsigned int i = 0; i < conn->lane_count; i++)
		pool_cancel(&engine->pool, &conn->lanes[i].job);
	conn_count_bytes(conn);
	conn_need(conn, 0);
	for (unsigned int i = 0; i < conn->lane_count; i++)
		release_lane(&conn->lanes[i]);
	stripe_deregister(conn->ring);
	pthread_mutex_destroy(&conn->lock);
	conn_free(conn);
}

void conn_fail(struct stripe_conn *conn, int err, const char *format, ...)
{
	va_list args;

	if (conn->error)
		return;
	conn->error = err;
	conn_need(conn, 0);
	va_start(args, format);
	if (vasprintf(&conn->why, format, args) < 0)
		conn->why = NULL;
	va_end(args);
	/* The caller takes its buffers back when it gets the error. */
	if (conn->receiver && conn->pending)
		for_each_bit(i, conn->polled)
			lane_fence(&conn->lanes[i], NULL);
	conn_wake_service(conn);
}

void conn_breach(struct stripe_conn *conn, const char *what)
{
	conn_fail(conn, -EPROTO, "%s broke the protocol: %s", conn->peer, what);
}

int conn_report(struct stripe_conn *conn)
{
	if (!peek(&conn->error) || (conn->receiver && conn->fencing))
		return 0;
	if (conn->why)
		say(&conn->engine->config, STRIPE_WARN, "%s", conn->why);
	free(conn->why);
	conn->why = NULL;
	return conn->error;
}
