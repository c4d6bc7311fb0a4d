// SPDX-License-Identifier: GPL-2.0
/* Builds the hosts and their planes, and takes them down. */
#include "flow.h"
#include "world.h"

#define CONNECT_TRIES	5000
#define PROBE_NS	(5 * NSEC_PER_MSEC)

struct world world;

const struct settings default_settings = {
	.seed = 1, .hosts = 2, .planes = 4, .mtu = 9000,
	.cpus = 16, .speed = 4,
	.rate = 25000, .queues = 16, .limit = 1000, .xps = 1, .tso = 1, .gro = 1,
	.moderation = 8 * NSEC_PER_USEC,
	.delay = 5 * NSEC_PER_USEC, .switch_rate = -1, .buffer = SZ_16M,
	.routes = 1,
};

static void create_plane(struct node *node, unsigned int plane)
{
	const struct settings *s = &world.settings;

	port_init(&node->ports[plane]);
	node->egress[plane] = (struct egress){
		.fifo.rate = s->switch_rate < 0 ? s->rate : s->switch_rate,
		.delay = s->delay + plane * s->skew, .jitter = s->jitter, .mtu = s->mtu,
	};
	for (unsigned int i = plane * s->queues; i < (plane + 1) * s->queues; i++)
		ring_init(&node->rings[i], &node->host.machine, i % s->cpus);
}

static void create_node(struct node *node, unsigned int index)
{
	const struct settings *s = &world.settings;
	struct host_config config = {
		.machine = {
			.cpus = s->shared_cpus && index ? world.nodes->host.machine.cpus :
							  shim_cpus_create(s->cpus, s->speed),
			/* Days of uptime, with the module's stamps about to wrap. */
			.clock_offset = (1LL + get_random_u32_below(9)) * BIT(48) -
					get_random_u32_below(200 * NSEC_PER_MSEC) - shim_now,
			.clock_ppm = index & 1 ? s->drift : 0,
		},
		.index = index, .planes = s->planes, .channels = s->channels,
		.port_mtu = s->mtu, .port_mbit = s->rate,
	};

	node->rings = shim_must(calloc(s->planes * s->queues, sizeof(*node->rings)));
	stack_init(&node->stack, &node->host.machine);
	node->host.machine = config.machine;
	for (unsigned int plane = 0; plane < s->planes; plane++)
		create_plane(node, plane);
	host_create(&node->host, &config);
}

void world_create(const struct settings *settings)
{
	size_t size = settings->hosts * sizeof(struct node);

	shim_now = 0;
	shim_seed = settings->seed << 32;
	world = (struct world){ .settings = *settings };
	world.nodes = memset(shim_must(aligned_alloc(__alignof__(struct node), size)), 0, size);
	world.page = frame_page_create();
	for (unsigned int plane = 0; plane < settings->planes; plane++)
		for (unsigned int route = 0; route < settings->routes; route++)
			world.routes[plane][route].fifo.rate = settings->route_rate;
	hosts_init();
	for_each_node(node)
		create_node(node, node - world.nodes);
}

bool world_connect(struct node *from, struct node *to)
{
	for (int i = 0; i < CONNECT_TRIES; i++) {
		shim_enter(&from->host.machine);
		if (stack_resolve(from, to) && host_has_session(&from->host, &to->host)) {
			shim_run(PROBE_NS + 4 * world.settings.delay);
			return true;
		}
		shim_run(NSEC_PER_MSEC);
	}
	return false;
}

long world_destroy(void)
{
	long leaked;

	flows_stop();
	shim_failure_ppm = 0;
	for_each_node(node)
		host_stop(&node->host);
	while (shim_events_pending())
		shim_run(NSEC_PER_SEC);
	flows_destroy();
	for_each_node(node)
		host_destroy(&node->host);
	for_each_node(node) {
		for (unsigned int plane = 0; plane < world.settings.planes; plane++)
			port_destroy(&node->ports[plane]);
		if (node == world.nodes || !world.settings.shared_cpus)
			shim_cpus_destroy(node->host.machine.cpus);
		free(node->rings);
	}
	hosts_exit();
	put_page(world.page);
	free(world.nodes);
	leaked = shim_allocated;
	shim_allocated = 0;
	return leaked;
}

u64 world_counter(const char *name)
{
	u64 sum = 0;

	for_each_node(node)
		sum += host_counter(&node->host, name);
	return sum;
}
