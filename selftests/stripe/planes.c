// SPDX-License-Identifier: GPL-2.0
/* Planes that leave, return, stand by, pause or are drained. */
#include <inttypes.h>

#include "model/fault.h"
#include "pair.h"
#include "tests.h"

static void healthy_planes_share(void)
{
	uint64_t sent = 0, received = 0;

	pair_build();
	pair_start(AREA_HOST);
	expect_loaded(0xf);
	fiber_sleep(100 * MSEC);
	for_each_plane(plane, all_planes()) {
		sent += node_stats(&nodes[SENDER], plane).sent;
		received += node_stats(&nodes[RECEIVER], plane).received;
	}
	require(sent == pair->ends[SENDER].bytes && received == sent,
		"the totals say %" PRIu64 " bytes sent and %" PRIu64 " received", sent, received);
	expect_no_fence();
	pair_finish();
}

static void leaving_and_returning_are_logged_once(void)
{
	static const enum fault faults[] = {
		FAULT_CARRIER, FAULT_BLACK_HOLE, FAULT_DROP_SENT, FAULT_SMALL_MTU, FAULT_NO_ADDRESS,
		FAULT_VANISH,
	};
	enum fault fault = faults[random_below(ARRAY_SIZE(faults))];
	enum side side = random_below(2);

	pair_build();
	pair_start(AREA_HOST);
	for (unsigned int round = 0; round < 3; round++) {
		get_going();
		fault_begin(nic_of(side, 2), fault);
		pair_move(32);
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
	pair_finish();
}

static void drain_empties_a_plane(void)
{
	enum side side = random_below(2);

	pair_build();
	pair_start(AREA_HOST);
	get_going();
	node_hint(&nodes[side], 1, STRIPE_HINT_DRAINED);
	fiber_sleep(100 * MSEC);
	expect_loaded(0xd);

	/* The cable is changed, and nothing waits for it. */
	fault_begin(nic_of(side, 1), FAULT_CARRIER);
	flow_offer(pair, 32);
	flow_drain(pair, MSEC);
	fiber_sleep(SEC);
	fault_end(nic_of(side, 1), FAULT_CARRIER);
	node_hint(&nodes[side], 1, STRIPE_HINT_NONE);
	fiber_sleep(RETURN_NS);
	expect_loaded(0xf);
	pair_finish();
}

static void drained_plane_is_the_last_resort(void)
{
	pair_build();
	pair_start(AREA_HOST);
	node_hint(&nodes[random_below(2)], 1, STRIPE_HINT_DRAINED);
	fiber_sleep(100 * MSEC);
	get_going();
	planes_fail(0xd, FAULT_BLACK_HOLE);
	pair_move(0);
	expect_loaded(0x2);
	pair_finish();
}

static void standby_takes_over_and_hands_back(void)
{
	pair_build();
	nodes[SENDER].near = 0x1;
	nodes[RECEIVER].near = 0x1;
	pair_start(AREA_HOST);
	expect_loaded(0x1);
	get_going();
	planes_fail(0x7, FAULT_BLACK_HOLE);
	flow_drain(pair, RETURN_NS);
	expect_loaded(0x8);
	planes_mend(0x7, FAULT_BLACK_HOLE);
	fiber_sleep(RETURN_NS);
	expect_loaded(0x1);
	pair_finish();
}

static void standby_that_cannot_reach_the_gpu(void)
{
	enum side side = random_below(2);

	pair_build();
	nodes[SENDER].near = 0x1;
	nodes[RECEIVER].near = 0x1;
	nic_of(side, 1)->shuns_gpu = true;
	nic_of(side, 2)->shuns_gpu = true;
	pair_start(AREA_GPU);
	expect_loaded(0x1);
	require(node_warning(&nodes[side], "cannot reach the GPU"), "the standby is not named");
	get_going();
	planes_fail(0x1, FAULT_BLACK_HOLE);
	flow_drain(pair, RETURN_NS);
	expect_loaded(0x8);
	require(nic_of(RECEIVER, 0)->relaxed, "the near port writes in strict order");
	require(!nic_of(RECEIVER, 3)->relaxed, "a standby may reorder its writes to the GPU");
	pair_finish();
}

/* As under incast, which stops one plane for some milliseconds at a time. */
static void short_pauses_soon_fence_nothing(void)
{
	uint64_t faults = 0;

	pair_build();
	pair_start(AREA_HOST);
	for (unsigned int round = 0; round < 8; round++) {
		if (round == 4)
			faults = node_stats(&nodes[SENDER], 1).faults;
		get_going();
		planes_fail(0x2, FAULT_PAUSE);
		fiber_sleep(8 * MSEC);
		planes_mend(0x2, FAULT_PAUSE);
		pair_move(4096);
		fiber_sleep(2 * SEC);
	}
	require(faults, "the first pauses fence nothing, so they show nothing");
	require(node_stats(&nodes[SENDER], 1).faults == faults, "the plane is fenced every time");
	pair_finish();
}

static void pause_fences_nothing(void)
{
	pair_build();
	pair_start(AREA_HOST);
	get_going();
	planes_fail(0xf, FAULT_PAUSE);
	fiber_sleep(100 * MSEC);
	/* Switches do not all resume in the same instant. */
	for_each_plane(plane, all_planes()) {
		planes_mend(1U << plane, FAULT_PAUSE);
		fiber_sleep(random_below(200 * USEC));
	}
	pair_move(32);
	fiber_sleep(100 * MSEC);
	expect_no_fence();
	pair_finish();
}

/* A rank may compute for longer than the timeout. */
static void slow_peer_is_no_error(void)
{
	pair_build();
	nodes[SENDER].config.timeout_ns = 2 * SEC;
	nodes[RECEIVER].config.timeout_ns = 2 * SEC;
	pair_start(AREA_HOST);
	pair->nap_max_ns = 10 * MSEC;
	pair->ends[random_below(2)].stalls_until = sim.now + 10 * SEC;
	flow_offer(pair, 32);
	flow_drain(pair, 11 * SEC);
	expect_no_fence();
	pair_finish();
}

static void idle_caller_fences_nothing(void)
{
	pair_build();
	pair_start(AREA_HOST);
	get_going();
	pair->ends[random_below(2)].stalls_until = sim.now + 500 * MSEC;
	pair_move(32);
	expect_no_fence();
	pair_finish();
}

/* Too few bursts follow for the plane's bad measurement to fade. */
static void slow_plane_is_tried_again(void)
{
	pair_build();
	pair_start(AREA_HOST);
	nic_of(SENDER, 2)->faults.slowdown = 200;
	pair_move(32);
	nic_of(SENDER, 2)->faults.slowdown = 0;
	fiber_sleep(RETURN_NS);
	expect_loaded(0xf);
	pair_finish();
}

/* As between two sites. */
static void long_planes_share(void)
{
	pair_build();
	fabric.delay_ns = random_between(MSEC, 10 * MSEC);
	pair_start(AREA_HOST);
	fiber_sleep(SEC);
	expect_loaded(0xf);
	expect_no_fence();
	pair_finish();
}

/* As in an all-to-all: each write waits its turn in the NIC, while a standby answers at once. */
static void crowded_port_is_not_fenced(void)
{
	struct flow *flows[160];

	pair_build();
	fabric.burst = random_between(2, 8);
	nodes[SENDER].near = 0x1;
	nodes[RECEIVER].near = 0x1;
	nodes_open();
	for (unsigned int i = 0; i < ARRAY_SIZE(flows); i++) {
		flows[i] = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOLLOW);
		flows[i]->size = 512 * KIB;
		flow_drain(flows[i], SOON_NS);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(flows); i++)
		flow_offer(flows[i], 2);
	for (unsigned int i = 0; i < ARRAY_SIZE(flows); i++)
		flow_drain(flows[i], SOON_NS);
	expect_no_fence();
	require(!nic_of(RECEIVER, 1)->placed, "the standby has carried traffic");
	for (unsigned int i = 0; i < ARRAY_SIZE(flows); i++)
		flow_free(flows[i]);
	nodes_close();
}

/* A storage VLAN, say, has IPv4, whichever family the planes have. */
static void port_prefers_its_own_address(void)
{
	pair_build();
	fabric.ipv6 = !one_in(4);
	for (enum side side = SENDER; side <= RECEIVER; side++) {
		for_each_plane(plane, all_planes()) {
			nic_of(side, plane)->gid_index = 3;
			nic_of(side, plane)->has_vlan = true;
		}
	}
	pair_start(AREA_HOST);
	expect_loaded(0xf);
	expect_no_fence();
	pair_finish();
}

const struct test plane_tests[] = {
	{ "healthy_planes_share", healthy_planes_share, 1 },
	{ "port_prefers_its_own_address", port_prefers_its_own_address, 4 },
	{ "long_planes_share", long_planes_share, 8 },
	{ "leaving_and_returning_are_logged_once", leaving_and_returning_are_logged_once, 16 },
	{ "drain_empties_a_plane", drain_empties_a_plane, 4 },
	{ "drained_plane_is_the_last_resort", drained_plane_is_the_last_resort, 4 },
	{ "standby_takes_over_and_hands_back", standby_takes_over_and_hands_back, 4 },
	{ "standby_that_cannot_reach_the_gpu", standby_that_cannot_reach_the_gpu, 8 },
	{ "short_pauses_soon_fence_nothing", short_pauses_soon_fence_nothing, 1 },
	{ "pause_fences_nothing", pause_fences_nothing, 8 },
	{ "crowded_port_is_not_fenced", crowded_port_is_not_fenced, 2 },
	{ "slow_peer_is_no_error", slow_peer_is_no_error, 4 },
	{ "idle_caller_fences_nothing", idle_caller_fences_nothing, 4 },
	{ "slow_plane_is_tried_again", slow_plane_is_tried_again, 1 },
	{}
};
