// SPDX-License-Identifier: GPL-2.0
/* usage: measure [--trace] SEED SCENARIO [NUMBER...]
 *
 * Prints one "name value" per line. Time is virtual, and the CPUs' work takes none.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flow.h"
#include "model/fault.h"
#include "model/queue.h"

#define CONNECTIONS	32
#define WARM_UP_NS	(3 * MSEC)
#define ENDLESS		(1ULL << 40)

static struct flow *flows[HOSTS_MAX];
static unsigned int flow_count;
static unsigned long numbers[2];

static void figure(const char *name, double value)
{
	printf("%s %.3f\n", name, value);
}

static unsigned int ready_lanes(const struct host *host)
{
	unsigned int count = 0;

	for_each_plane(plane, all_planes()) {
		const struct nic *nic = &host->nics[plane];

		for (unsigned int i = 0; i < nic->qp_room; i++)
			count += nic->qps[i] && nic->qps[i]->state == IBV_QPS_RTS &&
				 !nic->qps[i]->loopback;
	}
	return count;
}

/* From host 0, to each of the others in turn. Returns when all their lanes are ready. */
static void connect_all(unsigned int count)
{
	unsigned int others = fabric.host_count - 1;

	for (flow_count = 0; flow_count < count; flow_count++)
		flows[flow_count] = flow_start(nodes, nodes + 1 + flow_count % others,
					       AREA_HOLLOW);
	for (unsigned int i = 0; i < count; i++)
		flow_drain(flows[i], 200 * SEC);
	while (ready_lanes(nodes->host) < count * fabric.planes)
		fiber_sleep(MSEC);
}

static void load(unsigned int size)
{
	nodes_open();
	connect_all(CONNECTIONS);
	fiber_sleep(100 * MSEC);
	for (unsigned int i = 0; i < flow_count; i++) {
		flows[i]->size = size;
		flows[i]->nap_min_ns = 5 * USEC;
		flows[i]->nap_max_ns = 20 * USEC;
		flow_offer(flows[i], ENDLESS);
		fiber_sleep(random_below(20 * USEC));
	}
	fiber_sleep(WARM_UP_NS + random_below(MSEC));
	for (unsigned int i = 0; i < flow_count; i++)
		flows[i]->ends[RECEIVER].longest_gap = 0;
}

static void build_pair(void)
{
	fabric_of_gpu_hosts(2);
	nodes_build();
}

/* Bytes of messages against the links' raw rate, of which headers take 2%. */
static void measure_rate(double planes)
{
	uint64_t bytes = 0, span_ns = 5 * MSEC;

	for (unsigned int i = 0; i < flow_count; i++)
		bytes -= flows[i]->ends[RECEIVER].bytes;
	fiber_sleep(span_ns);
	for (unsigned int i = 0; i < flow_count; i++)
		bytes += flows[i]->ends[RECEIVER].bytes;
	figure("percent", 100.0 * 8 * bytes * USEC / span_ns / (planes * fabric.mbps));
}

/* Until every connection has moved on from what it had in flight at this call. */
static void measure_gap(void)
{
	uint64_t marks[CONNECTIONS] = {}, longest = 0;

	for (unsigned int i = 0; i < flow_count; i++)
		marks[i] = flows[i]->ends[RECEIVER].done + 8ULL * flows[i]->depth;
	for (unsigned int i = 0; i < flow_count; i++) {
		const struct end *end = &flows[i]->ends[RECEIVER];

		for (; end->done < marks[i]; fiber_sleep(100 * USEC))
			require(!end->closed, "a connection fails: %s",
				node_warning(end->node, ""));
	}
	fiber_sleep(2 * MSEC);
	for (unsigned int i = 0; i < flow_count; i++)
		if (flows[i]->ends[RECEIVER].longest_gap > longest)
			longest = flows[i]->ends[RECEIVER].longest_gap;
	figure("gap_ms", (double)longest / MSEC);
}

static void count_fences(void)
{
	uint64_t fences = 0;

	for_each_plane(plane, all_planes())
		fences += nodes[0].host->nics[plane].stopped;
	figure("fences", fences);
}

/* KiB per message, and what divides one plane's rate. */
static void rate(void)
{
	unsigned int slowdown = numbers[1] ?: 1;

	build_pair();
	nodes[1].host->nics[3].faults.slowdown = slowdown;
	load(numbers[0] * KIB);
	measure_rate(fabric.planes - 1 + 1.0 / slowdown);
	count_fences();
}

/* How many commands a NIC runs at once. */
static void death(void)
{
	require(numbers[0] && numbers[0] <= COMMANDS_MAX, "a NIC runs 1 to 32 commands at once");
	build_pair();
	load(128 * KIB);
	fabric.commands = numbers[0];
	fault_begin(&nodes[random_below(2)].host->nics[3], one_in(2) ? FAULT_CARRIER :
								      FAULT_BLACK_HOLE);
	measure_gap();
	measure_rate(fabric.planes - 1);
	count_fences();
}

static void pause_all(void)
{
	build_pair();
	load(128 * KIB);
	for_each_plane(plane, all_planes()) {
		planes_fail(1U << plane, FAULT_PAUSE);
		fiber_sleep(random_below(20 * USEC));
	}
	fiber_sleep(100 * MSEC);
	for_each_plane(plane, all_planes()) {
		planes_mend(1U << plane, FAULT_PAUSE);
		fiber_sleep(random_below(20 * USEC));
	}
	measure_gap();
	measure_rate(fabric.planes);
	count_fences();
}

/* The credit has long arrived when the message is sent, and both callers spin. */
static void small(void)
{
	uint64_t sent_at, latency;
	struct flow *flow;

	build_pair();
	fabric.poll_ns = 0;
	nodes_open();
	connect_all(1);
	fiber_sleep(SEC + random_below(SEC));
	flow = flows[0];
	flow->size = 8;
	flow->nap_min_ns = 50;
	flow->nap_max_ns = 50;
	sent_at = sim.now + 200 * USEC;
	flow->ends[SENDER].stalls_until = sent_at;
	flow_offer(flow, 1);
	flow_drain(flow, SEC);
	latency = flow->ends[RECEIVER].done_at - sent_at;
	figure("us", (double)latency / USEC);
	printf("crossings %d\n", (int)(latency / fabric.delay_ns));
	figure("sender_us", (double)(flow->ends[SENDER].done_at - sent_at) / USEC);
}

/* How many. */
static void peers(void)
{
	unsigned int count = numbers[0];
	struct host *host;
	int64_t heap;
	uint64_t began;

	require(count && count < HOSTS_MAX, "there can be 1 to %u peers", HOSTS_MAX - 1);
	fabric_of_gpu_hosts(1 + count);
	nodes_build();
	nodes_open();
	host = nodes->host;
	heap = host->heap;
	began = sim.now;
	connect_all(count);
	figure("setup_ms", (double)(sim.now - began) / MSEC / count);
	fiber_sleep(100 * MSEC);
	figure("heap_kib", (double)(host->heap - heap) / KIB / count);
	figure("queues_kib", (double)host->queue_bytes / KIB / count);
	figure("threads", host->most_threads);
}

static const struct scenario {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "rate", rate },
	{ "death", death },
	{ "pause", pause_all },
	{ "small", small },
	{ "peers", peers },
};

static void *run(void *arg)
{
	((const struct scenario *)arg)->run();
	exit(0);
}

int main(int argc, char **argv)
{
	sim.tracing = argc > 1 && !strcmp(argv[1], "--trace");
	argc -= sim.tracing;
	argv += sim.tracing;
	for (int i = 3; i < argc && i < 5; i++)
		numbers[i - 3] = strtoul(argv[i], NULL, 10);
	for (size_t i = 0; argc > 2 && i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(argv[2], scenarios[i].name))
			continue;
		sim_reset(strtoull(argv[1], NULL, 10));
		fiber_main(run, (void *)&scenarios[i], 1000 * SEC);
	}
	fputs("usage: measure [--trace] SEED SCENARIO\n", stderr);
	fputs("  rate KIB [SLOWDOWN] | death COMMANDS | pause | small | peers COUNT\n", stderr);
	return 2;
}
