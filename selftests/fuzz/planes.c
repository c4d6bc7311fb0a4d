// SPDX-License-Identifier: GPL-2.0
/* Carries what the hosts send, and remembers it for replays. */
#include "hosts.h"

struct flight {
	struct shim_event event;
	struct list_head list;
	struct packet packet;	/* cut to its length */
};

static LIST_HEAD(flights);
static struct packet history[MPNIC_TYPE_RESET + 1 - MPNIC_TYPE_CELL][HISTORY];
static unsigned int remembered[ARRAY_SIZE(history)];

static void end_flight(struct flight *flight)
{
	shim_cancel(&flight->event);
	list_del(&flight->list);
	__builtin_free(flight);
}

static void land(struct shim_event *event)
{
	struct flight *flight = container_of(event, struct flight, event);

	host_receive(&flight->packet);
	end_flight(flight);
}

static void fly(const struct packet *packet, u32 delay_ns)
{
	size_t size = offsetof(struct packet, bytes) + packet->len;
	struct flight *flight = __builtin_calloc(1, offsetof(struct flight, packet) + size);

	memcpy(&flight->packet, packet, size);
	flight->event.fire = land;
	list_add(&flight->list, &flights);
	shim_schedule(&flight->event, ktime_get() + delay_ns);
}

static void carry(struct host *from, struct sk_buff *skb)
{
	unsigned int type = ((struct mpnic_header *)skb->data)->type - MPNIC_TYPE_CELL;
	const struct mpnic_hop *hop = mpnic_hop(skb);
	enum mpnic_kind kind = mpnic_kind_of(&hop->address);
	struct link *link = &from->links[hop->plane];
	struct packet *packet;
	bool lost;

	assert(skb->len <= PACKET_MAX);
	if (kind != hop->plane % MPNIC_KINDS)
		return;
	packet = &history[type][remembered[type]++ % HISTORY];
	packet->to = other(from);
	packet->source = from->planes[hop->plane].addresses.of[kind];
	packet->life = from->life;
	packet->plane = hop->plane;
	packet->gso_size = skb_shinfo(skb)->gso_size;
	packet->linear = skb_headlen(skb);
	packet->len = skb->len;
	skb_copy_bits(skb, 0, packet->bytes, skb->len);
	lost = link->losses & 1 || (packet->gso_size ?: packet->len) > link->mtu;
	link->losses >>= 1;
	if (!lost && from->mp.view.carrier & packet->to->mp.view.carrier & BIT(hop->plane))
		fly(packet, link->delay_ns);
}

/* On the first plane a GSO cell crosses in segments, and on the others whole. */
static void carry_segments(struct host *from, struct sk_buff *skb)
{
	const void *header = skb->data;
	struct sk_buff *segs, *seg, *next;

	skb_pull(skb, sizeof(struct mpnic_header));
	segs = shim_segment(skb);
	skb_list_walk_safe(segs, seg, next) {
		memcpy(skb_push(seg, sizeof(struct mpnic_header)), header,
		       sizeof(struct mpnic_header));
		carry(from, seg);
		kfree_skb(seg);
	}
}

void mpnic_output(struct mpnic *mp, struct sk_buff_head *out)
{
	struct host *from = container_of(mp, struct host, mp);
	struct sk_buff *skb;

	while ((skb = __skb_dequeue(out))) {
		assert(skb_headroom(skb) >= MPNIC_HEADROOM - sizeof(struct mpnic_header));
		assert(mpnic_hop(skb)->plane < PLANES);
		if (skb_is_gso(skb) && !mpnic_hop(skb)->plane)
			carry_segments(from, skb);
		else
			carry(from, skb);
		kfree_skb(skb);
	}
}

void mpnic_route_confirm(struct mpnic_path *path)
{
}

void mpnic_route_forget(struct mpnic_path *path)
{
}

const struct packet *planes_recall(enum mpnic_type type, unsigned int age)
{
	unsigned int count = remembered[type - MPNIC_TYPE_CELL];

	return count ? &history[type - MPNIC_TYPE_CELL][(count - 1 - age % count) % HISTORY] : NULL;
}

void planes_heal(void)
{
	for (struct host *host = hosts; host < hosts + ARRAY_SIZE(hosts); host++) {
		for (int i = 0; i < PLANES; i++)
			host->links[i] = (struct link){ .delay_ns = 20000 << i, .mtu = U16_MAX };
		host->mp.view.carrier = host->mp.view.present;
		host->mp.view.drained = 0;
		host->mp.view.held = 0;
		host->mp.view.generation++;
	}
}

void planes_clear(void)
{
	struct flight *flight, *next;

	list_for_each_entry_safe(flight, next, &flights, list)
		end_flight(flight);
	memset(remembered, 0, sizeof(remembered));
}
