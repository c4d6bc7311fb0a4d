// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The caller's side of connecting, registering and closing. */
#include "stripe/listener.h"

/* How long set-up waits for more lanes once it has one. */
#define STRAGGLERS	(100 * MSEC)
/* Enough to replace a stream that has stalled. */
#define LINGER		(2 * SEC)
/* A NIC that is dying acknowledges acks too. By this time the sender has fenced it. */
#define QUIET		(250 * MSEC)
#define LINGER_STEP	(100 * USEC)

int setup_check_group(const struct stripe *engine, const struct stripe_group *group)
{
	const struct stripe_config *config = &engine->config;
	uint64_t planes = 0;

	for_each_bit(i, group->ports)
		if (i < config->port_count)
			planes |= BIT(config->ports[i].plane);
	if (planes && __builtin_popcountll(planes) == __builtin_popcountll(group->ports) &&
	    !(group->near & ~group->ports))
		return 0;
	say(config, STRIPE_WARN, "a group needs ports that exist, and at most one per plane");
	return -EINVAL;
}

static bool is_ready(const struct stripe_conn *conn, uint64_t now)
{
	if (!conn->up)
		return false;
	for (unsigned int i = 0; i < conn->lane_count; i++)
		if (conn->lanes[i].state != LANE_UP && conn->lanes[i].state != LANE_DOWN &&
		    !conn->lanes[i].cause)
			return now >= conn->first_up_at + STRAGGLERS;
	return true;
}

int setup_progress(struct stripe_conn *conn)
{
	uint64_t now;
	int progress;

	pthread_mutex_lock(&conn->lock);
	now = now_ns();
	conn_poll(conn, now);
	/* The peer may close before this end has looked. Its first use then gets the error. */
	if (conn->parted)
		conn->established = true;
	else
		conn->established = !conn->error && is_ready(conn, now);
	progress = conn->established ? 1 : conn_report(conn);
	pthread_mutex_unlock(&conn->lock);
	return progress;
}

static int start_attempt(struct stripe *engine, const struct stripe_group *group,
			 int traffic_class, struct wire_handle *handle, struct stripe_conn **result)
{
	struct wire_address wire = handle->address;
	union stripe_address address = address_from_wire(&engine->config, &wire);
	struct wire_name listener = handle->listener;
	struct stripe_conn *conn;
	int err = setup_check_group(engine, group);

	if (err)
		return err;
	err = conn_create(engine, group, true, &conn);
	if (err) {
		say(&engine->config, STRIPE_WARN, "cannot connect: %s", strerror(-err));
		return err;
	}
	link_init(&conn->link, &listener, &address);
	peer_name(conn->peer, NULL, &wire);
	conn->traffic_class = traffic_class;
	handle->attempt = conn->party.name;
	conn_wake_service(conn);
	*result = conn;
	return 0;
}

int stripe_connect(struct stripe *engine, const struct stripe_group *group, int traffic_class,
		   void *handle, struct stripe_conn **result)
{
	struct wire_handle *wire = handle;
	struct wire_name attempt = wire->attempt;
	struct stripe_conn *conn = NULL;
	struct party *party;
	int progress = 0;

	*result = NULL;
	if (wire->magic != htobe32(WIRE_MAGIC)) {
		say(&engine->config, STRIPE_WARN,
		    "the peer's handle is not mpnic's; every host of the job must use this plugin");
		return -EPROTO;
	}
	pthread_mutex_lock(&engine->lock);
	party = directory_find(&engine->directory, &attempt);
	if (party && !party->listens)
		conn = container_of(party, struct stripe_conn, party);
	else
		progress = start_attempt(engine, group, traffic_class, wire, &conn);
	pthread_mutex_unlock(&engine->lock);
	if (progress)
		return progress;

	progress = setup_progress(conn);
	if (progress)
		wire->attempt = (struct wire_name){};
	if (progress < 0) {
		stripe_conn_close(conn);
		return progress;
	}
	*result = progress ? conn : NULL;
	return 0;
}

int stripe_register(struct stripe_conn *conn, const struct stripe_memory *memory,
		    struct stripe_region **region)
{
	char line[LINE_MAX_SIZE] = "";
	int err = memory_register(&conn->engine->memory, memory, &conn->group, region, line);

	if (err) {
		say(&conn->engine->config, STRIPE_WARN, "%s", line);
		return err;
	}
	if (!(conn->rails & ~(*region)->rails))
		return 0;
	pthread_mutex_lock(&conn->lock);
	conn->rails &= (*region)->rails;
	for (unsigned int i = 0; i < conn->lane_count; i++)
		if (lane_is_barred(&conn->lanes[i]))
			lane_fence(&conn->lanes[i], LANE_BARRED);
	pthread_mutex_unlock(&conn->lock);
	return 0;
}

/* Whether the sender may lack an ack, or need the answer to a fence. */
static bool owes_counts(struct stripe_conn *conn)
{
	uint64_t now = now_ns();
	bool owes = false;

	pthread_mutex_lock(&conn->lock);
	conn_poll(conn, now);
	for (unsigned int i = 0; i < conn->lane_count; i++) {
		const struct lane *lane = &conn->lanes[i];

		if (lane->state >= LANE_FENCING)
			owes |= lane->epoch.joined;
		else if (lane->state == LANE_UP)
			owes |= lane->epoch.posted != lane->epoch.completed ||
				lane->epoch.to_tell || now < lane->epoch.silent_since + QUIET;
	}
	pthread_mutex_unlock(&conn->lock);
	return owes && !conn->error;
}

/*
 * Either TCP or the planes will do. A job that aborts closes thousands of connections in a row,
 * so those that follow a vain wait do not wait.
 */
static void part(struct stripe_conn *conn)
{
	const struct timespec step = { .tv_nsec = LINGER_STEP };
	struct stripe *engine = conn->engine;
	uint64_t now = now_ns();
	uint64_t deadline = now < peek(&engine->hurry_until) ? now : now + LINGER;
	bool told = false;

	pthread_mutex_lock(&engine->lock);
	link_bye(conn);
	pthread_mutex_unlock(&engine->lock);
	while (conn->receiver && !told && owes_counts(conn)) {
		now = now_ns();
		if (now >= deadline) {
			poke(&engine->hurry_until, now + LINGER);
			return;
		}
		nanosleep(&step, NULL);
		pthread_mutex_lock(&engine->lock);
		link_bye(conn);
		told = conn->link.fd >= 0 && tcp_delivered(conn->link.fd);
		pthread_mutex_unlock(&engine->lock);
	}
}

void stripe_conn_close(struct stripe_conn *conn)
{
	part(conn);
	pthread_mutex_lock(&conn->lock);
	for (unsigned int i = 0; conn->established && i < conn->lane_count; i++) {
		const struct lane *lane = &conn->lanes[i];

		say(&conn->engine->config, STRIPE_INFO, "plane %u (%s) carried %llu bytes %s %s",
		    lane->rail->port->plane, lane->rail->port->device,
		    (unsigned long long)lane->bytes, conn->sender ? "to" : "from", conn->peer);
	}
	/* Nothing more is posted, and no more lanes are made. */
	conn->error = conn->error ?: -ECONNRESET;
	pthread_mutex_unlock(&conn->lock);
	conn_destroy(conn);
}
