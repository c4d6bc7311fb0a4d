// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/listener.h"

/* NCCL has one. */
#define CALLERS_MAX	64
/*
 * NCCL calls only when its other peers have reached the collective too, so a sound peer may be
 * late. By default this is 30 minutes, the longest that PyTorch waits unless told.
 */
#define CALLER_TIMEOUTS	6

int stripe_listen(struct stripe *engine, const struct stripe_group *group, void *handle,
		  struct stripe_listener **result)
{
	struct wire_handle wire = { .magic = htobe32(WIRE_MAGIC) };
	struct stripe_listener *listener;
	int err = setup_check_group(engine, group);

	*result = NULL;
	if (err)
		return err;
	listener = calloc(1, sizeof(*listener));
	err = -ENOMEM;
	if (listener) {
		listener->party.listens = true;
		listener->engine = engine;
		listener->group = *group;
		pthread_mutex_lock(&engine->lock);
		err = directory_add(&engine->directory, &listener->party);
		pthread_mutex_unlock(&engine->lock);
	}
	if (err) {
		say(&engine->config, STRIPE_WARN, "cannot listen: %s", strerror(-err));
		free(listener);
		return err;
	}
	wire.listener = listener->party.name;
	wire.address = address_to_wire(&engine->config.address);
	memset(handle, 0, STRIPE_HANDLE_SIZE);
	memcpy(handle, &wire, sizeof(wire));
	*result = listener;
	return 0;
}

/* Both ends then fail, each with the cause. */
static bool refuse(struct stripe_listener *listener, int fd, const struct wire_greeting *call)
{
	const struct stripe_config *config = &listener->engine->config;
	char line[LINE_MAX_SIZE] = "", peer[PEER_NAME_MAX] = "the caller";
	int err = greeting_check(config, &listener->group, call, line);
	struct wire_greeting answer;

	if (!err)
		return false;
	if (call->version == htobe16(WIRE_VERSION))
		peer_name(peer, call->host, &call->address);
	if (!listener->error)
		say(config, STRIPE_WARN, "%s%s", peer, line);
	listener->error = err;
	answer = greeting_make(config, WIRE_REFUSED, &listener->group);
	answer.callee = call->caller;
	greeting_send(&answer, fd);
	return true;
}

/* A caller that missed the answer calls again. */
static struct stripe_conn *find_or_admit(struct stripe_listener *listener,
					 const struct wire_greeting *call)
{
	struct stripe *engine = listener->engine;
	union stripe_address address = address_from_wire(&engine->config, &call->address);
	struct stripe_conn *conn;

	LIST_FOREACH(conn, &listener->conns, listener_node)
		if (name_equal(&conn->link.peer, &call->caller))
			return conn;
	if (listener->conn_count == CALLERS_MAX || name_equal(&listener->accepted, &call->caller) ||
	    conn_create(engine, &listener->group, false, &conn))
		return NULL;
	link_init(&conn->link, &call->caller, &address);
	conn->traffic_class = (int32_t)be32toh(call->traffic_class);
	LIST_INSERT_HEAD(&listener->conns, conn, listener_node);
	listener->conn_count++;
	conn_pair(conn, call);
	return conn;
}

void listener_answer(struct stripe_listener *listener, int fd, const struct wire_greeting *call)
{
	struct stripe_conn *conn = NULL;

	if (!refuse(listener, fd, call))
		conn = find_or_admit(listener, call);
	if (conn)
		link_answer(conn, fd);
	else
		tcp_close(&listener->engine->agenda.poller, fd);
}

static void wait_for_caller(struct stripe_listener *listener)
{
	const struct stripe_config *config = &listener->engine->config;
	uint64_t now = now_ns(), waited;

	if (listener->conn_count || !config->timeout_ns)
		return;
	listener->since = listener->since ?: now;
	waited = now - listener->since;
	if (waited / config->timeout_ns >= CALLER_TIMEOUTS) {
		listener->error = -ETIMEDOUT;
		say(config, STRIPE_WARN,
		    "the peer did not call in %llu s: it has died, or cannot reach this host; check the set-up interface and firewalls",
		    waited / SEC);
	} else if (waited >= config->timeout_ns && !listener->warned) {
		listener->warned = true;
		say(config, STRIPE_WARN,
		    "the peer has not called in %llu s: a rank is late, has died, or cannot reach this host; still waiting",
		    waited / SEC);
	}
}

static void release(struct stripe_listener *listener, struct stripe_conn *conn)
{
	LIST_REMOVE(conn, listener_node);
	listener->conn_count--;
	listener->accepted = conn->link.peer;
	listener->since = 0;
	listener->warned = false;
}

int stripe_accept(struct stripe_listener *listener, struct stripe_conn **result)
{
	struct stripe *engine = listener->engine;
	struct stripe_conn *conn;
	int progress = 0;

	pthread_mutex_lock(&engine->lock);
	LIST_FOREACH(conn, &listener->conns, listener_node) {
		progress = setup_progress(conn);
		if (progress)
			break;
	}
	if (progress > 0)
		release(listener, conn);
	progress = progress ?: listener->error;
	if (!progress)
		wait_for_caller(listener);
	pthread_mutex_unlock(&engine->lock);
	*result = progress > 0 ? conn : NULL;
	return MIN(progress, 0);
}

void stripe_listener_close(struct stripe_listener *listener)
{
	struct stripe *engine = listener->engine;
	struct stripe_conn *conn, *next;

	pthread_mutex_lock(&engine->lock);
	directory_remove(&engine->directory, &listener->party);
	pthread_mutex_unlock(&engine->lock);
	for (conn = LIST_FIRST(&listener->conns); conn; conn = next) {
		next = LIST_NEXT(conn, listener_node);
		stripe_conn_close(conn);
	}
	free(listener);
}
