// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening and closing the engine, and what it tells of its ports. */
#include "stripe/gid.h"
#include "stripe/listener.h"

static int check_config(const struct stripe_config *config, char *line)
{
	bool valid = config->port_count && config->port_count <= STRIPE_PORTS_MAX;

	for (unsigned int i = 0; valid && i < config->port_count; i++)
		valid = config->ports[i].plane < STRIPE_PLANES_MAX;
	if (valid)
		return 0;
	append(line, "it takes 1 to %u ports, on planes below %u", STRIPE_PORTS_MAX,
	       STRIPE_PLANES_MAX);
	return -EINVAL;
}

/* One port without it is a plane that is out. */
static int check_gid_index(const struct stripe *engine, char *line)
{
	struct wire_endpoint endpoint = {};
	uint16_t indexes[WIRE_GID_KINDS];

	if (engine->config.gid_index < 0)
		return 0;
	for (unsigned int i = 0; i < engine->config.port_count; i++)
		gid_choose(&engine->rails[i], &endpoint, indexes);
	if (endpoint.gid_kinds)
		return 0;
	append(line, "no port has a GID at index %d; unset NCCL_IB_GID_INDEX",
	       engine->config.gid_index);
	return -EINVAL;
}

static void close_rails(struct stripe *engine)
{
	memory_close(&engine->memory);
	for (unsigned int i = 0; i < engine->config.port_count; i++) {
		loopback_close(&engine->loopbacks[i]);
		rail_close(&engine->rails[i]);
	}
}

static int open_rails(struct stripe *engine, char *line)
{
	const struct stripe_config *config = &engine->config;
	int err = 0;

	/* Before Linux 5.13, a fork would move pages from under the NIC. */
	ibv_fork_init();
	memory_init(&engine->memory, engine->rails, config->port_count);
	for (unsigned int i = 0; i < config->port_count; i++) {
		struct rail *rail = &engine->rails[i];

		loopback_init(&engine->loopbacks[i]);
		rail->config = config;
		rail->port = &config->ports[i];
		rail->index = i;
		err = err ?: rail_open(rail, line) ?: rail_describe(rail, line);
	}
	err = err ?: check_gid_index(engine, line);
	if (err)
		close_rails(engine);
	return err;
}

static int open_service(struct stripe *engine, char *line)
{
	struct wire_address address = address_to_wire(&engine->config.address);
	const char *what = "cannot watch sockets";
	int err = agenda_open(&engine->agenda);
	char name[PEER_NAME_MAX];

	if (err)
		goto out;
	what = "cannot listen for set-up";
	err = door_open(engine);
	if (err)
		goto close_agenda;
	what = "cannot start a thread";
	err = pool_open(&engine->pool, engine->config.port_count);
	if (err)
		goto close_door;
	err = thread_start(&engine->thread, service_run, engine, "mpnic-service");
	if (!err)
		return 0;
	pool_close(&engine->pool);
close_door:
	door_close(engine);
close_agenda:
	tcp_poller_close(&engine->agenda.poller);
out:
	peer_name(name, NULL, &address);
	append(line, "%s on %s: %s", what, name, strerror(-err));
	return err;
}

static int start(struct stripe *engine, char *line)
{
	int err = check_config(&engine->config, line) ?: open_rails(engine, line);

	if (err)
		return err;
	pthread_mutex_init(&engine->lock, NULL);
	err = open_service(engine, line);
	if (err)
		close_rails(engine);
	return err;
}

int stripe_open(const struct stripe_config *config, struct stripe **result)
{
	struct stripe *engine = calloc(1, sizeof(*engine));
	char line[LINE_MAX_SIZE] = "";
	int err = -ENOMEM;

	if (engine) {
		engine->config = *config;
		err = start(engine, line);
	}
	if (err) {
		say(config, STRIPE_WARN, "%s", line[0] ? line : strerror(-err));
		free(engine);
	}
	*result = err ? NULL : engine;
	return err;
}

/* Listeners go first, with the connections that wait in them. */
static void close_parties(struct stripe *engine, bool listeners)
{
	for (uint32_t id = 0; id < engine->directory.size; id++) {
		struct party *party = engine->directory.parties[id];

		if (party && party->listens)
			stripe_listener_close(container_of(party, struct stripe_listener, party));
		else if (party && !listeners)
			stripe_conn_close(container_of(party, struct stripe_conn, party));
	}
}

void stripe_close(struct stripe *engine)
{
	pthread_mutex_lock(&engine->lock);
	engine->stopping = true;
	pthread_mutex_unlock(&engine->lock);
	tcp_wake(&engine->agenda.poller);
	pthread_join(engine->thread, NULL);

	close_parties(engine, true);
	close_parties(engine, false);
	pool_close(&engine->pool);
	door_close(engine);
	tcp_poller_close(&engine->agenda.poller);
	close_rails(engine);
	free(engine->directory.parties);
	free(engine);
}

void stripe_port_info(const struct stripe *engine, unsigned int port,
		      struct stripe_port_info *info)
{
	*info = engine->rails[port].info;
}

void stripe_port_hint(struct stripe *engine, unsigned int port, enum stripe_hint hint)
{
	engine->rails[port].hint = hint;
}

void stripe_port_stats(const struct stripe *engine, unsigned int port,
		       struct stripe_port_stats *stats)
{
	const struct rail *rail = &engine->rails[port];

	*stats = (struct stripe_port_stats){
		.sent = rail->sent,
		.received = rail->received,
		.replayed = rail->replayed,
		.faults = rail->faults,
		.out = rail->out,
		.needed = rail->needed,
	};
}
