// SPDX-License-Identifier: GPL-2.0
/* Finds the peer that has an accelerated address, much as ARP finds a neighbour.
 *
 * Only traffic makes this ask, so an idle address costs no timer. The question is a frame like
 * any other, so its answer also proves that frames pass both ways.
 */
#include <linux/slab.h>

#include "dev/device.h"
#include "discovery/traffic.h"

/* Two addresses for each of the most peers. Others keep the old way. */
#define MAX_CLAIMS		65536
#define FORGET_AFTER		(300 * HZ)
/* An address in use is looked at once a second. These count such rounds without an answer. */
#define ROUNDS_TO_DOUBT		3
#define SLOW_ROUNDS		8
#define SLOWEST_ROUNDS		256
/* A job may start on thousands of hosts at once, and each of them hears all floods. */
#define FLOODS_PER_SECOND	100
#define REFUSALS_PER_SECOND	100
/* Longer than it takes to find a dead plane, and as long as TCP's least timeout. */
#define SILENCE_NS		(200 * NSEC_PER_MSEC)

/* Found under RCU. Fields are written without a lock: the next answer mends a race. */
struct mpnic_claim {
	struct rhlist_head by_address;
	struct in6_addr address;
	struct in6_addr source;		/* either end may accept one of ours, and not another */
	u64 mac;			/* of the device that claims it; or 0 */
	u64 rival;			/* of another that has claimed it too; or 0 */
	unsigned long ask_at;		/* jiffies */
	u32 rounds;			/* since the last answer */
	u8 prefix_len;			/* of that device's network */
	struct list_head list;
	struct rcu_head rcu;
};

static const struct rhashtable_params claim_params = {
	.head_offset = offsetof(struct mpnic_claim, by_address),
	.key_offset = offsetof(struct mpnic_claim, address),
	.key_len = sizeof(struct in6_addr),
	.automatic_shrinking = true,
};

int mpnic_claims_init(struct mpnic_claims *claims)
{
	spin_lock_init(&claims->lock);
	INIT_LIST_HEAD(&claims->all);
	mpnic_limit_init(&claims->flood_limit, FLOODS_PER_SECOND);
	mpnic_limit_init(&claims->refusal_limit, REFUSALS_PER_SECOND);
	return rhltable_init(&claims->by_address, &claim_params);
}

void mpnic_claims_destroy(struct mpnic_claims *claims)
{
	struct mpnic_claim *claim, *next;

	rhltable_destroy(&claims->by_address);
	list_for_each_entry_safe(claim, next, &claims->all, list)
		kfree(claim);
}

static struct mpnic_claim *lookup(struct mpnic_claims *claims, const struct mpnic_detour *detour)
{
	struct rhlist_head *list, *at;
	struct mpnic_claim *claim;

	list = rhltable_lookup(&claims->by_address, &detour->address, claim_params);
	rhl_for_each_entry_rcu(claim, at, list, by_address)
		if (ipv6_addr_equal(&claim->source, &detour->source))
			return claim;
	return NULL;
}

static bool is_stale(const struct mpnic_claim *claim)
{
	return time_after(jiffies, READ_ONCE(claim->ask_at) + FORGET_AFTER);
}

/* Looks at two old entries for each new one, so the stale cannot pile up. */
static void collect(struct mpnic_claims *claims)
{
	struct mpnic_claim *claim;

	for (int i = 0; i < 2 && claims->count; i++) {
		claim = list_first_entry(&claims->all, struct mpnic_claim, list);
		if (!is_stale(claim)) {
			list_move_tail(&claim->list, &claims->all);
			continue;
		}
		rhltable_remove(&claims->by_address, &claim->by_address, claim_params);
		list_del(&claim->list);
		claims->count--;
		kfree_rcu(claim, rcu);
	}
}

static struct mpnic_claim *create(struct mpnic_claims *claims, const struct mpnic_detour *detour)
{
	struct mpnic_claim *claim = kzalloc(sizeof(*claim), GFP_ATOMIC | __GFP_NOWARN);

	if (!claim)
		return NULL;
	claim->address = detour->address;
	claim->source = detour->source;
	claim->ask_at = jiffies;
	spin_lock(&claims->lock);
	collect(claims);
	if (claims->count < MAX_CLAIMS && !lookup(claims, detour) &&
	    !rhltable_insert(&claims->by_address, &claim->by_address, claim_params)) {
		list_add_tail(&claim->list, &claims->all);
		claims->count++;
	} else {
		kfree(claim);
		claim = NULL;
	}
	spin_unlock(&claims->lock);
	return claim;
}

/* The length of the network in which this host claims @address; or 0. */
static u8 claimed_in(const struct mpnic *mp, const struct in6_addr *address)
{
	const struct mpnic_network *network = mpnic_network_of(mp, address);

	return network && !READ_ONCE(mp->accel.leaving) && mpnic_may_claim(mp, address) ?
	       network->prefix_len : 0;
}

/* Claims @own, or disclaims it with a @prefix_len of 0. That holds for all who send to it, or
 * only for @wanted, which is asked for unless this @answers. Without a @peer, it is a flood.
 */
static void send(struct mpnic *mp, struct mpnic_peer *peer, const struct in6_addr *own,
		 u8 prefix_len, const struct in6_addr *wanted, bool answers)
{
	struct mpnic_wire_claim *wire;
	struct sk_buff_head out;
	struct sk_buff *skb;

	skb = alloc_skb(MPNIC_HEADROOM + ETH_HLEN + sizeof(*wire), GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return;
	skb_reserve(skb, MPNIC_HEADROOM + ETH_HLEN);
	wire = skb_put_zero(skb, sizeof(*wire));
	memcpy(wire->own, own, sizeof(wire->own));
	if (wanted)
		memcpy(wire->wanted, wanted, sizeof(wire->wanted));
	wire->prefix_len = prefix_len;
	wire->flags = (peer ? 0 : MPNIC_CLAIM_FLOODED) | (answers ? MPNIC_CLAIM_ANSWER : 0);
	skb->dev = mp->underlay.dev;
	skb->protocol = htons(ETH_P_802_EX1);
	skb_reset_network_header(skb);
	mpnic_mark_diverted(skb, skb->dev);

	if (!peer)
		return mpnic_flood(&mp->flooder, skb);
	__skb_queue_head_init(&out);
	mpnic_peer_send(peer, skb, (struct mpnic_flow_id) {}, ktime_get(), &out);
	mpnic_output(&mp->underlay, &out);
}

static void ask(struct mpnic *mp, struct mpnic_claim *claim, const struct mpnic_detour *detour,
		struct mpnic_peer *rival)
{
	u8 prefix_len = claimed_in(mp, &detour->source);
	u32 rounds = READ_ONCE(claim->rounds);
	bool flood = (!detour->peer || rounds >= ROUNDS_TO_DOUBT) &&
		     (is_power_of_2(rounds + 1) || !((rounds + 1) % SLOWEST_ROUNDS));

	if (!netif_carrier_ok(mp->underlay.dev) ||
	    (flood && !__ratelimit(&mp->accel.claims.flood_limit)))
		return;
	WRITE_ONCE(claim->rounds, rounds + 1);
	/* What we do not claim keeps the old way in both directions. */
	if (!prefix_len) {
		WRITE_ONCE(claim->mac, 0);
		return;
	}
	if (flood)
		send(mp, NULL, &detour->source, prefix_len, &detour->address, false);
	if (detour->peer && (rounds < SLOW_ROUNDS || !(rounds % SLOW_ROUNDS)))
		send(mp, detour->peer, &detour->source, prefix_len, &detour->address, false);
	if (rival)
		send(mp, rival, &detour->source, prefix_len, &detour->address, false);
}

static struct mpnic_peer *peer_at(struct mpnic *mp, u64 value)
{
	u8 mac[ETH_ALEN];

	if (!value)
		return NULL;
	u64_to_ether_addr(value, mac);
	return mpnic_fdb_lookup(&mp->directory.fdb, mac);
}

static struct mpnic_peer *live_peer_at(struct mpnic *mp, u64 mac)
{
	struct mpnic_peer *peer = peer_at(mp, mac);

	return peer && mpnic_peer_state(peer) != MPNIC_PEER_STATE_LOST ? peer : NULL;
}

static bool is_reachable(const struct mpnic_peer *peer)
{
	const struct mpnic_paths *paths = &peer->paths;

	return mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP && READ_ONCE(paths->choice.best) &&
	       !(READ_ONCE(paths->asked_at) &&
		 mpnic_paths_silent_for(paths, SILENCE_NS, ktime_get()));
}

/* True if no one claims the address, and it is not yet time to ask again. */
bool mpnic_is_unclaimed(struct mpnic_claims *claims, const struct mpnic_detour *detour)
{
	const struct mpnic_claim *claim = lookup(claims, detour);

	return claim && !READ_ONCE(claim->mac) && time_before(jiffies, READ_ONCE(claim->ask_at));
}

enum mpnic_way mpnic_claim_find(struct mpnic *mp, struct mpnic_detour *detour)
{
	struct mpnic_claims *claims = &mp->accel.claims;
	struct mpnic_claim *claim = lookup(claims, detour);
	struct mpnic_peer *rival;
	unsigned long ask_at;

	claim = claim ?: create(claims, detour);
	if (!claim)
		return MPNIC_WAY_UNCLAIMED;
	if (unlikely(is_stale(claim))) {
		WRITE_ONCE(claim->mac, 0);
		WRITE_ONCE(claim->rival, 0);
		WRITE_ONCE(claim->rounds, 0);
	}
	detour->peer = peer_at(mp, READ_ONCE(claim->mac));
	rival = live_peer_at(mp, READ_ONCE(claim->rival));
	ask_at = READ_ONCE(claim->ask_at);
	if (unlikely(time_after_eq(jiffies, ask_at)) &&
	    cmpxchg(&claim->ask_at, ask_at, jiffies + HZ) == ask_at)
		ask(mp, claim, detour, rival);

	if (!detour->peer)
		return MPNIC_WAY_UNCLAIMED;
	/* Only the old network knows which of two hosts is to have a shared address now. */
	if (unlikely(rival && rival != detour->peer))
		return MPNIC_WAY_CONTESTED;
	if (!ipv6_prefix_equal(&detour->source, &detour->address, READ_ONCE(claim->prefix_len)))
		return MPNIC_WAY_PEER_NETWORK;
	if (READ_ONCE(claim->rounds) <= ROUNDS_TO_DOUBT && is_reachable(detour->peer))
		return MPNIC_WAY_ACCELERATED;
	/* If the old way is surely dead too, frames may as well wait out the hold. */
	return netif_carrier_ok(detour->out) ||
	       mpnic_peer_state(detour->peer) == MPNIC_PEER_STATE_LOST ? MPNIC_WAY_UNREACHABLE :
									 MPNIC_WAY_ACCELERATED;
}

void mpnic_claim_announce(struct mpnic *mp, const struct in6_addr *address)
{
	send(mp, NULL, address, claimed_in(mp, address), NULL, false);
}

/* The device at @mac has sent us a packet for @address, and should not again. */
void mpnic_claim_refuse(struct mpnic *mp, const u8 *mac, const struct in6_addr *address)
{
	struct mpnic_peer *peer = mpnic_fdb_lookup(&mp->directory.fdb, mac);

	if (peer && __ratelimit(&mp->accel.claims.refusal_limit))
		send(mp, peer, address, 0, NULL, false);
}

static void withdraw(struct mpnic_claim *claim, u64 mac)
{
	if (READ_ONCE(claim->rival) == mac)
		WRITE_ONCE(claim->rival, 0);
	if (READ_ONCE(claim->mac) != mac)
		return;
	WRITE_ONCE(claim->mac, 0);
	WRITE_ONCE(claim->rounds, 0);
}

static void take(struct mpnic *mp, struct mpnic_claim *claim, u64 mac,
		 const struct mpnic_wire_claim *wire)
{
	u64 owner = READ_ONCE(claim->mac), rival = READ_ONCE(claim->rival);

	if (mac != owner && live_peer_at(mp, owner)) {
		if (mac == rival)
			return;
		WRITE_ONCE(claim->rival, owner);
	} else if (mac == rival) {
		WRITE_ONCE(claim->rival, 0);
	}
	/* A flood is said to all, and proves no way back. So ask before trusting it. */
	if (!(wire->flags & MPNIC_CLAIM_FLOODED)) {
		WRITE_ONCE(claim->rounds, 0);
	} else if (mac != owner && !is_stale(claim)) {
		WRITE_ONCE(claim->rounds, ROUNDS_TO_DOUBT + 1);
		WRITE_ONCE(claim->ask_at, jiffies);
	}
	WRITE_ONCE(claim->prefix_len, wire->prefix_len);
	WRITE_ONCE(claim->mac, mac);
}

/* Only traffic to an accelerated network makes an entry, so nothing else can be claimed. */
static void hear(struct mpnic *mp, u64 mac, const struct mpnic_wire_claim *wire,
		 const struct in6_addr *own, const struct in6_addr *source)
{
	struct rhlist_head *list = rhltable_lookup(&mp->accel.claims.by_address, own, claim_params);
	struct mpnic_claim *claim;
	struct rhlist_head *at;

	rhl_for_each_entry_rcu(claim, at, list, by_address) {
		if (!ipv6_addr_any(source) && !ipv6_addr_equal(source, &claim->source))
			continue;
		if (wire->prefix_len)
			take(mp, claim, mac, wire);
		else
			withdraw(claim, mac);
	}
}

/* Consumes @skb, which begins after its Ethernet header. */
void mpnic_claim_receive(struct mpnic *mp, struct sk_buff *skb)
{
	const u8 *mac = eth_hdr(skb)->h_source;
	struct mpnic_peer *asker = NULL;
	struct in6_addr own, wanted;
	struct mpnic_wire_claim wire;
	u8 prefix_len = 0;
	bool flooded;

	if (skb_copy_bits(skb, 0, &wire, sizeof(wire)) || wire.prefix_len > 8 * sizeof(own))
		return mpnic_drop(mp->underlay.stats, skb, MPNIC_STAT(RX_DROP_MALFORMED));
	memcpy(&own, wire.own, sizeof(own));
	memcpy(&wanted, wire.wanted, sizeof(wanted));
	flooded = wire.flags & MPNIC_CLAIM_FLOODED;
	if (!ipv6_addr_any(&wanted) && !(wire.flags & MPNIC_CLAIM_ANSWER))
		asker = mpnic_fdb_lookup(&mp->directory.fdb, mac);
	if (asker)
		prefix_len = claimed_in(mp, &wanted);
	if (prefix_len && !mpnic_admits(mp, skb, &own, &wanted))
		prefix_len = 0;

	if (flooded || !asker || prefix_len)
		hear(mp, ether_addr_to_u64(mac), &wire, &own,
		     flooded ? &(struct in6_addr) {} : &wanted);
	if (asker && (prefix_len || !flooded))
		send(mp, asker, &wanted, prefix_len, &own, true);
	consume_skb(skb);
}
