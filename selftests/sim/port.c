// SPDX-License-Identifier: GPL-2.0
#include "costs.h"
#include "world.h"

#define FQ_QUEUES	1024

static bool is_fair(void)
{
	return world.settings.qdisc == QDISC_FQ || world.settings.qdisc == QDISC_FQ_CODEL;
}

static u32 queue_count(void)
{
	return is_fair() ? FQ_QUEUES : world.settings.queues;
}

static u32 pick_queue(const struct packet *packet)
{
	const struct sock *sk = packet->skb->sk;

	if (world.settings.qdisc == QDISC_NETEM)
		return 0;
	if (world.settings.qdisc == QDISC_FQ && sk)
		return sk->sk_hash % FQ_QUEUES;
	if (world.settings.qdisc == QDISC_MQ && world.settings.xps)
		return packet->outer.cpu % queue_count();
	return reciprocal_scale(packet->outer.hash, queue_count());
}

/* Deficit round-robin, a full segment a turn. */
static struct port_queue *next_queue(struct port *port)
{
	for (;;) {
		struct list_head *round = list_empty(&port->sparse) ? &port->busy : &port->sparse;
		struct port_queue *queue = list_first_entry_or_null(round, struct port_queue, turn);

		if (!queue || (queue->count && queue->credit > 0))
			return queue;
		list_del(&queue->turn);
		if (queue->credit <= 0)
			queue->credit += world.settings.mtu;
		if (queue->count || round == &port->sparse)
			list_add_tail(&queue->turn, &port->busy);
	}
}

/* A packet that has begun is finished before the next, as with TSO. */
static void send_next(struct port *port)
{
	struct packet *packet = port->sending;
	u32 len = 0;

	if (!packet) {
		struct port_queue *queue = next_queue(port);

		if (!queue)
			return;
		packet = list_first_entry(&queue->packets, struct packet, list);
		list_del(&packet->list);
		queue->count--;
		queue->credit -= packet->skb->len;
		port->sending = packet;
		port->began = shim_now;
	}
	port->burst = world.settings.qdisc == QDISC_NETEM ? packet->segs : 1;
	for (u32 i = 0; i < port->burst; i++)
		len += packet_segment_len(packet, packet->sent + i);
	world.tally.wire_bytes += len;
	port->bytes += len;
	shim_schedule(&port->sent, shim_now + wire_ns(len, port->rate, &port->rest));
}

static void sent(struct shim_event *event)
{
	struct port *port = container_of(event, struct port, sent);
	struct packet *packet = port->sending;

	for (u32 i = 0; i < port->burst; i++, packet->sent++)
		switch_forward(&(struct segment){
			.packet = packet, .index = packet->sent,
			.len = packet_segment_len(packet, packet->sent),
			.port_ns = port->began - packet->queued_at,
		});
	if (packet->sent == packet->segs) {
		skb_orphan(packet->skb);
		packet_put(packet);
		port->sending = NULL;
	}
	send_next(port);
}

void wire_transmit(struct host *host, const struct outer *outer, struct sk_buff *skb)
{
	struct port *port = &node_of(host)->ports[outer->plane];
	struct port_queue *queue;
	struct packet *packet;

	if (world.tap)
		world.tap(node_of(host), outer, skb);
	packet = packet_create(node_of(host), outer, skb);
	queue = &port->queues[pick_queue(packet)];
	shim_charge(outer->control ? COST_CONTROL : COST_PACKET);
	if (!world.settings.tso && skb_is_gso(skb))
		shim_charge(packet->segs * COST_SEGMENT);
	if (queue->count >= world.settings.limit) {
		world.tally.port_drops += packet->segs;
		return packet_put(packet);
	}
	if (world.settings.qdisc == QDISC_NETEM)
		skb_orphan(skb);

	list_add_tail(&packet->list, &queue->packets);
	queue->count++;
	if (!queue->turn.next) {
		queue->credit = world.settings.mtu;
		list_add_tail(&queue->turn, is_fair() ? &port->sparse : &port->busy);
	}
	if (!port->sending)
		send_next(port);
}

void port_init(struct port *port)
{
	*port = (struct port){
		.sent.fire = sent,
		.queues = shim_must(calloc(queue_count(), sizeof(*port->queues))),
		.rate = world.settings.rate,
	};
	INIT_LIST_HEAD(&port->sparse);
	INIT_LIST_HEAD(&port->busy);
	for (u32 i = 0; i < queue_count(); i++)
		INIT_LIST_HEAD(&port->queues[i].packets);
}

void port_destroy(struct port *port)
{
	assert(!port->sending);
	free(port->queues);
}
