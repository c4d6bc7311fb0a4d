// SPDX-License-Identifier: GPL-2.0
/* The simulated planes, clocks and stack that the session code runs against. */
#include <linux/jhash.h>
#include <linux/tcp.h>

#include "deliver.h"
#include "event.h"
#include "fdb.h"
#include "probe.h"
#include "segment.h"
#include "send.h"
#include "session.h"
#include "sim.h"

#define MTU		1500
#define STAMP_WRAP_NS	(1LL << (32 + MPNIC_TICK_SHIFT))

struct frame {
	struct ethhdr eth;
	struct iphdr ip;
	struct tcphdr tcp;
} __packed __aligned(2);

struct packet {
	struct list_head list;
	struct sim_host *to;
	struct mpnic_header header;
	struct sk_buff *skb;
	ktime_t arrival;
};

static struct rnd_state port_random;

static struct sim_host *host_of(const struct mpnic_peer *peer)
{
	return container_of(peer->mp, struct sim_host, mp);
}

static struct sim_host *other(struct sim_host *host)
{
	return &host->sim->hosts[host == host->sim->hosts];
}

static ktime_t clock_of(const struct sim_host *host)
{
	return host->sim->now + host->clock_offset;
}

u32 sim_random(struct sim *sim, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(&sim->random), limit);
}

u16 sim_random_u16(void)
{
	return prandom_u32_state(&port_random);
}

static bool chance(struct sim *sim, u32 thousandths)
{
	return thousandths && sim_random(sim, 1000) < thousandths;
}

static u8 payload_byte(u32 seq)
{
	return seq * 7 + (seq >> 8);
}

/* What the rest of the module provides. */

void mpnic_peer_arm(struct mpnic_peer *peer, ktime_t when)
{
	struct sim_host *host = host_of(peer);

	host->timer_at = min(host->timer_at, when - host->clock_offset);
}

void mpnic_peer_touch(struct mpnic_peer *peer, ktime_t now)
{
	peer->active_at = now;
	mpnic_probe_resume(peer, now);
}

void mpnic_peer_set_state(struct mpnic_peer *peer, enum mpnic_peer_state state,
			  ktime_t now)
{
	peer->state = state;
}

bool mpnic_deliver_is_full(const struct mpnic_peer *peer, unsigned int lane)
{
	struct sim *sim = host_of(peer)->sim;

	return chance(sim, sim->refusal);
}

void mpnic_deliver(const struct mpnic_peer *peer, unsigned int lane,
		   struct sk_buff *skb)
{
	struct sim_host *sender = other(host_of(peer));
	u32 len = skb->len - sizeof(struct frame), seq;
	struct sim *sim = sender->sim;
	struct sim_flow *flow;
	struct frame frame;
	u8 last;

	sim->frames++;
	if (skb_copy_bits(skb, 0, &frame, sizeof(frame)) ||
	    skb_copy_bits(skb, skb->len - 1, &last, 1) ||
	    last != payload_byte(ntohl(frame.tcp.seq) + len - 1)) {
		sim->corrupt++;
		return kfree_skb(skb);
	}
	flow = &sender->flows[ntohs(frame.tcp.source)];
	seq = ntohl(frame.tcp.seq);
	sim->repeats += mpnic_before(seq, flow->received);
	sim->gaps += mpnic_before(flow->received, seq);
	flow->received = seq + len;
	consume_skb(skb);
}

bool mpnic_plane_has_carrier(const struct mpnic *mp, unsigned int index)
{
	return true;
}

void mpnic_planes_poll_carrier(struct mpnic *mp)
{
}

void mpnic_fdb_learn(struct mpnic_peer *peer, const u8 *mac)
{
}

void mpnic_event_path(const struct mpnic_peer *peer,
		      const struct mpnic_path *path)
{
}

void mpnic_event_repair(const struct mpnic_peer *peer, u8 lane, u32 number,
			u8 segs, u8 from, u8 to)
{
}

/* The planes. */

unsigned int sim_route(const struct sim_link *link, __be16 source_port)
{
	return jhash_1word(ntohs(source_port), link->hash_seed) % SIM_ROUTES;
}

static void fly(struct sim_host *from, const struct mpnic_header *header,
		struct sk_buff *skb)
{
	struct sim_link *link = &from->links[header->plane];
	struct packet *packet, *earlier;
	struct sim *sim = from->sim;

	link->busy_until = max(link->busy_until, sim->now) +
			   skb->len * link->ns_per_byte;
	if (link->dead || chance(sim, link->loss))
		return kfree_skb(skb);
	packet = kmalloc(sizeof(*packet), GFP_ATOMIC);
	if (!packet)
		return kfree_skb(skb);
	if (header->type == MPNIC_TYPE_ACK && chance(sim, link->mangling))
		skb->data[sim_random(sim, skb->len)] ^= BIT(sim_random(sim, 8));

	*packet = (struct packet) {
		.to = other(from), .header = *header, .skb = skb,
		.arrival = link->busy_until + link->delay_ns +
			   sim_random(sim, link->jitter_ns),
	};
	list_for_each_entry_reverse(earlier, &sim->packets, list)
		if (earlier->arrival <= packet->arrival)
			break;
	list_add(&packet->list, &earlier->list);
}

static void fly_once_or_twice(struct sim_host *from,
			      const struct mpnic_header *header,
			      struct sk_buff *skb)
{
	struct sk_buff *copy = NULL;

	if (chance(from->sim, from->links[header->plane].duplication))
		copy = skb_copy(skb, GFP_ATOMIC);
	fly(from, header, skb);
	if (copy)
		fly(from, header, copy);
}

/* A GSO cell crosses whole, as if GRO had merged it, or in segments. */
static void transmit(struct sim_host *from, struct sk_buff_head *out)
{
	struct sk_buff *skb, *segs, *next;
	struct mpnic_header header;

	from->most_held = max3(from->most_held, from->peer.tx.held.bytes,
			       from->peer.rx.held.bytes);
	while ((skb = __skb_dequeue(out))) {
		const struct sim_link *link = &from->links[mpnic_hop(skb)->plane];

		if (link->dead_routes & BIT(sim_route(link, mpnic_hop(skb)->source_port))) {
			kfree_skb(skb);
			continue;
		}
		memcpy(&header, skb->data, sizeof(header));
		skb_pull(skb, sizeof(header));
		skb->encapsulation = 0;
		skb_shinfo(skb)->gso_type &= ~SKB_GSO_UDP_TUNNEL_CSUM;
		segs = skb_is_gso(skb) && chance(from->sim, 500) ?
		       mpnic_segment(skb, 0) : NULL;
		if (segs)
			consume_skb(skb);
		skb_list_walk_safe(segs ?: skb, skb, next) {
			skb_mark_not_on_list(skb);
			fly_once_or_twice(from, &header, skb);
		}
	}
}

static void address_of(struct in6_addr *address, unsigned int plane)
{
	ipv6_addr_set_v4mapped(htonl(0xc6120001 + (plane << 8)), address);
}

static void land(struct packet *packet, struct sk_buff_head *out)
{
	struct mpnic_origin from = { .plane = packet->header.plane };

	address_of(&from.address, from.plane);
	mpnic_session_receive(&packet->to->peer, &from, &packet->header,
			      packet->skb, clock_of(packet->to), out);
	list_del(&packet->list);
	kfree(packet);
}

/* Runs the earliest event, if it is due by @end. */
static bool step(struct sim *sim, ktime_t end)
{
	struct sim_host *host = &sim->hosts[sim->hosts[1].timer_at <
					    sim->hosts[0].timer_at];
	struct sk_buff_head out;
	struct packet *packet;

	packet = list_first_entry_or_null(&sim->packets, struct packet, list);
	if (packet && packet->arrival > host->timer_at)
		packet = NULL;
	if ((packet ? packet->arrival : host->timer_at) > end)
		return false;

	__skb_queue_head_init(&out);
	local_bh_disable();
	if (packet) {
		host = packet->to;
		sim->now = max(sim->now, packet->arrival);
		land(packet, &out);
	} else {
		sim->now = max(sim->now + 1, host->timer_at);
		host->timer_at = KTIME_MAX;
		mpnic_session_timer(&host->peer, clock_of(host), &out);
	}
	transmit(host, &out);
	local_bh_enable();
	return true;
}

void sim_run(struct sim *sim, s64 ns)
{
	ktime_t end = sim->now + ns;

	while (step(sim, end))
		cond_resched();
	sim->now = max(sim->now, end);
}

/* The senders. */

static struct sk_buff *make_frame(struct sim_host *host, unsigned int id,
				  u32 len, u32 mss)
{
	struct sim_flow *flow = &host->flows[id];
	struct frame *frame;
	struct sk_buff *skb;
	struct page *page;
	u8 *payload;

	skb = alloc_skb(MPNIC_HEADROOM + sizeof(*frame) + len, GFP_KERNEL);
	if (!skb)
		return NULL;
	skb_reserve(skb, MPNIC_HEADROOM);
	frame = skb_put_zero(skb, sizeof(*frame));
	frame->eth.h_proto = htons(ETH_P_IP);
	frame->ip.version = 4;
	frame->ip.ihl = 5;
	frame->ip.tos = host->sim->tos;
	frame->ip.protocol = IPPROTO_TCP;
	frame->tcp.source = htons(id);
	frame->tcp.seq = htonl(flow->sent);
	frame->tcp.doff = 5;
	/* TCP's own frames have their payload in pages; others need not. */
	page = chance(host->sim, 500) ? alloc_page(GFP_KERNEL) : NULL;
	if (page)
		skb_add_rx_frag(skb, 0, page, 0, len, PAGE_SIZE);
	payload = page ? page_address(page) : skb_put(skb, len);
	for (u32 i = 0; i < len; i++)
		payload[i] = payload_byte(flow->sent++);

	skb->protocol = htons(ETH_P_IP);
	skb->truesize += host->sim->ballast;
	skb_reset_mac_header(skb);
	skb_set_network_header(skb, ETH_HLEN);
	skb_set_hash(skb, id << 29 | 1, PKT_HASH_TYPE_L4);
	skb_partial_csum_set(skb, offsetof(struct frame, tcp),
			     offsetof(struct tcphdr, check));
	if (len > mss) {
		skb_shinfo(skb)->gso_size = mss;
		skb_shinfo(skb)->gso_segs = DIV_ROUND_UP(len, mss);
		skb_shinfo(skb)->gso_type = SKB_GSO_TCPV4;
	}
	return skb;
}

/* Sends frames of any size, on any flow. */
void sim_traffic(struct sim *sim, unsigned int frames, u32 mean_gap_ns)
{
	while (frames--) {
		struct sim_host *host = &sim->hosts[chance(sim, sim->reverse)];
		u32 mss = 40 + sim_random(sim, 200);
		struct sk_buff_head out;
		struct sk_buff *skb;

		skb = make_frame(host, sim_random(sim, SIM_FLOWS),
				 1 + sim_random(sim, chance(sim, 300) ? 12 * mss : mss),
				 mss);
		if (!skb)
			continue;
		__skb_queue_head_init(&out);
		local_bh_disable();
		mpnic_send(&host->peer, skb, clock_of(host), &out);
		transmit(host, &out);
		local_bh_enable();
		sim_run(sim, sim_random(sim, 2 * mean_gap_ns));
	}
}

/* The hosts. */

static bool set_up_host(struct sim *sim, struct sim_host *host, u32 session,
			u32 remote_session)
{
	struct mpnic_view *view = &host->mp.view;
	struct mpnic_peer *peer = &host->peer;
	bool ok = true;

	host->sim = sim;
	host->timer_at = KTIME_MAX;
	/* Stamps and TCP numbers are about to wrap, like the lanes' numbers. */
	host->clock_offset = (1 + sim_random(sim, 9)) * STAMP_WRAP_NS -
			     sim_random(sim, 200 * NSEC_PER_MSEC);
	for (int i = 0; i < SIM_FLOWS; i++) {
		host->flows[i].sent = -sim_random(sim, 50000);
		host->flows[i].received = host->flows[i].sent;
	}

	*view = (struct mpnic_view) {
		.mtu = MTU,
		.present = BIT(SIM_PLANES) - 1,
		.carrier = BIT(SIM_PLANES) - 1,
	};
	peer->mp = &host->mp;
	peer->session = session;
	peer->remote_planes = view->present;
	peer->state = MPNIC_PEER_STATE_UP;
	peer->active_at = clock_of(host);
	mpnic_session_init(peer);

	host->mp.stats = alloc_percpu(struct mpnic_stats);
	if (!host->mp.stats ||
	    percpu_counter_init(&host->mp.tx_held, 0, GFP_KERNEL) ||
	    percpu_counter_init(&host->mp.rx_held, 0, GFP_KERNEL))
		return false;

	spin_lock_bh(&peer->lock);
	for (int i = 0; i < SIM_PLANES && ok; i++) {
		struct mpnic_path *path = mpnic_path_get(peer, i);

		host->links[i].delay_ns = 20000 + 50000 * i;
		host->links[i].ns_per_byte = 8;
		host->links[i].hash_seed = session + i;
		view->weight[i] = MPNIC_MAX_WEIGHT;
		view->kinds[i] = BIT(MPNIC_KIND_IPV4);
		ok = path;
		if (ok)
			address_of(&path->addresses.of[MPNIC_KIND_IPV4], i);
	}
	mpnic_session_start(peer, remote_session);
	mpnic_paths_judge(peer, clock_of(host));
	spin_unlock_bh(&peer->lock);
	return ok;
}

struct sim *sim_create(u64 seed)
{
	struct sim *sim = kvzalloc(sizeof(*sim), GFP_KERNEL);
	u32 a, b;

	if (!sim)
		return NULL;
	prandom_seed_state(&sim->random, seed);
	prandom_seed_state(&port_random, ~seed);
	INIT_LIST_HEAD(&sim->packets);
	sim->reverse = 300;
	/* The first host's lanes start just short of a wrap, signed or not. */
	a = prandom_u32_state(&sim->random) | 1;
	b = (seed & 1) * BIT(31) - 1 - sim_random(sim, 300) -
	    mpnic_first_number(a, 0);
	if (set_up_host(sim, &sim->hosts[0], a, b) &&
	    set_up_host(sim, &sim->hosts[1], b, a)) {
		sim_run(sim, NSEC_PER_MSEC);
		return sim;
	}
	sim_destroy(sim);
	return NULL;
}

void sim_destroy(struct sim *sim)
{
	struct packet *packet, *next;

	list_for_each_entry_safe(packet, next, &sim->packets, list) {
		kfree_skb(packet->skb);
		kfree(packet);
	}
	for (int i = 0; i < ARRAY_SIZE(sim->hosts); i++) {
		struct sim_host *host = &sim->hosts[i];

		if (host->peer.planes)
			mpnic_session_destroy(&host->peer);
		percpu_counter_destroy(&host->mp.tx_held);
		percpu_counter_destroy(&host->mp.rx_held);
		free_percpu(host->mp.stats);
	}
	kvfree(sim);
}

u64 sim_stat(const struct sim *sim, int stat)
{
	return mpnic_stat(&sim->hosts[0].mp, stat) +
	       mpnic_stat(&sim->hosts[1].mp, stat);
}

u64 sim_plane_stat(const struct sim *sim, int stat)
{
	u64 sum = 0;

	for (int i = 0; i < SIM_PLANES; i++)
		sum += mpnic_plane_stat(&sim->hosts[0].mp, i, stat) +
		       mpnic_plane_stat(&sim->hosts[1].mp, i, stat);
	return sum;
}
