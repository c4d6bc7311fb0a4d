// SPDX-License-Identifier: GPL-2.0
#include "fault.h"
#include "world.h"

static void strike_port(const struct fault *fault, struct node *node, unsigned int plane)
{
	struct egress *egress = &node->egress[plane];
	bool on = fault->active;

	switch (fault->kind) {
	case FAULT_CARRIER:
		return host_set_carrier(&node->host, plane, !on);
	case FAULT_BLACKHOLE:
		egress->mute = on;
		egress->deaf = on;
		return;
	case FAULT_ONEWAY:
		egress->deaf = on;
		return;
	case FAULT_ROUTES:
		egress->dead_routes = on ? GENMASK(fault->routes - 1, 0) : 0;
		return;
	case FAULT_LOSSY:
		egress->loss = on ? fault->loss : 0;
		return;
	case FAULT_SLOW:
		node->ports[plane].rate = on ? fault->rate : world.settings.rate;
		return;
	case FAULT_LATE:
		egress->delay += on ? fault->delay : -fault->delay;
		return;
	case FAULT_MTU:
		egress->mtu = on ? fault->mtu : world.settings.mtu;
		return;
	default:
		egress->held_until = on ? shim_now + fault->length : 0;
	}
}

static bool selects(s64 choice, s64 index)
{
	return choice == FAULT_ALL || choice == index;
}

static void strike(const struct fault *fault, struct node *node)
{
	struct shim_cpus *cpus = node->host.machine.cpus;

	if (fault->kind != FAULT_CPU) {
		for (unsigned int plane = 0; plane < world.settings.planes; plane++)
			if (selects(fault->plane, plane))
				strike_port(fault, node, plane);
	} else if (fault->active) {
		for (unsigned int cpu = 0; cpu < cpus->count; cpu++)
			if (selects(fault->cpu, cpu))
				shim_stall(&cpus->cpu[cpu], fault->length);
	}
}

static void toggle(struct shim_event *event)
{
	struct fault *fault = container_of(event, struct fault, event);

	fault->active = !fault->active;
	for_each_node(node)
		if (selects(fault->host, node->host.index))
			strike(fault, node);
	if (fault->active && fault->length)
		shim_schedule(event, shim_now + fault->length);
	else if (!fault->active && fault->every > fault->length)
		shim_schedule(event, shim_now + fault->every - fault->length);
}

void fault_schedule(struct fault *fault)
{
	fault->event.fire = toggle;
	shim_schedule(&fault->event, shim_now + fault->at);
}
