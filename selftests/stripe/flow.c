// SPDX-License-Identifier: GPL-2.0
/* The life of a connection's two threads. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flow.h"

#define BUFFER_SIZE		(2 * FLOW_MESSAGE_MAX)
#define HOLLOW_BUFFER_SIZE	(64 * FLOW_MESSAGE_MAX)
#define SETUP_NAP_NS		(100 * USEC)

static void obey_stall(const struct end *end)
{
	while (sim.now < end->stalls_until)
		fiber_sleep(end->stalls_until - sim.now);
}

static void setup_nap(const struct end *end, uint64_t began)
{
	fiber_sleep(SETUP_NAP_NS + (sim.now - began) / 64);
	obey_stall(end);
}

static int dial(struct end *end)
{
	struct stripe_group group = node_group(end->node);
	uint8_t handle[STRIPE_HANDLE_SIZE];
	uint64_t began = sim.now;
	int err = 0;

	while (!end->flow->listening && !end->quits)
		setup_nap(end, began);
	memcpy(handle, end->flow->handle, sizeof(handle));
	while (!end->quits) {
		err = stripe_connect(end->node->engine, &group, -1, handle, &end->conn);
		if (err || end->conn)
			break;
		setup_nap(end, began);
	}
	return err;
}

static int answer(struct end *end)
{
	struct stripe_group group = node_group(end->node);
	struct stripe_listener *listener;
	uint64_t began = sim.now;
	int err;

	err = stripe_listen(end->node->engine, &group, end->flow->handle, &listener);
	if (err)
		return err;
	end->flow->listening = true;
	while (!end->quits) {
		err = stripe_accept(listener, &end->conn);
		if (err || end->conn)
			break;
		setup_nap(end, began);
	}
	stripe_listener_close(listener);
	return err;
}

static int register_buffer(struct end *end, struct stripe_region **region)
{
	struct area *area = &end->area;
	struct stripe_memory memory = {
		.data = area->address,
		.size = area->size,
		.gpu = area->kind == AREA_GPU || area->kind == AREA_DMABUF,
		.dmabuf = area->kind == AREA_DMABUF ? area_export(area) : -1,
		.dmabuf_offset = area->kind == AREA_DMABUF ? DMABUF_OFFSET : 0,
	};
	int err = stripe_register(end->conn, &memory, region);

	if (memory.dmabuf >= 0)
		dmabuf_close(memory.dmabuf);
	if (err)
		*region = NULL;
	return err;
}

static int prepare(struct end *end)
{
	int err = register_buffer(end, &end->region);
	struct stripe_region *first = end->region;

	/* The second must outlive the first, though the cache makes them one. */
	if (!err && end->flow->erratic && one_in(4)) {
		err = register_buffer(end, &end->region);
		stripe_deregister(first);
	}
	return err;
}

static int move_messages(struct end *end, int (*step)(struct end *end))
{
	struct flow *flow = end->flow;
	uint64_t nap = flow->nap_min_ns;

	for (obey_stall(end); !end->quits; obey_stall(end)) {
		int moved;

		if (end->done == flow->offered) {
			fiber_wake_all(&flow->watchers, 0);
			if (flow->ending)
				break;
			fiber_wait(&flow->idlers, FOREVER);
			continue;
		}
		moved = step(end);
		if (moved < 0)
			return moved;
		if (moved) {
			nap = flow->nap_min_ns;
			continue;
		}
		fiber_wait(&end->node->host->pollers, nap);
		nap = 2 * nap < flow->nap_max_ns ? 2 * nap : flow->nap_max_ns;
	}
	return 0;
}

static void *run_end(void *arg)
{
	struct end *end = arg;
	bool sends = end == &end->flow->ends[SENDER];
	int err;

	obey_stall(end);
	err = sends ? dial(end) : answer(end);
	end->connected_at = sim.now;
	if (!err && end->conn)
		err = prepare(end);
	if (!err && end->conn) {
		trace("%s is connected", end->name);
		end->connected = true;
		end->done_at = sim.now;
		err = move_messages(end, sends ? sender_step : receiver_step);
	}
	trace("%s closes, with error %d", end->name, err);
	end->error = err;
	end->failed_at = sim.now;
	if (end->region && end->flow->erratic && one_in(2)) {
		stripe_deregister(end->region);
		end->region = NULL;
	}
	if (end->conn)
		stripe_conn_close(end->conn);
	end->closed = true;
	/* The keys stay good for a while, as they do when another connection shares them. */
	if (end->region && end->flow->erratic)
		fiber_sleep(random_scale(USEC, 100 * MSEC));
	if (end->region)
		stripe_deregister(end->region);
	fiber_wake_all(&end->flow->watchers, 0);
	return NULL;
}

struct flow *flow_start(struct node *from, struct node *to, enum area_kind kind)
{
	struct flow *flow = must_alloc(sizeof(*flow));

	flow->depth = 8;
	flow->nap_min_ns = 20 * USEC;
	flow->nap_max_ns = 200 * USEC;
	flow->size = 128 * KIB;
	flow->mixed_max = 256 * KIB;
	for (enum side side = SENDER; side <= RECEIVER; side++) {
		struct end *end = &flow->ends[side];

		end->flow = flow;
		end->node = side == SENDER ? from : to;
		snprintf(end->name, sizeof(end->name), "host%u's %s", end->node->host->index,
			 side == SENDER ? "sender" : "receiver");
		end->area.host = end->node->host;
		end->area.kind = kind;
		end->area.size = kind == AREA_HOLLOW ? HOLLOW_BUFFER_SIZE : BUFFER_SIZE;
		end->area.written = kind == AREA_HOLLOW ? NULL : receiver_written;
		area_open(&end->area);
		end->fiber = fiber_start(end->node->host, run_end, end);
	}
	return flow;
}

void flow_offer(struct flow *flow, uint64_t count)
{
	flow->offered += count;
	fiber_wake_all(&flow->idlers, 0);
}

static bool is_finished(const struct end *end)
{
	return end->connected && end->done == end->flow->offered;
}

bool flow_wait(struct flow *flow, uint64_t timeout_ns)
{
	const struct end *ends = flow->ends;
	uint64_t deadline = sim.now + timeout_ns;

	while (!is_finished(&ends[SENDER]) || !is_finished(&ends[RECEIVER])) {
		if (sim.now >= deadline || ends[SENDER].error || ends[RECEIVER].error)
			return false;
		fiber_wait(&flow->watchers, deadline - sim.now);
	}
	return true;
}

void flow_drain(struct flow *flow, uint64_t timeout_ns)
{
	const struct end *sender = &flow->ends[SENDER], *receiver = &flow->ends[RECEIVER];
	bool finished = flow_wait(flow, timeout_ns);

	for (const struct end *end = sender; end <= receiver; end++)
		require(!end->error, "%s gets '%s': %s", end->name,
			strerror(-end->error), node_warning(end->node, "") ?: "nothing is logged");
	for (const struct end *end = sender; end <= receiver; end++)
		require(end->connected, "%s never connects", end->name);
	require(finished, "%s is stuck: of %" PRIu64 ", %" PRIu64 " are sent and %" PRIu64
		" received", sender->name, flow->offered, sender->done, receiver->done);
}

void flow_end(struct flow *flow)
{
	flow->ending = true;
	fiber_wake_all(&flow->idlers, 0);
}

void flow_quit(struct flow *flow, enum side side)
{
	flow->ends[side].quits = true;
	fiber_wake_all(&flow->idlers, 0);
}

int flow_wait_closed(struct flow *flow, enum side side, uint64_t timeout_ns)
{
	const struct end *end = &flow->ends[side];
	uint64_t deadline = sim.now + timeout_ns;

	while (!end->closed) {
		require(sim.now < deadline, "%s hangs", end->name);
		fiber_wait(&flow->watchers, deadline - sim.now);
	}
	return end->error;
}

void flow_free(struct flow *flow)
{
	flow_quit(flow, SENDER);
	flow_quit(flow, RECEIVER);
	for (enum side side = SENDER; side <= RECEIVER; side++)
		fiber_join(flow->ends[side].fiber);
	for (enum side side = SENDER; side <= RECEIVER; side++)
		area_close(&flow->ends[side].area);
	free(flow);
}
