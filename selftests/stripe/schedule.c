// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "model/fault.h"
#include "model/sockets.h"
#include "model/transport.h"
#include "schedule.h"

#define BLOWS_MAX	64

/* Each is a thread, which waits for its moment, strikes, and may mend. */
struct blow {
	struct fiber *fiber;
	struct waiters wake;
	unsigned int countdown;	/* packets */
	bool of_tcp;		/* they are TCP's, which is then what suffers */
	struct nic *nic;	/* which carried the last of them */
};

static struct schedule {
	struct flow *const *flows;
	unsigned int flow_count, spared, blow_count;
	struct blow blows[BLOWS_MAX];
	bool paused, stopped;
} schedule;

static void count_packet(struct packet *packet)
{
	if (packet->kind != PACKET_REQUEST || !packet->to)
		return;
	for (unsigned int i = 0; i < schedule.blow_count; i++) {
		struct blow *blow = &schedule.blows[i];

		if (!blow->of_tcp && blow->countdown && !--blow->countdown) {
			blow->nic = one_in(2) ? packet->from : packet->to;
			fiber_wake_all(&blow->wake, random_below(2 * fabric.delay_ns));
		}
	}
}

static void count_segment(struct host *from, uint8_t *data, size_t size)
{
	for (unsigned int i = 0; i < schedule.blow_count; i++) {
		struct blow *blow = &schedule.blows[i];

		if (blow->of_tcp && blow->countdown && !--blow->countdown)
			fiber_wake_all(&blow->wake, random_below(50 * USEC));
	}
}

static void last_for(struct blow *blow, uint64_t most_ns)
{
	if (!schedule.stopped)
		fiber_wait(&blow->wake, random_scale(50 * USEC, most_ns));
}

/* Ending one pause in the midst of a pause of all would leave a spared plane paused alone. */
static bool may_mend(enum fault fault)
{
	return !schedule.stopped && !(fault == FAULT_PAUSE && schedule.paused);
}

static void harm_planes(struct blow *blow)
{
	unsigned int planes = (one_in(2) ? all_planes() : random_next()) & ~schedule.spared;
	enum fault fault = random_below(FAULT_COUNT);

	planes_fail(planes & all_planes(), fault);
	last_for(blow, 2 * SEC);
	if (may_mend(fault))
		planes_mend(planes & all_planes(), fault);
}

static void harm_nic(struct blow *blow)
{
	enum fault fault = one_in(5) ? FAULT_LATE : random_below(FAULT_COUNT);
	unsigned int flaps = one_in(8) ? random_between(2, 5) : 1;
	struct nic *nic = blow->nic;

	if (schedule.spared & 1U << nic->plane)
		nic = &nic->host->nics[(nic->plane + 1) % fabric.planes];
	if (schedule.spared & 1U << nic->plane)
		return;
	while (flaps-- && !schedule.stopped) {
		fault_begin(nic, fault);
		if (one_in(6))
			return;
		last_for(blow, 2 * SEC);
		if (may_mend(fault))
			fault_end(nic, fault);
		last_for(blow, 300 * MSEC);
	}
}

static void pause_all(struct blow *blow)
{
	planes_fail(all_planes(), FAULT_PAUSE);
	schedule.paused = true;
	last_for(blow, 400 * MSEC);
	schedule.paused = false;
	planes_mend(all_planes(), FAULT_PAUSE);
}

static void harm_tcp(struct blow *blow)
{
	if (one_in(2)) {
		trace("FAULT host%u: TCP is reset", blow->nic->host->index);
		sockets_break(blow->nic->host);
		return;
	}
	trace("FAULT: TCP is down");
	fabric.tcp_down = true;
	last_for(blow, 2 * SEC);
	trace("MEND: TCP is up");
	fabric.tcp_down = false;
}

static void stall_caller(struct blow *blow)
{
	struct flow *flow = schedule.flows[random_below(schedule.flow_count)];
	struct end *end = &flow->ends[random_below(2)];

	trace("FAULT: %s stops calling", end->name);
	end->stalls_until = sim.now + random_scale(MSEC, 500 * MSEC);
}

static void give_hint(struct blow *blow)
{
	struct node *node = &nodes[blow->nic->host->index];

	node_hint(node, blow->nic->plane, one_in(2) ? STRIPE_HINT_FAULTY : STRIPE_HINT_DRAINED);
	last_for(blow, 2 * SEC);
	node_hint(node, blow->nic->plane, STRIPE_HINT_NONE);
}

static void *run_blow(void *arg)
{
	static void (*const others[])(struct blow *blow) = {
		harm_planes, harm_planes, pause_all, stall_caller, give_hint,
	};
	struct blow *blow = arg;

	if (schedule.stopped)
		return NULL;
	blow->of_tcp = one_in(8);
	blow->countdown = one_in(4) ? 0 : random_scale(1, blow->of_tcp ? 16 : 200);
	fiber_wait(&blow->wake, blow->countdown ? FOREVER : random_scale(USEC, 20 * MSEC));
	if (schedule.stopped)
		return NULL;
	if (blow->of_tcp)
		harm_tcp(blow);
	else if (one_in(3))
		others[random_below(ARRAY_SIZE(others))](blow);
	else
		harm_nic(blow);
	return NULL;
}

void schedule_begin(struct flow *const *flows, unsigned int count, unsigned int spared)
{
	schedule = (struct schedule){ .flows = flows, .flow_count = count, .spared = spared };
	fabric.on_packet = count_packet;
	fabric.on_tcp = count_segment;
}

void schedule_add(void)
{
	struct host *host = &fabric.hosts[random_below(fabric.host_count)];
	struct blow *blow;

	require(schedule.blow_count < BLOWS_MAX, "a schedule has too many faults");
	blow = &schedule.blows[schedule.blow_count++];
	blow->nic = &host->nics[random_below(fabric.planes)];
	blow->fiber = fiber_start(NULL, run_blow, blow);
}

void schedule_stop(void)
{
	schedule.stopped = true;
	fabric.on_packet = NULL;
	fabric.on_tcp = NULL;
	for (unsigned int i = 0; i < schedule.blow_count; i++) {
		fiber_wake_all(&schedule.blows[i].wake, 0);
		fiber_join(schedule.blows[i].fiber);
	}
}
