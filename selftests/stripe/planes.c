// SPDX-License-Identifier: GPL-2.0
/* One connection on four planes, and one thing that happens to them. */
#include <inttypes.h>

#include "flow.h"
#include "model/fault.h"
#include "model/sockets.h"
#include "model/transport.h"
#include "tests.h"

#define SOON_NS		SEC
/* Longer than the longest hold-down. */
#define RETURN_NS	(6 * SEC)

static struct flow *flow;

static void build(void)
{
	fabric_plain(2, 4);
	nodes_build();
}

static void move(unsigned int messages)
{
	flow_offer(flow, messages);
	flow_drain(flow, SOON_NS);
}

static void start(enum area_kind kind)
{
	nodes_open();
	flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], kind);
	move(0);
	fiber_sleep(50 * MSEC);
}

static void finish(void)
{
	flow_end(flow);
	flow_drain(flow, SOON_NS);
	flow_free(flow);
	nodes_close();
}

static struct nic *nic_of(enum side side, unsigned int plane)
{
	return &nodes[side].host->nics[plane];
}

static void expect_loaded(unsigned int expected)
{
	unsigned int loaded = 0;

	for_each_plane(plane, all_planes())
		nic_of(RECEIVER, plane)->placed = 0;
	move(32);
	for_each_plane(plane, all_planes())
		loaded |= !!nic_of(RECEIVER, plane)->placed << plane;
	require(loaded == expected, "planes %#x carry load, and not %#x", loaded, expected);
}

static void expect_warnings(unsigned int count)
{
	for (enum side side = SENDER; side <= RECEIVER; side++)
		require(nodes[side].warnings == count, "host%u has warned %u times, and not %u: %s",
			side, nodes[side].warnings, count, node_warning(&nodes[side], "") ?: "");
}

static void expect_no_fence(void)
{
	for (enum side side = SENDER; side <= RECEIVER; side++)
		for_each_plane(plane, all_planes())
			require(!nic_of(side, plane)->stopped, "plane %u was fenced", plane);
	expect_warnings(0);
}

/* Returns with messages in flight. */
static void get_going(void)
{
	flow_offer(flow, 32);
	fiber_sleep(random_between(15 * USEC, 60 * USEC));
}

static void healthy_planes_share(void)
{
	uint64_t sent = 0, received = 0;

	build();
	start(AREA_HOST);
	expect_loaded(0xf);
	fiber_sleep(100 * MSEC);
	for_each_plane(plane, all_planes()) {
		sent += node_stats(&nodes[SENDER], plane).sent;
		received += node_stats(&nodes[RECEIVER], plane).received;
	}
	require(sent == flow->ends[SENDER].bytes && received == sent,
		"the totals say %" PRIu64 " bytes sent and %" PRIu64 " received", sent, received);
	expect_no_fence();
	finish();
}

static void leaving_and_returning_are_logged_once(void)
{
	static const enum fault faults[] = {
		FAULT_CARRIER, FAULT_BLACK_HOLE, FAULT_DROP_SENT, FAULT_SMALL_MTU, FAULT_NO_ADDRESS,
		FAULT_VANISH,
	};
	enum fault fault = faults[random_below(ARRAY_SIZE(faults))];
	enum side side = random_below(2);

	build();
	start(AREA_HOST);
	for (unsigned int round = 0; round < 3; round++) {
		get_going();
		fault_begin(nic_of(side, 2), fault);
		move(32);
		fiber_sleep(3 * SEC);
		expect_loaded(0xb);
		expect_warnings(2 * round + 1);
		require(node_warning(&nodes[side], "sim_2"), "the line does not name the device");
		require(node_stats(&nodes[side], 2).out == 1, "the plane is not counted as out");
		fault_end(nic_of(side, 2), fault);
		fiber_sleep(RETURN_NS);
		expect_loaded(0xf);
		expect_warnings(2 * round + 2);
		require(!node_stats(&nodes[side], 2).out, "the plane is still counted as out");
	}
	finish();
}

static void drain_empties_a_plane(void)
{
	enum side side = random_below(2);

	build();
	start(AREA_HOST);
	get_going();
	node_hint(&nodes[side], 1, STRIPE_HINT_DRAINED);
	fiber_sleep(100 * MSEC);
	expect_loaded(0xd);

	/* The cable is changed, and nothing waits for it. */
	fault_begin(nic_of(side, 1), FAULT_CARRIER);
	flow_offer(flow, 32);
	flow_drain(flow, MSEC);
	fiber_sleep(SEC);
	fault_end(nic_of(side, 1), FAULT_CARRIER);
	node_hint(&nodes[side], 1, STRIPE_HINT_NONE);
	fiber_sleep(RETURN_NS);
	expect_loaded(0xf);
	finish();
}

static void drained_plane_is_the_last_resort(void)
{
	build();
	start(AREA_HOST);
	node_hint(&nodes[random_below(2)], 1, STRIPE_HINT_DRAINED);
	fiber_sleep(100 * MSEC);
	get_going();
	planes_fail(0xd, FAULT_BLACK_HOLE);
	move(0);
	expect_loaded(0x2);
	finish();
}

static void standby_takes_over_and_hands_back(void)
{
	build();
	nodes[SENDER].near = 0x1;
	nodes[RECEIVER].near = 0x1;
	start(AREA_HOST);
	expect_loaded(0x1);
	get_going();
	planes_fail(0x7, FAULT_BLACK_HOLE);
	flow_drain(flow, RETURN_NS);
	expect_loaded(0x8);
	planes_mend(0x7, FAULT_BLACK_HOLE);
	fiber_sleep(RETURN_NS);
	expect_loaded(0x1);
	finish();
}

static void pause_fences_nothing(void)
{
	build();
	start(AREA_HOST);
	get_going();
	planes_fail(0xf, FAULT_PAUSE);
	fiber_sleep(100 * MSEC);
	/* Switches do not all resume in the same instant. */
	for_each_plane(plane, all_planes()) {
		planes_mend(1U << plane, FAULT_PAUSE);
		fiber_sleep(random_below(200 * USEC));
	}
	move(32);
	fiber_sleep(100 * MSEC);
	expect_no_fence();
	finish();
}

/* TCP shares the planes' fate, so its backoff has grown long by then. */
static void traffic_resumes_after_an_outage(void)
{
	static const enum fault faults[] = { FAULT_CARRIER, FAULT_BLACK_HOLE, FAULT_VANISH };
	enum fault fault = faults[random_below(ARRAY_SIZE(faults))];

	build();
	fabric.tcp_route = TCP_ANY_PLANE;
	fabric.neighbours_expire = true;
	start(AREA_HOST);
	get_going();
	planes_fail(0xf, fault);
	fiber_sleep(random_scale(100 * MSEC, 60 * SEC));
	planes_mend(1U << random_below(4), fault);
	flow_drain(flow, 2 * SEC);
	finish();
}

static void forbid_tcp(struct host *from, uint8_t *data, size_t size)
{
	fail("host%u's stream never settles", from->index);
}

/* Every waiting receive then needs a new key for every plane, and again on each new stream. */
static void all_nics_are_reset(void)
{
	fabric_plain(2, PLANES_MAX);
	nodes_build();
	start(AREA_HOLLOW);
	flow->depth = STRIPE_RECVS_MAX;
	flow->nap_max_ns = 10 * MSEC;
	flow->ends[SENDER].stalls_until = sim.now + 3 * RETURN_NS;
	flow_offer(flow, STRIPE_RECVS_MAX);
	fiber_sleep(MSEC);
	planes_fail(all_planes(), FAULT_VANISH);
	fiber_sleep(SEC);
	planes_mend(all_planes(), FAULT_VANISH);
	fiber_sleep(RETURN_NS);
	sockets_break(nodes[random_below(2)].host);
	fiber_sleep(RETURN_NS);
	fabric.on_tcp = forbid_tcp;
	flow_drain(flow, RETURN_NS);
	fabric.on_tcp = NULL;
	expect_loaded(all_planes());
	finish();
}

static void swallow_next_ack(struct packet *packet)
{
	if (packet->payload)
		fault_begin(packet->from, FAULT_VANISH);
}

/* The sender's NIC says that the ack has arrived, and TCP cannot carry the goodbye. */
static void close_outlasts_a_swallowed_ack(void)
{
	build();
	start(AREA_HOST);
	fabric.tcp_route = TCP_NO_ROUTE;
	fabric.on_packet = swallow_next_ack;
	flow->size = KIB;
	flow_offer(flow, 1);
	finish();
}

static void pause_receiver(struct packet *packet)
{
	if (packet->payload)
		packet->to->faults.paused = true;
}

/* No ack gets out, and the stream comes back only after the receiver has begun to close. */
static void goodbye_is_repeated_on_a_new_stream(void)
{
	fabric_plain(2, 1);
	nodes_build();
	start(AREA_HOST);
	fiber_sleep(1500 * MSEC);
	sockets_break(nodes[SENDER].host);
	sockets_break(nodes[RECEIVER].host);
	fabric.on_packet = pause_receiver;
	flow->size = KIB;
	flow_offer(flow, 1);
	finish();
}

/* A rank may compute for longer than the timeout. */
static void slow_peer_is_no_error(void)
{
	build();
	nodes[SENDER].config.timeout_ns = 2 * SEC;
	nodes[RECEIVER].config.timeout_ns = 2 * SEC;
	start(AREA_HOST);
	flow->nap_max_ns = 10 * MSEC;
	flow->ends[random_below(2)].stalls_until = sim.now + 10 * SEC;
	flow_offer(flow, 32);
	flow_drain(flow, 11 * SEC);
	expect_no_fence();
	finish();
}

static void idle_caller_fences_nothing(void)
{
	build();
	start(AREA_HOST);
	get_going();
	flow->ends[random_below(2)].stalls_until = sim.now + 500 * MSEC;
	move(32);
	expect_no_fence();
	finish();
}

static void fence_needs_no_tcp_and_no_caller(void)
{
	build();
	start(AREA_HOST);
	fabric.tcp_down = true;
	flow_offer(flow, flow->depth);
	fiber_sleep(8 * USEC);
	flow->ends[RECEIVER].stalls_until = sim.now + 500 * MSEC;
	planes_fail(0x3, FAULT_BLACK_HOLE);
	fiber_sleep(300 * MSEC);
	require(flow->ends[SENDER].done == flow->depth, "the sender waits for the receiver's calls");
	require(nic_of(RECEIVER, 0)->stopped, "nothing was fenced");
	finish();
}

static void flush_reads_through_every_nic(void)
{
	build();
	start(one_in(2) ? AREA_GPU : AREA_DMABUF);
	expect_loaded(0xf);
	for_each_plane(plane, all_planes())
		require(nic_of(RECEIVER, plane)->flushes, "plane %u was never flushed", plane);
	finish();
}

static uint64_t count_flushes(void)
{
	uint64_t count = 0;

	for_each_plane(plane, all_planes())
		count += nic_of(RECEIVER, plane)->flushes;
	return count;
}

/* The message arrives while the caller is away, and then the one NIC that wrote it dies. */
static void flush_outlives_its_nic(void)
{
	build();
	start(AREA_GPU);
	flow->size = KIB;
	flow->nap_max_ns = random_scale(100 * USEC, 100 * MSEC);
	flow_offer(flow, 1);
	fiber_sleep(USEC);
	flow->ends[RECEIVER].stalls_until = sim.now + 100 * MSEC;
	fiber_sleep(50 * MSEC);
	for_each_plane(plane, all_planes())
		if (nic_of(RECEIVER, plane)->placed)
			fault_begin(nic_of(RECEIVER, plane), FAULT_VANISH);
	flow_drain(flow, RETURN_NS);
	require(count_flushes(), "no other NIC has flushed");
	require(node_warning(&nodes[RECEIVER], "flush"), "the detour is not logged");
	finish();
}

static void flush_follows_a_new_address(void)
{
	build();
	fabric.infiniband = one_in(2);
	start(AREA_GPU);
	fault_begin(nic_of(RECEIVER, 2), fabric.infiniband || one_in(2) ? FAULT_NEW_ADDRESS :
									 FAULT_GID_MOVES);
	move(32);
	fiber_sleep(RETURN_NS);
	nic_of(RECEIVER, 2)->flushes = 0;
	expect_loaded(0xf);
	require(nic_of(RECEIVER, 2)->flushes, "the flush still uses the old address");
	finish();
}

/* Too few bursts follow for the plane's bad measurement to fade. */
static void slow_plane_is_tried_again(void)
{
	build();
	start(AREA_HOST);
	nic_of(SENDER, 2)->faults.slowdown = 200;
	move(32);
	nic_of(SENDER, 2)->faults.slowdown = 0;
	fiber_sleep(RETURN_NS);
	expect_loaded(0xf);
	finish();
}

/* As between two sites. */
static void long_planes_share(void)
{
	build();
	fabric.delay_ns = random_between(MSEC, 10 * MSEC);
	start(AREA_HOST);
	fiber_sleep(SEC);
	expect_loaded(0xf);
	expect_no_fence();
	finish();
}

const struct test plane_tests[] = {
	{ "healthy_planes_share", healthy_planes_share, 1 },
	{ "long_planes_share", long_planes_share, 8 },
	{ "leaving_and_returning_are_logged_once", leaving_and_returning_are_logged_once, 16 },
	{ "drain_empties_a_plane", drain_empties_a_plane, 4 },
	{ "drained_plane_is_the_last_resort", drained_plane_is_the_last_resort, 4 },
	{ "standby_takes_over_and_hands_back", standby_takes_over_and_hands_back, 4 },
	{ "pause_fences_nothing", pause_fences_nothing, 8 },
	{ "traffic_resumes_after_an_outage", traffic_resumes_after_an_outage, 40 },
	{ "all_nics_are_reset", all_nics_are_reset, 4 },
	{ "close_outlasts_a_swallowed_ack", close_outlasts_a_swallowed_ack, 8 },
	{ "goodbye_is_repeated_on_a_new_stream", goodbye_is_repeated_on_a_new_stream, 1 },
	{ "slow_peer_is_no_error", slow_peer_is_no_error, 4 },
	{ "idle_caller_fences_nothing", idle_caller_fences_nothing, 4 },
	{ "fence_needs_no_tcp_and_no_caller", fence_needs_no_tcp_and_no_caller, 1 },
	{ "flush_reads_through_every_nic", flush_reads_through_every_nic, 4 },
	{ "flush_outlives_its_nic", flush_outlives_its_nic, 16 },
	{ "flush_follows_a_new_address", flush_follows_a_new_address, 8 },
	{ "slow_plane_is_tried_again", slow_plane_is_tried_again, 1 },
	{}
};
