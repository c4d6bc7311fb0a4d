// SPDX-License-Identifier: GPL-2.0
/* The limits of the engine's calls, on a connection whose own threads stay idle. */
#include <inttypes.h>

#include "flow.h"
#include "model/fault.h"
#include "tests.h"

static struct flow *flow;
static struct area areas[2];
static struct stripe_region *regions[2];

static struct stripe_conn *enter(enum side side)
{
	current->host = nodes[side].host;
	return flow->ends[side].conn;
}

static struct stripe_region *register_part(enum side side, size_t offset, size_t size)
{
	struct stripe_memory memory = { areas[side].address + offset, size, .dmabuf = -1 };
	struct stripe_region *region;

	require(!stripe_register(enter(side), &memory, &region), "registering fails");
	return region;
}

static void start(size_t size)
{
	fabric_plain(2, 4);
	fabric.burst = 8;
	nodes_build();
	nodes_open();
	flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOLLOW);
	flow_drain(flow, SEC);
	for (enum side side = SENDER; side <= RECEIVER; side++) {
		areas[side] = (struct area){ nodes[side].host, AREA_HOLLOW, size };
		area_open(&areas[side]);
		regions[side] = register_part(side, 0, size);
	}
}

static void finish(void)
{
	flow_free(flow);
	for (enum side side = SENDER; side <= RECEIVER; side++) {
		current->host = nodes[side].host;
		stripe_deregister(regions[side]);
		area_close(&areas[side]);
	}
	nodes_close();
}

static struct stripe_request *receive(size_t size)
{
	struct stripe_request *request;

	require(!stripe_recv(enter(RECEIVER), 1, &(void *){ areas[RECEIVER].address }, &size,
			     &(int){ 0 }, &regions[RECEIVER], &request), "receiving fails");
	fiber_sleep(100 * USEC);
	return request;
}

static int send_part(size_t offset, size_t size, struct stripe_request **request)
{
	return stripe_send(enter(SENDER), areas[SENDER].address + offset, size, 0, regions[SENDER],
			   request);
}

/* Returns the size that was received. */
static int complete(struct stripe_request *send, struct stripe_request *recv)
{
	bool sent = false, received = false;
	uint64_t deadline = sim.now + SEC;
	int size = -1;

	require(send && recv, "a request was not taken");
	for (; !sent || !received; fiber_sleep(10 * USEC)) {
		require(sim.now < deadline, "a message is stuck");
		enter(SENDER);
		require(sent || !stripe_test(send, &sent, NULL), "a send fails");
		enter(RECEIVER);
		require(received || !stripe_test(recv, &received, &size), "a receive fails");
	}
	return size;
}

static void largest_message(void)
{
	struct stripe_request *send, *recv;
	uint64_t placed = 0;

	start(STRIPE_MESSAGE_MAX + 1UL);
	recv = receive(STRIPE_MESSAGE_MAX);
	require(send_part(0, STRIPE_MESSAGE_MAX + 1UL, &send) == -EINVAL, "2 GiB are taken");
	require(!send_part(0, STRIPE_MESSAGE_MAX, &send), "sending fails");
	planes_fail(0x2, FAULT_BLACK_HOLE);
	require(complete(send, recv) == STRIPE_MESSAGE_MAX, "the size is wrong");
	for_each_plane(plane, all_planes())
		placed += nodes[RECEIVER].host->nics[plane].placed;
	require(placed == STRIPE_MESSAGE_MAX, "%" PRIu64 " bytes were written", placed);
	finish();
}

static void wrong_send_spoils_nothing(void)
{
	struct stripe_request *send, *recv;

	start(MIB);
	recv = receive(KIB);
	require(send_part(0, KIB + 1, &send) == -EMSGSIZE, "too long a send gives no EMSGSIZE");
	require(node_warning(&nodes[SENDER], "1025"), "its size is not logged");
	require(send_part(MIB - 1, 2, &send) == -EINVAL, "a send past its region gives no EINVAL");
	require(!send_part(0, KIB, &send) && complete(send, recv) == KIB, "a good send fails");
	finish();
}

static void send_is_cut_to_its_receive(void)
{
	struct stripe_request *send, *recv;

	start(MIB);
	recv = receive(KIB);
	require(!stripe_send_some(enter(SENDER), areas[SENDER].address, MIB, 0, regions[SENDER],
				  &send) && complete(send, recv) == KIB, "it is not cut");
	finish();
}

static void receives_past_the_limit_wait(void)
{
	struct stripe_request *send, *first;

	start(MIB);
	first = receive(KIB);
	for (unsigned int i = 1; i < STRIPE_RECVS_MAX; i++)
		require(receive(KIB), "receive %u is not taken", i);
	require(!receive(KIB), "one too many is taken");
	require(!send_part(0, 1, &send) && complete(send, first) == 1, "the first gets no message");
	require(receive(KIB), "its place is not used again");
	finish();
}

static void registrations_are_cached(void)
{
	struct stripe_region *inside;
	int objects;

	start(MIB);
	objects = nodes[SENDER].host->verbs_objects;
	inside = register_part(SENDER, 8 * KIB, 64 * KIB);
	require(nodes[SENDER].host->verbs_objects == objects, "memory is registered twice");
	stripe_deregister(regions[SENDER]);
	require(nodes[SENDER].host->verbs_objects == objects, "a region in use is dropped");
	stripe_deregister(inside);
	require(nodes[SENDER].host->verbs_objects == objects - 4, "an unused region is kept");
	regions[SENDER] = register_part(SENDER, 0, MIB);
	finish();
}

const struct test call_tests[] = {
	{ "largest_message", largest_message, 1 },
	{ "wrong_send_spoils_nothing", wrong_send_spoils_nothing, 1 },
	{ "send_is_cut_to_its_receive", send_is_cut_to_its_receive, 1 },
	{ "receives_past_the_limit_wait", receives_past_the_limit_wait, 1 },
	{ "registrations_are_cached", registrations_are_cached, 1 },
	{}
};
