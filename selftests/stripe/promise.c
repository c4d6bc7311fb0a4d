// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded schedules: a fabric, connections, traffic and faults, all by chance. traffic.c checks
 * each message meanwhile, and the model each verb. The properties differ in how the story ends.
 */
#include <stdio.h>
#include <string.h>

#include "model/fault.h"
#include "schedule.h"
#include "tests.h"

#define FLOWS_MAX	3
#define ROUNDS_MAX	16
/* Longer than the worst hold-down, failed address resolution and slow commands together. */
#define PATIENCE_NS	(20 * SEC)
#define TIMEOUT_NS	(6 * SEC)

static struct story {
	struct flow *flows[FLOWS_MAX];
	unsigned int flow_count;
	unsigned int shared;	/* a plane that every group has */
} story;

#define for_each_flow(it) \
	for (typeof(*story.flows) *each = story.flows, it; \
	     each < story.flows + story.flow_count && ((it) = *each); each++)

static void draw_fabric(void)
{
	static const unsigned int rates[] = { 10000, 25000, 100000, 400000 };
	unsigned int hosts = one_in(8) ? 3 : 2;

	fabric_plain(hosts, one_in(8) ? random_between(1, PLANES_MAX) : random_between(2, 4));
	fabric.mbps = rates[random_below(ARRAY_SIZE(rates))];
	fabric.infiniband = one_in(4);
	fabric.ipv6 = one_in(4);
	fabric.neighbours_expire = one_in(2);
	fabric.loopback_needs_carrier = fabric.infiniband || one_in(2);
	fabric.lost_queues_fail = one_in(3);
	fabric.delay_ns = random_scale(USEC, 50 * USEC);
	fabric.command_ns = random_scale(10 * USEC, 2 * MSEC);
	fabric.commands = one_in(4) ? 1 : COMMANDS_MAX;
	fabric.burst = one_in(8) ? 2 : 8;
	fabric.poll_ns = random_scale(500, 50 * USEC);
	fabric.preempt_one_in = one_in(2) ? random_scale(8, 256) : 0;
	fabric.tcp_route = random_below(3);
	fabric.tcp_unreachable = one_in(2);
	fabric.tcp_trickles = one_in(4);
	story.shared = fabric.tcp_route == TCP_FIRST_PLANE ? 0 : random_below(fabric.planes);
}

static void draw_node(struct node *node, bool unlike, bool soft)
{
	for (unsigned int i = 0; i < fabric.planes; i++)
		node->config.ports[i].soft = soft;
	for_each_plane(plane, all_planes()) {
		struct nic *nic = &node->host->nics[plane];

		nic->port = one_in(8) ? 2 : 1;
		nic->mtu = one_in(16) ? IBV_MTU_1024 : IBV_MTU_4096;
	}
	if (!unlike)
		return;
	for_each_plane(plane, all_planes())
		if (plane != story.shared && one_in(4))
			node->planes &= ~(1U << plane);
	do
		node->near = random_next() & node->planes;
	while (!node->near);
}

static struct flow *draw_flow(void)
{
	unsigned int from = random_below(fabric.host_count);
	unsigned int to = (from + random_between(1, fabric.host_count - 1)) % fabric.host_count;
	enum area_kind kind = one_in(3) ? random_between(AREA_GPU, AREA_DMABUF) : AREA_HOST;
	struct flow *flow = flow_start(&nodes[from], &nodes[to], kind);

	flow->depth = one_in(3) ? STRIPE_RECVS_MAX : random_scale(1, STRIPE_RECVS_MAX);
	flow->nap_min_ns = random_scale(20 * USEC, 500 * USEC);
	flow->nap_max_ns = random_scale(2 * MSEC, 32 * MSEC);
	flow->erratic = true;
	return flow;
}

static void begin_with(uint64_t timeout_ns, bool unlike)
{
	bool soft = one_in(8);

	draw_fabric();
	nodes_build();
	for (unsigned int i = 0; i < fabric.host_count; i++) {
		draw_node(&nodes[i], unlike, soft);
		nodes[i].config.timeout_ns = timeout_ns;
	}
	nodes_open();
	story.flow_count = one_in(4) ? random_between(2, FLOWS_MAX) : 1;
	for (unsigned int i = 0; i < story.flow_count; i++)
		story.flows[i] = draw_flow();
}

static void begin(uint64_t timeout_ns)
{
	begin_with(timeout_ns, one_in(3));
}

static void drain(void)
{
	for_each_flow(flow)
		flow_drain(flow, PATIENCE_NS);
}

static void offer(void)
{
	for_each_flow(flow) {
		bool many = one_in(3);

		flow->size = 0;
		flow->mixed_max = many ? random_scale(1, 8 * KIB) :
					 random_scale(64 * KIB, 512 * KIB);
		flow_offer(flow, many ? random_between(1, 48) : random_between(1, 4));
	}
}

/* Ends with traffic under way, and faults yet to strike. */
static void suffer(unsigned int spared)
{
	if (!one_in(5))
		drain();
	schedule_begin(story.flows, story.flow_count, spared);
	for (unsigned int rounds = random_scale(2, ROUNDS_MAX); rounds--;) {
		for (unsigned int faults = random_below(4); faults--;)
			schedule_add();
		offer();
		if (rounds && spared && one_in(2))
			drain();
		if (rounds)
			fiber_sleep(random_scale(10 * USEC, 500 * MSEC));
	}
}

static void finish(void)
{
	for_each_flow(flow)
		flow_free(flow);
	nodes_close();
}

/* Each end closes the moment that it is done, and the other must still finish. */
static void end_in_order(void)
{
	for_each_flow(flow)
		flow_end(flow);
	drain();
	for_each_flow(flow)
		for (enum side side = SENDER; side <= RECEIVER; side++)
			flow_wait_closed(flow, side, PATIENCE_NS);
}

static void survive(void)
{
	suffer(1U << story.shared);
	end_in_order();
	schedule_stop();
	finish();
}

static void one_plane_is_enough(void)
{
	begin(one_in(2) ? 300 * SEC : 0);
	survive();
}

/* The set-up network dies for good, once every plane is connected. */
static void planes_need_no_tcp(void)
{
	begin_with(300 * SEC, false);
	drain();
	fiber_sleep(SEC);
	fabric.tcp_route = TCP_NO_ROUTE;
	survive();
}

/* A queue pair that is stopped flushes as it should, but still lets writes land. */
static void with_leaking_fence(void)
{
	begin(0);
	fabric.fence_leaks = true;
	survive();
}

static void with_idle_flush(void)
{
	begin(0);
	fabric.flush_is_idle = true;
	survive();
}

/* Threads lose their CPUs and callers nap, but no plane is at fault. */
static void healthy_planes_stay(void)
{
	begin(TIMEOUT_NS);
	for (unsigned int rounds = random_between(1, 8); rounds--;) {
		offer();
		fiber_sleep(random_scale(10 * USEC, 200 * MSEC));
	}
	drain();
	for (struct node *node = nodes; node < nodes + fabric.host_count; node++)
		require(!node->warnings, "host%u warns: %s", node->host->index,
			node_warning(node, ""));
	end_in_order();
	finish();
}

/* Any call may then fail, but none may hang, leak, or deliver a wrong byte. */
static void scarcity_is_an_error_at_worst(void)
{
	begin(TIMEOUT_NS);
	if (one_in(2))
		drain();
	fabric.refuse_one_in = random_scale(4, 128);
	schedule_begin(story.flows, story.flow_count, 0);
	for (unsigned int rounds = random_between(1, 4); rounds--;) {
		schedule_add();
		offer();
		fiber_sleep(random_scale(MSEC, SEC));
	}
	schedule_stop();
	fabric_mend();
	fabric.refuse_one_in = 0;
	for_each_flow(flow)
		flow_end(flow);
	for_each_flow(flow) {
		if (flow->listening)
			flow_wait_closed(flow, SENDER, TIMEOUT_NS + PATIENCE_NS);
		/* A listener cannot know of a caller that failed before it called. */
		if (flow->ends[SENDER].conn || flow->ends[RECEIVER].conn)
			flow_wait_closed(flow, RECEIVER, TIMEOUT_NS + PATIENCE_NS);
	}
	finish();
}

static void suffer_and_mend(void)
{
	suffer(0);
	fiber_sleep(random_scale(100 * USEC, SEC));
	schedule_stop();
	fabric_mend();
	drain();
}

static bool lacks_a_plane(const struct flow *flow, unsigned int planes)
{
	for_each_plane(plane, planes)
		if (node_stats(flow->ends[SENDER].node, plane).out)
			return true;
	return false;
}

static void expect_load(struct flow *flow)
{
	const struct node *from = flow->ends[SENDER].node, *to = flow->ends[RECEIVER].node;
	uint64_t deadline = sim.now + PATIENCE_NS, nap = 10 * MSEC;
	unsigned int idle = from->near & to->near;

	flow->size = 64 * KIB * fabric.planes;
	for (; idle; fiber_sleep(nap), nap += nap / 2) {
		require(sim.now < deadline, "the mended planes %#x carry nothing", idle);
		if (lacks_a_plane(flow, idle) && nap < SEC)
			continue;
		for_each_plane(plane, idle)
			to->host->nics[plane].placed = 0;
		flow_offer(flow, 2);
		flow_drain(flow, PATIENCE_NS);
		for_each_plane(plane, idle)
			if (to->host->nics[plane].placed)
				idle &= ~(1U << plane);
		if (!idle)
			return;
	}
}

static void mended_planes_return(void)
{
	begin(300 * SEC);
	suffer_and_mend();
	expect_load(story.flows[0]);
	end_in_order();
	finish();
}

static void expect_timeout(const struct end *end, const struct end *peer, uint64_t since)
{
	const char *line;
	char name[32];

	require(end->failed_at >= since + TIMEOUT_NS - 100 * MSEC,
		"%s gives up after only %.3f s", end->name,
		(double)(end->failed_at - since) / SEC);
	if (end->error == -ECONNRESET && peer->error == -ETIMEDOUT)
		return;
	require(end->error == -ETIMEDOUT, "%s gets error %d", end->name, end->error);
	snprintf(name, sizeof(name), "host%u", peer->node->host->index);
	line = node_warning(end->node, name);
	require(line, "%s does not name its peer", end->name);
	if (story.flow_count > 1)
		return;
	for_each_plane(plane, end->node->planes & peer->node->planes)
		require(strstr(line, end->node->host->nics[plane].device.name),
			"plane %u is not named in: %s", plane, line);
}

static void no_plane_is_an_error(void)
{
	static const enum fault deadly[] = {
		FAULT_CARRIER, FAULT_BLACK_HOLE, FAULT_DROP_SENT, FAULT_DROP_RECEIVED, FAULT_PAUSE,
		FAULT_NO_ADDRESS, FAULT_VANISH, FAULT_SMALL_MTU,
	};
	uint64_t since;

	begin(TIMEOUT_NS);
	offer();
	drain();
	since = sim.now;
	for_each_plane(plane, all_planes())
		planes_fail(1U << plane, deadly[random_below(ARRAY_SIZE(deadly))]);
	for_each_flow(flow) {
		flow->size = 64 * KIB;
		flow_offer(flow, 4);
	}
	for_each_flow(flow) {
		flow_wait_closed(flow, SENDER, TIMEOUT_NS + PATIENCE_NS);
		flow_wait_closed(flow, RECEIVER, PATIENCE_NS);
		expect_timeout(&flow->ends[SENDER], &flow->ends[RECEIVER], since);
		expect_timeout(&flow->ends[RECEIVER], &flow->ends[SENDER], since);
	}
	finish();
}

/* One end goes, in mid-message. The other waits for more than it can have got. */
static void lose_peer(bool closes, bool power_off)
{
	enum side lost = random_below(2);
	struct flow *flow;
	int err;

	begin(power_off ? TIMEOUT_NS : 0);
	flow = story.flows[0];
	drain();
	suffer(1U << story.shared);
	fiber_sleep(random_scale(USEC, 10 * MSEC));
	if (!closes)
		host_kill(flow->ends[lost].node->host, power_off);
	flow_quit(flow, lost);
	flow_offer(flow, BATCHES_KEPT);
	err = flow_wait_closed(flow, !lost, TIMEOUT_NS + PATIENCE_NS);
	require(err == (power_off ? -ETIMEDOUT : -ECONNRESET), "a lost peer gives error %d", err);
	schedule_stop();
	finish();
}

static void dead_peer_is_an_error(void)
{
	lose_peer(false, one_in(4));
}

static void closed_peer_is_an_error(void)
{
	lose_peer(true, false);
}

const struct test promise_tests[] = {
	{ "one_plane_is_enough", one_plane_is_enough, 5000 },
	{ "planes_need_no_tcp", planes_need_no_tcp, 1000 },
	{ "mended_planes_return", mended_planes_return, 2800 },
	{ "no_plane_is_an_error", no_plane_is_an_error, 200 },
	{ "dead_peer_is_an_error", dead_peer_is_an_error, 500 },
	{ "closed_peer_is_an_error", closed_peer_is_an_error, 500 },
	{ "healthy_planes_stay", healthy_planes_stay, 500 },
	{ "scarcity_is_an_error_at_worst", scarcity_is_an_error_at_worst, 500 },
	{ "replay_without_fence_is_caught", with_leaking_fence, 1000, "a late write" },
	{ "idle_flush_is_caught", with_idle_flush, 100, "wrong bytes" },
	{}
};
