// SPDX-License-Identifier: GPL-2.0
#include "world.h"

/* Returns when the segment has left, or -1 if it is dropped. */
static s64 pass(struct fifo *fifo, struct segment *segment)
{
	s64 wait = max(fifo->empty_at - shim_now, 0), bytes = wait * fifo->rate / 8000;

	if (!fifo->rate)
		return shim_now;
	if (bytes + segment->len > world.settings.buffer) {
		world.tally.switch_drops++;
		return -1;
	}
	if (world.settings.ecn && bytes > world.settings.ecn &&
	    segment->packet->outer.tos & INET_ECN_MASK) {
		segment->congested = true;
		world.tally.marks++;
	}
	segment->switch_ns += wait;
	fifo->empty_at = shim_now + wait + wire_ns(segment->len, fifo->rate, &fifo->rest);
	return fifo->empty_at;
}

unsigned int switch_route(const struct packet *packet)
{
	return reciprocal_scale(jhash_2words(packet->flow_hash, packet->outer.plane, 0),
				world.settings.routes);
}

static void arrive(struct shim_event *event)
{
	ring_receive(container_of(event, struct segment, event));
}

static void reach_egress(struct shim_event *event)
{
	struct segment *segment = container_of(event, struct segment, event);
	struct egress *egress = &segment->to->egress[segment->packet->outer.plane];
	s64 at = pass(&egress->fifo, segment);

	if (at < 0)
		return segment_free(segment);
	if (!segment->packet->outer.control) {
		histogram_add(&world.tally.queued, segment->port_ns + segment->switch_ns);
		histogram_add(&world.tally.switched, segment->switch_ns);
	}
	at += egress->delay;
	/* As in netem, jitter lets one segment overtake another. */
	if (egress->jitter)
		at += get_random_u32_below(2 * egress->jitter) - egress->jitter;
	event->fire = arrive;
	shim_schedule(event, max(at, egress->held_until));
}

static void take_route(struct segment *segment, unsigned int route)
{
	s64 at = pass(&world.routes[segment->packet->outer.plane][route].fifo, segment);

	if (at < 0)
		return segment_free(segment);
	at += route * world.settings.route_skew;
	if (at == shim_now)
		return reach_egress(&segment->event);
	segment->event.fire = reach_egress;
	shim_schedule(&segment->event, at);
}

static void forward_to(struct node *to, const struct segment *segment)
{
	unsigned int plane = segment->packet->outer.plane, route = switch_route(segment->packet);
	const struct egress *egress = &to->egress[plane];

	if (egress->deaf || egress->dead_routes & BIT(route) || shim_chance(egress->loss) ||
	    segment->len > ETH_HLEN + egress->mtu || !host_has_carrier(&to->host, plane))
		return;
	for (int copies = 1 + shim_chance(egress->duplication); copies; copies--) {
		struct segment *copy = segment_copy(segment);

		copy->to = to;
		take_route(copy, route);
	}
}

void switch_forward(const struct segment *segment)
{
	const struct outer *outer = &segment->packet->outer;
	struct node *from = segment->packet->from;
	int to = host_index_at(&outer->destination);

	if (from->egress[outer->plane].mute || !host_has_carrier(&from->host, outer->plane))
		return;
	if (to == HOST_ALL) {
		for_each_node(node)
			if (node != from)
				forward_to(node, segment);
	} else if (to < world.settings.hosts) {
		forward_to(&world.nodes[to], segment);
	}
}
