// SPDX-License-Identifier: GPL-2.0
/* Runs one scenario, and prints a "name value" line for each figure. */
#include <stdio.h>

#include "options.h"

#define TCP_FRAME	(SZ_64K - 320)		/* less MAX_TCP_HEADER */
#define TCP_WINDOW	(3 * SZ_1M)		/* half of tcp_rmem's limit */
#define UDP_BUFFER	212992			/* wmem_default */
#define DRAIN_NS	(3 * NSEC_PER_SEC)

static struct scenario scenario;
static u64 counters_before[HOST_MAX_COUNTERS];

#define for_each_group(at) \
	for (struct group *(at) = scenario.groups; \
	     (at) < scenario.groups + scenario.group_count; (at)++)

static void add_flows(struct group *group, struct node *from, struct node *to)
{
	if (!world_connect(from, to)) {
		fprintf(stderr, "sim: host %u never reached host %u\n", from->host.index,
			to->host.index);
		exit(1);
	}
	for (int i = 0; i < group->count; i++, group->total++) {
		struct flow *flow = flow_create(from, to, &group->settings);
		struct flow_settings *settings = &flow->settings;
		bool tcp = settings->kind == FLOW_TCP;

		settings->size = settings->size ?: tcp ? TCP_FRAME : flow_mss(flow);
		settings->buffer = settings->buffer ?: tcp ? TCP_WINDOW : UDP_BUFFER;
		if (!tcp && settings->size > flow_mss(flow))
			settings->size -= settings->size % flow_mss(flow);
	}
}

static void start(void)
{
	world_create(&scenario.settings);
	for_each_group(group) {
		group->first = flow_count;
		for_each_node(node)
			if (node->host.index != group->to &&
			    (group->from < 0 || node->host.index == group->from))
				add_flows(group, node, &world.nodes[group->to]);
	}
	for (unsigned int i = 0; i < scenario.fault_count; i++)
		fault_schedule(&scenario.faults[i]);
	for (unsigned int i = 0; i < flow_count; i++)
		flow_start(flows[i]);
}

/* A gap or a repeat counts even if it came during the warm-up. */
static void begin_measuring(void)
{
	memset(&world.tally, 0, sizeof(world.tally));
	for (unsigned int i = 0; host_counter_name(i); i++)
		counters_before[i] = world_counter(host_counter_name(i));
	for_each_node(node)
		for (unsigned int cpu = 0; cpu < world.settings.cpus; cpu++)
			node->host.machine.cpus->cpu[cpu].busy_ns = 0;
	for (unsigned int i = 0; i < flow_count; i++) {
		struct flow *flow = flows[i];

		flow->tally.sent -= flow->tally.received;
		flow->tally.received = 0;
		flow->tally.longest_stall = 0;
		if (flow->delays)
			memset(flow->delays, 0, sizeof(*flow->delays));
	}
}

static double mbit(u64 bytes, s64 ns)
{
	return bytes * 8000.0 / ns;
}

static void run(s64 ns)
{
	const struct port *ports = flows[0]->from->ports;
	u64 sent[HOST_MAX_PLANES] = {};
	static s64 elapsed;

	if (!scenario.trace)
		return (void)shim_run(ns);
	for (s64 step; (step = min(ns, scenario.trace)); ns -= step) {
		u64 before = flows_tally(0, flow_count).received;

		for (unsigned int plane = 0; plane < world.settings.planes; plane++)
			sent[plane] = ports[plane].bytes;
		shim_run(step);
		elapsed += step;
		printf("# %9.1f us: %9.1f Mbit/s, %llu repairs; first sender's ports:",
		       elapsed / 1e3, mbit(flows_tally(0, flow_count).received - before, step),
		       world_counter("tx_repairs"));
		for (unsigned int plane = 0; plane < world.settings.planes; plane++)
			printf(" %.0f", mbit(ports[plane].bytes - sent[plane], step));
		putchar('\n');
	}
}

static void report_group(const struct group *group)
{
	struct flow_tally sum = flows_tally(group->first, group->total);
	unsigned int name = group - scenario.groups;
	u64 least = UINT64_MAX, most = 0;
	static const int percents[] = { 50, 99, 100 };
	s64 delay[ARRAY_SIZE(percents)] = {};

	for (unsigned int i = group->first; i < group->first + group->total; i++) {
		least = min(least, flows[i]->tally.received);
		most = max(most, flows[i]->tally.received);
		for (int at = 0; flows[i]->delays && at < ARRAY_SIZE(delay); at++)
			delay[at] = max(delay[at],
					histogram_percentile(flows[i]->delays, percents[at]));
	}
	printf("flow%u_mbit %.1f\n", name, mbit(sum.received, scenario.time));
	printf("flow%u_least_mbit %.1f\n", name, mbit(least, scenario.time));
	printf("flow%u_most_mbit %.1f\n", name, mbit(most, scenario.time));
	printf("flow%u_stall_us %.1f\n", name, sum.longest_stall / 1e3);
	if (group->settings.kind == FLOW_PACED)
		printf("flow%u_median_us %.1f\nflow%u_p99_us %.1f\nflow%u_worst_us %.1f\n",
		       name, delay[0] / 1e3, name, delay[1] / 1e3, name, delay[2] / 1e3);
}

static void report_cpus(const char *name, const struct node *node)
{
	const struct shim_cpus *cpus = node->host.machine.cpus;
	s64 sum = 0, most = 0;

	for (unsigned int i = 0; i < cpus->count; i++) {
		sum += cpus->cpu[i].busy_ns;
		most = max(most, cpus->cpu[i].busy_ns);
	}
	printf("%s_cpus %.2f\n", name, (double)sum / scenario.time);
	printf("%s_busiest_percent %.1f\n", name, 100.0 * most / scenario.time);
}

static void report_counters(void)
{
	u64 repairs = 0, segments = 0;
	const char *name;

	for (unsigned int i = 0; (name = host_counter_name(i)); i++) {
		u64 count = world_counter(name) - counters_before[i];

		if (count)
			printf("%s %llu\n", name, count);
		if (!strcmp(name, "tx_repairs"))
			repairs = count;
		if (!strcmp(name, "tx_segments"))
			segments = count;
	}
	printf("twice_percent %.4f\n", 100.0 * repairs / max(segments, 1));
}

static void report(void)
{
	double rate = mbit(flows_tally(0, flow_count).received, scenario.time);
	const struct tally *tally = &world.tally;

	printf("mbit %.1f\n", rate);
	printf("links_percent %.2f\n", 100 * rate / (world.settings.rate * world.settings.planes));
	printf("wire_mbit %.1f\n", mbit(tally->wire_bytes, scenario.time));
	for_each_group(group)
		report_group(group);
	printf("queue_median_us %.1f\n", histogram_percentile(&tally->queued, 50) / 1e3);
	printf("queue_p99_us %.1f\n", histogram_percentile(&tally->queued, 99) / 1e3);
	printf("switch_p99_us %.1f\n", histogram_percentile(&tally->switched, 99) / 1e3);
	printf("port_drops %llu\nswitch_drops %llu\nring_drops %llu\nmarks %llu\n",
	       tally->port_drops, tally->switch_drops, tally->ring_drops, tally->marks);
	report_cpus("sender", flows[0]->from);
	report_cpus("receiver", flows[0]->to);
	report_counters();
}

/* Whatever has not arrived some seconds after the flows stop is lost. */
static void report_losses(void)
{
	struct flow_tally sum;

	flows_stop();
	shim_run(DRAIN_NS);
	sum = flows_tally(0, flow_count);
	printf("lost_bytes %llu\nrepeats %llu\ncorrupt %llu\n", sum.sent - sum.received,
	       sum.repeats, sum.corrupt);
}

int main(int argc, char **argv)
{
	options_read(&scenario, argv + 1);
	start();
	run(scenario.warmup);
	begin_measuring();
	run(scenario.time);
	report();
	report_losses();
	for (unsigned int i = 0; i < scenario.fault_count; i++)
		shim_cancel(&scenario.faults[i].event);
	printf("leaked_bytes %ld\n", world_destroy());
	return 0;
}
