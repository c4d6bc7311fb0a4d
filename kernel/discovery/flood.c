// SPDX-License-Identifier: GPL-2.0
/* Sends broadcast, multicast and unknown unicast. While there is little, a copy takes
 * every plane and the receiver keeps the first, so it arrives whichever planes work.
 * When there is much, each frame takes one plane in turn.
 *
 * On routed planes that is a copy for each peer, so a work item sends them. A question
 * for an address goes to few: to where the address leads, and to the relays.
 */
#include <linux/jhash.h>

#include "discovery/fanout.h"
#include "discovery/flood.h"
#include "discovery/handshake.h"
#include "lib/frame.h"
#include "path/probe.h"

/* As a link's usual txqueuelen. */
#define QUEUE_LIMIT	1024
/* Up to 10 Mbit/s, the least that Ethernet carries, copies cost nothing that matters. */
#define LIGHT_NS_PER_BYTE	800
#define LIGHT_BURST		SZ_256K
/* While spraying, one peer's paths are checked this often, and what they lack is shunned
 * for one or two of the longer periods.
 */
#define CHECK_NS		(20 * NSEC_PER_MSEC)
#define SHUN_NS			(500 * NSEC_PER_MSEC)
/* ARP and neighbour discovery ask again after a second, unless they are tuned. */
#define REPEAT_MIN		(HZ / 10)
#define REPEAT_MAX		(2 * HZ)
/* Without a relay, so many known peers are asked to stand in. */
#define STAND_INS		2

struct flood {
	struct mpnic_fanout fanout;
	const struct sk_buff *frame;
	struct mpnic_question question;
	u8 relay_flags;			/* for the copies that relays get */
	unsigned int relays;		/* that answer, and were sent one */
	unsigned int stand_ins;		/* still wanted */
};

/* Returns true if the frame asks for a host whose addresses follow from it. */
static bool to_planes(struct flood *flood, const struct mpnic_host_bits *host_bits)
{
	const struct mpnic_underlay *underlay = flood->fanout.dir->underlay;
	bool guesses = xa_empty(&flood->fanout.dir->listed.entries) ||
		       flood->relay_flags & MPNIC_FLAG_REPEATED;
	struct mpnic_target target;
	bool targeted, derived = false;

	targeted = mpnic_derive_target(underlay, host_bits, &flood->question, &target);
	mpnic_for_each_bit(plane, flood->fanout.planes) {
		const struct mpnic_port *port = rcu_dereference(underlay->ports[plane]);
		u8 kinds = mpnic_group_kinds(underlay, plane);
		struct in6_addr address = {}, guess;

		/* Peers that lack the first kind get a copy of their own, once they are known. */
		if (flood->fanout.flags & MPNIC_FLAG_SPRAYED)
			kinds &= -kinds;
		mpnic_for_each_bit(kind, kinds)
			mpnic_fanout_address(&flood->fanout, plane, mpnic_all_hosts(kind));
		if (targeted && port && mpnic_derive_address(port, &target, &address)) {
			mpnic_fanout_address(&flood->fanout, plane, &address);
			derived = true;
		}
		if (targeted && guesses && mpnic_guess_target(underlay, plane, &target, &guess) &&
		    !ipv6_addr_equal(&guess, &address))
			mpnic_fanout_address(&flood->fanout, plane, &guess);
	}
	return derived;
}

/* A link-local peer has had the group's copy, but that asks for no relay. */
static bool to_peer(struct mpnic_fanout *fanout, struct mpnic_peer *peer, u8 relay_flags)
{
	u8 flags = fanout->flags;
	bool sent;

	if (peer->flooded == fanout->number)
		return false;
	peer->flooded = fanout->number;
	fanout->flags |= relay_flags;
	sent = mpnic_fanout_peer(fanout, peer);
	fanout->flags = flags;
	return sent;
}

static void to_known(struct mpnic_fanout *fanout, struct mpnic_peer *peer)
{
	struct flood *flood = container_of(fanout, struct flood, fanout);

	fanout->routed_only = true;
	if (to_peer(fanout, peer, flood->stand_ins ? flood->relay_flags : 0) && flood->stand_ins)
		flood->stand_ins--;
}

static void touch(struct mpnic_peer *peer, ktime_t now)
{
	spin_lock(&peer->paths.lock);
	mpnic_peer_touch(peer, now);
	spin_unlock(&peer->paths.lock);
}

static void to_listed(struct flood *flood, const struct mpnic_listed *entry, u8 relay_flags)
{
	struct mpnic_fanout *fanout = &flood->fanout;
	struct mpnic_peer *peer = mpnic_peer_find_u64(fanout->dir, READ_ONCE(entry->node));

	if (peer && mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP &&
	    READ_ONCE(peer->paths.choice.best)) {
		fanout->routed_only = !relay_flags;
		if (to_peer(fanout, peer, relay_flags) && relay_flags)
			flood->relays += mpnic_receipt_is_fresh(&peer->receipt, ktime_get());
		return;
	}
	/* Its other planes may work while the listed one does not. */
	if (peer)
		touch(peer, ktime_get());
	/* A session will give the peer's addresses on the other planes. */
	mpnic_handshake_knock(fanout->dir, &entry->address, &fanout->out);
	mpnic_for_each_bit(plane, fanout->planes)
		mpnic_fanout_address(fanout, plane, &entry->address);
}

static void to_listed_peers(struct flood *flood)
{
	struct mpnic_directory *dir = flood->fanout.dir;
	const struct mpnic_listed *entry;
	unsigned long index = 0;
	unsigned int done = 0;

	do {
		bool relays = done++ < MPNIC_RELAY_CANDIDATES && flood->relays < MPNIC_MAX_RELAYS;

		mpnic_output_begin(&flood->fanout.out);
		entry = xa_find(&dir->listed.entries, &index, ULONG_MAX, XA_PRESENT);
		if (entry)
			to_listed(flood, entry, relays ? flood->relay_flags : 0);
		mpnic_output_end(dir->underlay, &flood->fanout.out);
		index++;
	} while (entry);
}

static bool is_repeated(struct mpnic_flooder *flooder, const struct sk_buff *frame)
{
	u32 hash = jhash(frame->data, frame->len, 0);
	struct mpnic_asked *asked = &flooder->asked[hash % ARRAY_SIZE(flooder->asked)];
	u32 age = (u32)jiffies - asked->at;
	bool same = asked->hash == hash;

	*asked = (struct mpnic_asked) { hash, jiffies };
	return same && age >= REPEAT_MIN && age < REPEAT_MAX;
}

/* Returns how many known peers to ask. Asking all for each address would grow as N squared. */
static u32 search_width(struct mpnic_flooder *flooder, struct flood *flood, bool derived)
{
	struct mpnic_directory *dir = flooder->dir;
	bool lists = !xa_empty(&dir->listed.entries);
	ktime_t now = ktime_get();
	bool relays = mpnic_registry_is_used(&dir->relay.registry, now);
	bool repeated = flood->relay_flags & MPNIC_FLAG_REPEATED;
	struct mpnic_owners owners = {};
	u32 width;

	if (relays)
		mpnic_registry_find(&dir->relay.registry,
				    mpnic_address_key(&flood->question.target), now, &owners);
	for (unsigned int i = 0; i < owners.count; i++)
		mpnic_fanout_node(&flood->fanout, owners.nodes[i], to_known);
	if (flood->question.announced ? flood->relays || relays :
					!repeated && (flood->relays || owners.count))
		return 0;
	if (!derived && !lists && !relays)
		width = U32_MAX;
	else if (!flood->relays && (lists || relays))
		width = READ_ONCE(dir->count);
	else
		width = repeated ? MPNIC_SEARCH_SAMPLE : 0;
	if (!width || (width != U32_MAX && !mpnic_search_admit(&flooder->searched, width, now)))
		return 0;
	/* The planes where the target's address leads may be dead. A common peer knows others. */
	if (repeated && !flood->relays)
		flood->stand_ins = STAND_INS;
	return width;
}

/* Once heavy, floods stay so until the bucket is full again, lest a frame on every
 * plane overtake those on one.
 */
static bool is_heavy(struct mpnic_flooder *flooder, u32 len, ktime_t now)
{
	u64 tokens = flooder->tokens + div_u64(now - flooder->filled_at, LIGHT_NS_PER_BYTE);

	flooder->filled_at = now;
	if (tokens >= LIGHT_BURST)
		flooder->heavy = false;
	else if (tokens < len)
		flooder->heavy = true;
	flooder->tokens = clamp_t(u64, tokens, len, LIGHT_BURST) - len;
	return flooder->heavy;
}

/* Nothing acknowledges a flood, so probes must show which planes to leave out. */
static void check_planes(struct mpnic_flooder *flooder, ktime_t now)
{
	struct mpnic_peer *peer;
	u32 good;

	if (now - flooder->checked_at < CHECK_NS)
		return;
	flooder->checked_at = now;
	if (now - flooder->shunned_at > SHUN_NS) {
		flooder->shunned[1] = now - flooder->shunned_at > 2 * SHUN_NS ? 0 :
				      flooder->shunned[0];
		flooder->shunned[0] = 0;
		flooder->shunned_at = now;
	}
	peer = mpnic_table_next(&flooder->dir->peers, &flooder->cursor);
	if (!peer)
		return;
	touch(peer, now);
	mpnic_probe_doubt(&peer->paths, false, now);
	good = READ_ONCE(peer->paths.choice.good);
	if (good && mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP)
		flooder->shunned[0] |= ~good;
}

static void choose_planes(struct mpnic_flooder *flooder, struct flood *flood)
{
	struct mpnic_underlay *underlay = flooder->dir->underlay;
	ktime_t now = ktime_get();
	u32 shared;

	mpnic_underlay_poll_carrier(underlay);
	flood->fanout.planes = mpnic_fanout_planes(underlay);
	if (mpnic_seeks_neighbour(flood->frame) ||
	    !is_heavy(flooder, flood->frame->len + MPNIC_OVERHEAD, now))
		return;
	check_planes(flooder, now);
	flood->fanout.flags = MPNIC_FLAG_SPRAYED;
	flood->relay_flags = 0;
	/* If no plane reaches all peers, only copies can. */
	shared = flood->fanout.planes & ~READ_ONCE(underlay->links.direct) &
		 ~(flooder->shunned[0] | flooder->shunned[1]);
	if (!shared)
		return;
	flooder->plane = mpnic_next_bit(shared, flooder->plane);
	flood->fanout.planes = BIT(flooder->plane);
	mpnic_count(underlay->stats, MPNIC_STAT(TX_FLOOD_SPRAYED));
}

static void flood_frame(struct mpnic_flooder *flooder, struct sk_buff *skb)
{
	const struct mpnic_underlay *underlay = flooder->dir->underlay;
	struct flood flood = { .frame = skb, .relay_flags = MPNIC_FLAG_RELAY };
	u32 width = U32_MAX;
	bool asks, derived;

	if (skb->len > READ_ONCE(underlay->view.mtu) + VLAN_ETH_HLEN)
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(TX_DROP_TOO_BIG));
	/* The tag covers the frame as it will arrive. */
	if (skb_linearize(skb) || (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)))
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	flood.fanout = (struct mpnic_fanout) {
		.dir = flooder->dir, .payload = skb->data, .len = skb->len,
		.type = MPNIC_TYPE_FLOOD, .number = ++flooder->number,
	};
	mpnic_count(underlay->stats, MPNIC_STAT(TX_FLOODED));
	mpnic_question_read(skb, &flood.question);
	asks = flood.question.intent == MPNIC_INTENT_ASK;
	if (asks && is_repeated(flooder, skb))
		flood.relay_flags |= MPNIC_FLAG_REPEATED;

	mpnic_output_begin(&flood.fanout.out);
	choose_planes(flooder, &flood);
	derived = to_planes(&flood, &flooder->host_bits);
	mpnic_output_end(underlay, &flood.fanout.out);

	to_listed_peers(&flood);
	if (asks)
		width = search_width(flooder, &flood, derived);
	mpnic_fanout_walk(&flood.fanout, &flooder->known_cursor, width, to_known);
	consume_skb(skb);
}

static void flood_work(struct work_struct *work)
{
	struct mpnic_flooder *flooder = container_of(work, struct mpnic_flooder, work);
	struct sk_buff *skb, *segs, *next;

	while ((skb = skb_dequeue(&flooder->queue))) {
		if (!skb_is_gso(skb)) {
			flood_frame(flooder, skb);
			continue;
		}
		segs = mpnic_segment(skb, 0);
		if (!segs)
			mpnic_count(flooder->dir->underlay->stats, MPNIC_STAT(TX_DROP_MALFORMED));
		consume_skb(skb);
		skb_list_walk_safe(segs, skb, next) {
			skb_mark_not_on_list(skb);
			flood_frame(flooder, skb);
		}
	}
}

/* Any user can fill the queue with multicast, so ARP and ND go round it. */
void mpnic_flood(struct mpnic_flooder *flooder, struct sk_buff *skb)
{
	bool urgent = mpnic_seeks_neighbour(skb);

	if (skb_queue_len_lockless(&flooder->queue) >= QUEUE_LIMIT << urgent)
		return mpnic_drop(flooder->dir->underlay->stats, skb,
				  MPNIC_STAT(TX_DROP_QUEUE_FULL));
	if (urgent)
		skb_queue_head(&flooder->queue, skb);
	else
		skb_queue_tail(&flooder->queue, skb);
	queue_work(system_dfl_wq, &flooder->work);
}

void mpnic_flood_init(struct mpnic_flooder *flooder, struct mpnic_directory *dir)
{
	flooder->dir = dir;
	skb_queue_head_init(&flooder->queue);
	INIT_WORK(&flooder->work, flood_work);
}

/* Call once nothing more can be flooded. */
void mpnic_flood_stop(struct mpnic_flooder *flooder)
{
	skb_queue_purge(&flooder->queue);
	cancel_work_sync(&flooder->work);
}
