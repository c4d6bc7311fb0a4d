// SPDX-License-Identifier: GPL-2.0
#include "costs.h"
#include "world.h"

#define RING_SIZE	4096

static void take(struct ring *ring, struct segment *segment)
{
	list_move_tail(&segment->list, &ring->merged);
	ring->merged_count++;
	ring->count--;
}

/* GRO: takes the first segment, and those of its packet that follow within a poll. */
static u32 merge(struct shim_job *job)
{
	struct ring *ring = container_of(job, struct ring, poll);
	struct segment *first = list_first_entry(&ring->segments, struct segment, list);
	const struct packet *packet = first->packet;
	struct segment *segment, *next;
	u32 seen = 1;

	take(ring, first);
	if (packet->outer.control)
		return COST_CONTROL;
	if (!world.settings.gro || packet->segs == 1)
		return COST_PACKET;
	list_for_each_entry_safe(segment, next, &ring->segments, list) {
		if (seen++ == NAPI_POLL_WEIGHT || first->index + ring->merged_count == packet->segs)
			break;
		if (segment->packet != packet)
			continue;
		if (segment->index != first->index + ring->merged_count ||
		    segment->congested != first->congested)
			break;
		take(ring, segment);
	}
	return COST_PACKET + ring->merged_count * COST_SEGMENT;
}

static void pass_up(struct shim_job *job)
{
	struct ring *ring = container_of(job, struct ring, poll);
	struct segment *segment = list_first_entry(&ring->merged, struct segment, list), *next;
	struct outer outer = segment->packet->outer;
	struct sk_buff *skb;

	skb = shim_slice(segment->packet->skb, segment->packet->headers ? host_header_len : 0,
			 segment->index, ring->merged_count);
	if (segment->congested)
		outer.tos |= INET_ECN_MASK;
	if (skb)
		host_receive(&segment->to->host, &outer, skb);
	list_for_each_entry_safe(segment, next, &ring->merged, list)
		segment_free(segment);
	INIT_LIST_HEAD(&ring->merged);
	job->turns += ring->merged_count - 1;
	ring->merged_count = 0;
	ring->polling = ring->count;
	if (ring->polling)
		shim_continue(job);
}

static void interrupt(struct shim_event *event)
{
	struct ring *ring = container_of(event, struct ring, interrupt);

	ring->quiet_until = shim_now + world.settings.moderation;
	shim_raise(ring->cpu, &ring->poll);
}

void ring_receive(struct segment *segment)
{
	const struct packet *packet = segment->packet;
	struct ring *ring = &segment->to->rings[packet->outer.plane * world.settings.queues +
						packet->flow_hash % world.settings.queues];

	if (ring->count == RING_SIZE) {
		world.tally.ring_drops++;
		return segment_free(segment);
	}
	list_add_tail(&segment->list, &ring->segments);
	ring->count++;
	if (!ring->polling)
		shim_schedule(&ring->interrupt, ring->quiet_until);
	ring->polling = true;
}

void ring_init(struct ring *ring, struct shim_machine *machine, unsigned int cpu)
{
	*ring = (struct ring){
		.interrupt.fire = interrupt,
		.poll = { .machine = machine, .prepare = merge, .run = pass_up },
		.cpu = &machine->cpus->cpu[cpu],
	};
	INIT_LIST_HEAD(&ring->segments);
	INIT_LIST_HEAD(&ring->merged);
}
