// SPDX-License-Identifier: GPL-2.0
/* Set-up: what is refused, with which words, and what a stranger gets. */
#include <string.h>

#include "flow.h"
#include "model/fault.h"
#include "model/sockets.h"
#include "model/queue.h"
#include "stripe/wire.h"
#include "tests.h"

#define SOON_NS		(5 * SEC)

static void build(void)
{
	fabric_plain(3, 4);
	nodes_build();
}

static void expect_words(const struct node *node, const char *cause, const char *detail)
{
	const char *line = node_warning(node, cause);

	require(line && strstr(line, detail), "host%u should warn of '%s' and '%s', but says: %s",
		node->host->index, cause, detail, node_warning(node, "") ?: "nothing");
}

static void missing_device(void)
{
	build();
	nodes[0].host->nics[2].faults.gone = true;
	require(node_open(&nodes[0]) < 0, "the engine opens without a device");
	expect_words(&nodes[0], "sim_2", "");
	nodes[0].engine = NULL;
	nodes_close();
}

/* Whether it is met by the queues, the engine's memory or the caller's. */
static void memory_lock_limit(void)
{
	enum side poor = random_below(2);
	struct node *node;
	struct flow *flow;

	build();
	node = &nodes[poor];
	node->host->memlock = random_scale(4 * KIB, 7 * MIB);
	require(!node_open(&nodes[!poor]), "the other host does not open");
	if (node_open(node)) {
		node->engine = NULL;
	} else {
		flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOST);
		require(flow_wait_closed(flow, poor, SOON_NS), "too low a limit gives no error");
		flow_free(flow);
	}
	expect_words(node, "ulimit -l", "");
	nodes_close();
}

static void opening_is_all_or_nothing(void)
{
	build();
	fabric.refuse_one_in = 12;
	if (node_open(&nodes[0]))
		require(!nodes[0].engine && nodes[0].warnings == 1, "a failure has no one line");
	nodes_close();
}

static void ports_are_described(void)
{
	struct stripe_port_info info;

	build();
	fabric.dmabuf = one_in(2);
	nodes[0].host->nics[1].mbps = 400000;
	require(!node_open(&nodes[0]), "the engine does not open");
	stripe_port_info(nodes[0].engine, 1, &info);
	require(info.mbps == 400000 && info.dmabuf == fabric.dmabuf && info.guid &&
		info.max_qps == nodes[0].host->nics[1].max_qps, "a port is described wrongly");
	nodes_close();
}

static void no_shared_plane(void)
{
	struct flow *flow;

	build();
	nodes[0].planes = 0x3;
	nodes[1].planes = 0xc;
	nodes_open();
	flow = flow_start(&nodes[0], &nodes[1], AREA_HOST);
	require(flow_wait_closed(flow, SENDER, SOON_NS) == -EPROTO, "connecting gives no EPROTO");
	require(flow_wait_closed(flow, RECEIVER, SOON_NS) == -EPROTO, "accepting gives no EPROTO");
	expect_words(&nodes[0], "no plane", "198.18.0.2");
	expect_words(&nodes[1], "no plane", "198.18.0.1");
	flow_free(flow);
	nodes_close();
}

static void refused_dial(void)
{
	struct flow *flow;

	build();
	nodes_open();
	fabric.tcp_refuses = true;
	flow = flow_start(&nodes[0], &nodes[1], AREA_HOST);
	require(flow_wait_closed(flow, SENDER, SOON_NS), "a refused dial gives no error");
	expect_words(&nodes[0], "198.18.0.2", "");
	flow_free(flow);
	nodes_close();
}

static void no_plane_works(void)
{
	struct flow *flow;

	build();
	nodes[0].config.timeout_ns = 4 * SEC;
	nodes[1].config.timeout_ns = 0;
	fabric.tcp_route = random_below(2);
	nodes_open();
	planes_fail(all_planes(), one_in(2) ? FAULT_BLACK_HOLE : FAULT_CARRIER);
	flow = flow_start(&nodes[0], &nodes[1], AREA_HOST);
	require(!flow_wait(flow, 3900 * MSEC) && !flow->ends[SENDER].error, "it gives up early");
	require(flow_wait_closed(flow, SENDER, SEC) == -ETIMEDOUT, "there is no ETIMEDOUT");
	expect_words(&nodes[0], "198.18.0.2", fabric.tcp_route ? "set-up" : "plane 3 (sim_3)");
	flow_free(flow);
	nodes_close();
}

static void wrong_gid_index(void)
{
	build();
	nodes[0].config.gid_index = 9;
	require(node_open(&nodes[0]) == -EINVAL, "a wrong GID index gives no EINVAL");
	expect_words(&nodes[0], "GID at index 9", "unset");
	nodes[1].config.gid_index = nodes[1].host->nics[0].gid_index;
	fault_begin(&nodes[1].host->nics[3], FAULT_NO_ADDRESS);
	require(!node_open(&nodes[1]), "one port without the GID is an error");
	nodes_close();
}

/* Each end then seems to the other to be of the next version. */
static void raise_version(struct host *from, uint8_t *data, size_t size)
{
	struct wire_greeting *greeting = (void *)data;

	if (size >= sizeof(*greeting) && greeting->magic == htobe32(WIRE_MAGIC))
		greeting->version = htobe16(WIRE_VERSION + 1);
}

static void other_version(void)
{
	struct flow *flow;

	build();
	nodes_open();
	fabric.on_tcp = raise_version;
	flow = flow_start(&nodes[0], &nodes[1], AREA_HOST);
	for (enum side side = SENDER; side <= RECEIVER; side++) {
		require(flow_wait_closed(flow, side, SOON_NS) == -EPROTO, "there is no EPROTO");
		expect_words(&nodes[side], "version", "install");
	}
	flow_free(flow);
	nodes_close();
}

static void foreign_handle(void)
{
	uint8_t handle[STRIPE_HANDLE_SIZE];
	struct stripe_group group;
	struct stripe_conn *conn;

	build();
	require(!node_open(&nodes[0]), "the engine does not open");
	group = node_group(&nodes[0]);
	memset(handle, random_next(), sizeof(handle));
	require(stripe_connect(nodes[0].engine, &group, -1, handle, &conn) == -EPROTO,
		"another plugin's handle gives no EPROTO");
	expect_words(&nodes[0], "plugin", "");
	nodes_close();
}

static void too_few_queue_pairs(void)
{
	struct flow *flow;

	build();
	for_each_plane(plane, all_planes())
		nodes[0].host->nics[plane].max_qps = 0;
	nodes_open();
	flow = flow_start(&nodes[0], &nodes[1], AREA_HOST);
	require(flow_wait_closed(flow, SENDER, SOON_NS), "the NIC's limit gives no error");
	expect_words(&nodes[0], "queue pair", "sim_");
	flow_free(flow);
	nodes_close();
}

static void expect_class(const struct ibv_ah_attr *path)
{
	require(path->sl == 3 && (fabric.infiniband || path->grh.traffic_class == 106),
		"a lane has level %u and class %u", path->sl, path->grh.traffic_class);
}

static void user_chooses_the_class(void)
{
	struct flow *flow;

	build();
	fabric.infiniband = one_in(2);
	fabric.pkey_index = 2;
	for (enum side side = SENDER; side <= RECEIVER; side++) {
		nodes[side].config.pkey_index = 2;
		nodes[side].config.traffic_class = 106;
		nodes[side].config.service_level = 3;
	}
	nodes_open();
	flow = flow_start(&nodes[0], &nodes[1], AREA_HOST);
	flow_drain(flow, SOON_NS);
	fiber_sleep(100 * MSEC);
	for (enum side side = SENDER; side <= RECEIVER; side++)
		for_each_plane(plane, all_planes())
			expect_class(&nodes[side].host->nics[plane].qps[0]->attr.ah_attr);
	flow_free(flow);
	nodes_close();
}

static void key_given_for_its_index(void)
{
	build();
	nodes[0].config.pkey_index = 0x8001;
	require(node_open(&nodes[0]) == -EINVAL && node_warning(&nodes[0], "is an index"),
		"a partition key was taken for an index");
	nodes_close();
}

/* As the ports of an InfiniBand virtual function do. */
static void port_requires_grh(void)
{
	struct flow *flow;

	build();
	fabric.infiniband = true;
	fabric.requires_grh = true;
	nodes_open();
	flow = flow_start(&nodes[0], &nodes[1], AREA_GPU);
	flow_offer(flow, 8);
	flow_drain(flow, SOON_NS);
	flow_free(flow);
	nodes_close();
}

static void late_caller(void)
{
	struct flow *flow;

	build();
	nodes[RECEIVER].config.timeout_ns = SEC;
	nodes_open();
	flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOST);
	flow->ends[SENDER].stalls_until = sim.now + 3 * SEC;
	flow_offer(flow, 8);
	flow_drain(flow, SOON_NS);
	expect_words(&nodes[RECEIVER], "has not called", "still waiting");
	require(nodes[RECEIVER].warnings == 1, "it warns %u times", nodes[RECEIVER].warnings);
	flow_free(flow);
	nodes_close();
}

static void no_caller(void)
{
	struct flow *flow;

	build();
	nodes[RECEIVER].config.timeout_ns = SEC;
	nodes_open();
	flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOST);
	flow->ends[SENDER].stalls_until = sim.now + 8 * SEC;
	require(flow_wait_closed(flow, RECEIVER, 7 * SEC) == -ETIMEDOUT, "accepting hangs");
	expect_words(&nodes[RECEIVER], "did not call in 6 s", "firewalls");
	flow_free(flow);
	nodes_close();
}

static void abort_in_an_outage(void)
{
	struct flow *flows[8];
	uint64_t start;

	build();
	nodes_open();
	for (size_t i = 0; i < ARRAY_SIZE(flows); i++) {
		flows[i] = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOST);
		flow_drain(flows[i], SOON_NS);
	}
	planes_fail(all_planes(), FAULT_BLACK_HOLE);
	fabric.tcp_down = true;
	for (size_t i = 0; i < ARRAY_SIZE(flows); i++)
		flow_offer(flows[i], 1);
	fiber_sleep(100 * MSEC);
	start = sim.now;
	for (size_t i = 0; i < ARRAY_SIZE(flows); i++)
		flow_free(flows[i]);
	require(sim.now - start < 4 * SEC, "each connection waits for its peer in turn");
	nodes_close();
}

/* It knows the protocol and all of the handle but one bit of the secret. */
static int call_as_stranger(const struct flow *flow)
{
	union stripe_address address = sockets_listener(nodes[RECEIVER].host);
	struct wire_greeting greeting = {
		.magic = htobe32(WIRE_MAGIC),
		.version = htobe16(WIRE_VERSION + one_in(4)),
		.kind = WIRE_CALL,
		.planes = htobe32(one_in(4) ? 0 : all_planes()),
		.near = htobe32(all_planes()),
	};
	int fd = tcp_dial(&address);

	memcpy(&greeting.callee, flow->handle + offsetof(struct wire_handle, listener),
	       sizeof(greeting.callee));
	greeting.callee.secret[random_below(sizeof(greeting.callee.secret))] ^= 1;
	greeting.callee.id = htobe32(be32toh(greeting.callee.id) + one_in(2));
	if (one_in(4))
		memset(&greeting, random_next(), sizeof(greeting));
	fiber_sleep(100 * USEC);
	if (!one_in(4))
		tcp_send(fd, &greeting,
			 one_in(2) ? sizeof(greeting) : random_below(sizeof(greeting)));
	return fd;
}

static void expect_nothing_learnt(int fd)
{
	uint8_t answer[2 * sizeof(struct wire_greeting)];
	ssize_t size = tcp_recv(fd, answer, sizeof(answer));

	for (ssize_t i = offsetof(struct wire_greeting, callee); i < size; i++)
		require(!answer[i], "a stranger is told something, at byte %zd", i);
	require(tcp_recv(fd, answer, sizeof(answer)) != -EAGAIN, "a stranger is never dropped");
	tcp_close(NULL, fd);
}

/* Half of them call before the true peer does, and half during its traffic. */
static void strangers(void)
{
	int fds[400];
	struct flow *flow;

	build();
	nodes_open();
	flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOST);
	flow->ends[SENDER].stalls_until = sim.now + 50 * MSEC;
	fiber_sleep(MSEC);
	current->host = nodes[2].host;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		if (i == ARRAY_SIZE(fds) / 2) {
			require(!flow->ends[RECEIVER].conn, "a stranger is accepted");
			flow_drain(flow, SEC);
			flow_offer(flow, 64);
		}
		fds[i] = call_as_stranger(flow);
	}
	flow_drain(flow, SEC);
	fiber_sleep(120 * SEC);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		expect_nothing_learnt(fds[i]);
	for_each_plane(plane, all_planes())
		require(!nodes[RECEIVER].host->nics[plane].stopped, "a stranger causes a fence");
	require(!nodes[RECEIVER].warnings, "a stranger is logged: %s",
		node_warning(&nodes[RECEIVER], ""));
	flow_free(flow);
	nodes_close();
}

/* The model fails any run that leaks. */
static void engine_closes_what_is_left(void)
{
	static char buffer[KIB];
	struct stripe_memory memory = { .data = buffer, .size = sizeof(buffer), .dmabuf = -1 };
	struct stripe_conn *sender = NULL, *receiver = NULL;
	uint8_t handle[STRIPE_HANDLE_SIZE];
	struct stripe_listener *listener;
	struct stripe_region *region;
	struct stripe_group group;
	bool accepts = one_in(2);

	build();
	nodes_open();
	group = node_group(&nodes[1]);
	current->host = nodes[1].host;
	require(!stripe_listen(nodes[1].engine, &group, handle, &listener), "listening fails");
	for (unsigned int turns = random_scale(1, 200); turns--; fiber_sleep(50 * USEC)) {
		current->host = nodes[1].host;
		require(receiver || !accepts || !stripe_accept(listener, &receiver),
			"accepting fails");
		current->host = nodes[0].host;
		require(sender || !stripe_connect(nodes[0].engine, &group, -1, handle, &sender),
			"connecting fails");
	}
	require(!sender || !stripe_register(sender, &memory, &region), "registering fails");
	nodes_close();
}

const struct test setup_tests[] = {
	{ "missing_device", missing_device, 1 },
	{ "memory_lock_limit", memory_lock_limit, 40 },
	{ "opening_is_all_or_nothing", opening_is_all_or_nothing, 200 },
	{ "ports_are_described", ports_are_described, 4 },
	{ "no_shared_plane", no_shared_plane, 1 },
	{ "refused_dial", refused_dial, 1 },
	{ "no_plane_works", no_plane_works, 8 },
	{ "wrong_gid_index", wrong_gid_index, 1 },
	{ "other_version", other_version, 1 },
	{ "foreign_handle", foreign_handle, 4 },
	{ "too_few_queue_pairs", too_few_queue_pairs, 1 },
	{ "user_chooses_the_class", user_chooses_the_class, 4 },
	{ "key_given_for_its_index", key_given_for_its_index, 1 },
	{ "port_requires_grh", port_requires_grh, 1 },
	{ "late_caller", late_caller, 1 },
	{ "no_caller", no_caller, 1 },
	{ "abort_in_an_outage", abort_in_an_outage, 1 },
	{ "strangers", strangers, 2 },
	{ "engine_closes_what_is_left", engine_closes_what_is_left, 100 },
	{}
};
