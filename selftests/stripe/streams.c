// SPDX-License-Identifier: GPL-2.0
/* Recovery and closing, when the TCP stream fails too. */
#include "model/fault.h"
#include "model/sockets.h"
#include "model/transport.h"
#include "pair.h"
#include "tests.h"

/* TCP shares the planes' fate, so its backoff has grown long by then. */
static void traffic_resumes_after_an_outage(void)
{
	static const enum fault faults[] = { FAULT_CARRIER, FAULT_BLACK_HOLE, FAULT_VANISH };
	enum fault fault = faults[random_below(ARRAY_SIZE(faults))];

	pair_build();
	fabric.tcp_route = TCP_ANY_PLANE;
	fabric.neighbours_expire = true;
	pair_start(AREA_HOST);
	get_going();
	planes_fail(0xf, fault);
	fiber_sleep(random_scale(100 * MSEC, 60 * SEC));
	planes_mend(1U << random_below(4), fault);
	flow_drain(pair, 2 * SEC);
	pair_finish();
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
	pair_start(AREA_HOLLOW);
	pair->depth = STRIPE_RECVS_MAX;
	pair->nap_max_ns = 10 * MSEC;
	pair->ends[SENDER].stalls_until = sim.now + 3 * RETURN_NS;
	flow_offer(pair, STRIPE_RECVS_MAX);
	fiber_sleep(MSEC);
	planes_fail(all_planes(), FAULT_VANISH);
	fiber_sleep(SEC);
	planes_mend(all_planes(), FAULT_VANISH);
	fiber_sleep(RETURN_NS);
	sockets_break(nodes[random_below(2)].host);
	fiber_sleep(RETURN_NS);
	fabric.on_tcp = forbid_tcp;
	flow_drain(pair, RETURN_NS);
	fabric.on_tcp = NULL;
	expect_loaded(all_planes());
	pair_finish();
}

static void swallow_next_ack(struct packet *packet)
{
	if (packet->payload)
		fault_begin(packet->from, FAULT_VANISH);
}

/* The sender's NIC says that the ack has arrived, and TCP cannot carry the goodbye. */
static void close_outlasts_a_swallowed_ack(void)
{
	pair_build();
	pair_start(AREA_HOST);
	fabric.tcp_route = TCP_NO_ROUTE;
	fabric.on_packet = swallow_next_ack;
	pair->size = KIB;
	flow_offer(pair, 1);
	pair_finish();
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
	pair_start(AREA_HOST);
	fiber_sleep(1500 * MSEC);
	sockets_break(nodes[SENDER].host);
	sockets_break(nodes[RECEIVER].host);
	fabric.on_packet = pause_receiver;
	pair->size = KIB;
	flow_offer(pair, 1);
	pair_finish();
}

static void fence_needs_no_tcp_and_no_caller(void)
{
	pair_build();
	pair_start(AREA_HOST);
	fabric.tcp_down = true;
	flow_offer(pair, pair->depth);
	fiber_sleep(8 * USEC);
	pair->ends[RECEIVER].stalls_until = sim.now + 500 * MSEC;
	planes_fail(0x3, FAULT_BLACK_HOLE);
	fiber_sleep(300 * MSEC);
	require(pair->ends[SENDER].done == pair->depth, "the sender waits for the other caller");
	require(nic_of(RECEIVER, 0)->stopped, "nothing was fenced");
	pair_finish();
}

const struct test stream_tests[] = {
	{ "traffic_resumes_after_an_outage", traffic_resumes_after_an_outage, 40 },
	{ "all_nics_are_reset", all_nics_are_reset, 4 },
	{ "close_outlasts_a_swallowed_ack", close_outlasts_a_swallowed_ack, 8 },
	{ "goodbye_is_repeated_on_a_new_stream", goodbye_is_repeated_on_a_new_stream, 1 },
	{ "fence_needs_no_tcp_and_no_caller", fence_needs_no_tcp_and_no_caller, 1 },
	{}
};
