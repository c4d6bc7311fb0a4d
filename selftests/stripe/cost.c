// SPDX-License-Identifier: GPL-2.0
/* usage: valgrind --tool=callgrind --collect-atstart=no cost sender|receiver
 *
 * Has callgrind collect while one host's threads run, in the steady state of one connection with
 * eight messages of 128 KiB in flight. The caller tests whenever a completion has come, so every
 * lane's poll is counted, but no waiting.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/callgrind.h>

#include "flow.h"

#define MESSAGES	4000

static const struct host *counted;

static void observe(const struct fiber *fiber)
{
	static bool collecting;

	if (collecting != (fiber && fiber->host == counted)) {
		CALLGRIND_TOGGLE_COLLECT;
		collecting = !collecting;
	}
}

static void *run(void *arg)
{
	const enum side *side = arg;
	struct calls before, after;
	struct flow *flow;

	fabric_of_gpu_hosts(2);
	fabric.poll_ns = 0;
	nodes_build();
	nodes_open();
	flow = flow_start(&nodes[SENDER], &nodes[RECEIVER], AREA_HOLLOW);
	flow_drain(flow, SEC);
	fiber_sleep(100 * MSEC);
	flow_offer(flow, MESSAGES);
	flow_drain(flow, SEC);

	counted = nodes[*side].host;
	before = counted->by_caller;
	fiber_observer = observe;
	flow_offer(flow, MESSAGES);
	flow_drain(flow, SEC);
	after = counted->by_caller;
	printf("messages %d\n", MESSAGES);
	printf("allocations %d\n", (int)(after.allocations - before.allocations));
	printf("system_calls %d\n", (int)(after.system - before.system));
	printf("locks %.2f\n", (double)(after.locks - before.locks) / MESSAGES);
	printf("clocks %.2f\n", (double)(after.clocks - before.clocks) / MESSAGES);
	exit(0);
}

int main(int argc, char **argv)
{
	enum side side = argc > 1 && !strcmp(argv[1], "receiver") ? RECEIVER : SENDER;

	sim_reset(1);
	fiber_main(run, &side, 10 * SEC);
	return 1;
}
