// SPDX-License-Identifier: GPL-2.0
/* Carries what the hosts send, and remembers it for replays. */
#include "nodes.h"

#define HISTORY	256

struct flight {
	struct shim_event event;
	struct list_head list;
	struct packet packet;	/* cut to its length */
};

static LIST_HEAD(flights);
static struct packet history[MPNIC_TYPE_END - MPNIC_TYPE_CELL][HISTORY];
static unsigned int remembered[ARRAY_SIZE(history)];

void planes_deliver(const struct packet *packet)
{
	const struct outer outer = {
		.source = packet->source, .plane = packet->plane,
		.tos = packet->congested ? INET_ECN_MASK : 0,
	};
	struct sk_buff *skb = shim_skb(sizeof(struct ipv6hdr) + sizeof(struct udphdr),
				       packet->bytes, packet->len, packet->linear);

	if (!skb)
		return;
	skb_shinfo(skb)->gso_size = packet->gso_size;
	skb_shinfo(skb)->gso_type = packet->gso_size ? SKB_GSO_TCPV4 : 0;
	host_receive(&packet->to->host, &outer, skb);
}

static void end_flight(struct flight *flight)
{
	shim_cancel(&flight->event);
	list_del(&flight->list);
	__builtin_free(flight);
}

static void land(struct shim_event *event)
{
	struct flight *flight = container_of(event, struct flight, event);

	planes_deliver(&flight->packet);
	end_flight(flight);
}

static void fly(const struct packet *packet, u32 delay_ns)
{
	size_t size = offsetof(struct packet, bytes) + packet->len;
	struct flight *flight = __builtin_calloc(1, offsetof(struct flight, packet) + size);

	memcpy(&flight->packet, packet, size);
	flight->event.fire = land;
	list_add(&flight->list, &flights);
	shim_schedule(&flight->event, shim_now + delay_ns);
}

static void carry(struct node *from, const struct outer *outer, struct sk_buff *skb)
{
	unsigned int type = ((struct mpnic_header *)skb->data)->type - MPNIC_TYPE_CELL;
	struct packet *packet = &history[type][remembered[type]++ % HISTORY];
	struct link *link = &from->links[outer->plane];
	bool lost;

	assert(skb->len <= PACKET_MAX);
	packet->to = other(from);
	packet->source = outer->source;
	packet->plane = outer->plane;
	packet->gso_size = skb_shinfo(skb)->gso_size;
	packet->linear = skb_headlen(skb);
	packet->len = skb->len;
	skb_copy_bits(skb, 0, packet->bytes, skb->len);
	lost = link->losses & 1 || (packet->gso_size ?: packet->len) > link->mtu;
	link->losses >>= 1;
	if (!lost && host_has_carrier(&from->host, outer->plane) &&
	    host_has_carrier(&packet->to->host, outer->plane))
		fly(packet, link->delay_ns);
}

/* On the first plane a GSO cell crosses in segments, and on the others whole. */
void wire_transmit(struct host *from, const struct outer *outer, struct sk_buff *skb)
{
	u32 mss = skb_shinfo(skb)->gso_size;
	u32 headers = mss && !outer->plane ? shim_headers_len(skb, host_header_len) : 0;

	if (!headers)
		carry(&nodes[from->index], outer, skb);
	for (u32 i = 0; headers && headers + i * mss < skb->len; i++) {
		struct sk_buff *seg = shim_slice(skb, host_header_len, i, 1);

		if (seg)
			carry(&nodes[from->index], outer, seg);
		kfree_skb(seg);
	}
	kfree_skb(skb);
}

const struct packet *planes_recall(enum mpnic_type type, unsigned int age)
{
	unsigned int count = remembered[type - MPNIC_TYPE_CELL];

	return count ? &history[type - MPNIC_TYPE_CELL][(count - 1 - age % count) % HISTORY] : NULL;
}

void planes_heal(void)
{
	for_each_node(node) {
		for (int i = 0; i < PLANES; i++) {
			node->links[i] = (struct link){ .delay_ns = 20000 << i, .mtu = U16_MAX };
			if (!host_has_carrier(&node->host, i))
				host_set_carrier(&node->host, i, true);
		}
	}
}

void planes_clear(void)
{
	struct flight *flight, *next;

	list_for_each_entry_safe(flight, next, &flights, list)
		end_flight(flight);
	memset(remembered, 0, sizeof(remembered));
}
