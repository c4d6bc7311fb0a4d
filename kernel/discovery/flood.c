// SPDX-License-Identifier: GPL-2.0
/* Sends broadcast, multicast and unknown unicast. While there is little, a copy takes
 * every plane and the receiver keeps the first, so it arrives whichever planes work.
 * When there is much, each frame takes one plane in turn.
 *
 * On routed planes that is a copy for each peer, so a work item sends them.
 */
#include "discovery/flood.h"
#include "discovery/handshake.h"
#include "discovery/tag.h"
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

struct flood {
	struct mpnic_directory *dir;
	const struct sk_buff *frame;
	struct mpnic_digest digest;
	u32 number;
	u32 planes;
	u8 flags;
	struct sk_buff_head out;
};

static void send_copy(struct flood *flood, unsigned int plane, const struct in6_addr *address)
{
	const struct mpnic_envelope to = {
		.address = address, .type = MPNIC_TYPE_FLOOD,
		.number = flood->number, .plane = plane, .flags = flood->flags,
	};
	struct sk_buff *skb = mpnic_packet_alloc(flood->dir->underlay, flood->frame->len);

	if (!skb)
		return;
	skb_put_data(skb, flood->frame->data, flood->frame->len);
	mpnic_tag_send(flood->dir, &to, skb, &flood->digest, &flood->out);
}

/* Returns true if the frame asks for a host whose addresses follow from it. */
static bool to_planes(struct flood *flood, const struct mpnic_host_bits *host_bits)
{
	const struct mpnic_underlay *underlay = flood->dir->underlay;
	struct mpnic_target target;
	bool targeted, derived = false;

	targeted = mpnic_derive_target(underlay, host_bits, flood->frame, &target);
	mpnic_for_each_bit(plane, flood->planes) {
		const struct mpnic_port *port = rcu_dereference(underlay->ports[plane]);
		const struct in6_addr *group = mpnic_all_hosts(underlay, plane);
		struct in6_addr address;

		if (group)
			send_copy(flood, plane, group);
		if (targeted && port && mpnic_derive_address(port, &target, &address)) {
			send_copy(flood, plane, &address);
			derived = true;
		}
	}
	return derived;
}

static void to_peer(struct flood *flood, struct mpnic_peer *peer)
{
	struct mpnic_paths *paths = &peer->paths;
	const struct mpnic_path *path;

	spin_lock(&paths->lock);
	/* An idle peer whose key was removed must show another, and is served meanwhile. */
	if (paths->choice.state == MPNIC_PEER_STATE_UP &&
	    mpnic_peer_key_lasts(peer) != KTIME_MAX)
		mpnic_peer_touch(peer, ktime_get());
	/* A link-local peer has had the group's copy. */
	mpnic_for_each_path(path, paths, paths->planes & flood->planes)
		if (paths->choice.state != MPNIC_PEER_STATE_LOST && path->proven &&
		    path->kind != MPNIC_KIND_LINK_LOCAL)
			send_copy(flood, path->plane, mpnic_path_address(paths, path));
	spin_unlock(&paths->lock);
}

static void to_known_peers(struct flood *flood)
{
	unsigned long index = 0;
	struct mpnic_peer *peer;

	do {
		mpnic_output_begin(&flood->out);
		peer = xa_find(&flood->dir->peers, &index, ULONG_MAX, XA_PRESENT);
		if (peer)
			to_peer(flood, peer);
		mpnic_output_end(flood->dir->underlay, &flood->out);
		index++;
	} while (peer);
}

static void touch(struct mpnic_peer *peer, ktime_t now)
{
	spin_lock(&peer->paths.lock);
	mpnic_peer_touch(peer, now);
	spin_unlock(&peer->paths.lock);
}

static void to_listed(struct flood *flood, const struct mpnic_listed *entry, bool known_are_done)
{
	struct mpnic_peer *peer = mpnic_peer_find_u64(flood->dir, READ_ONCE(entry->node));

	if (peer && mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP &&
	    READ_ONCE(peer->paths.choice.best)) {
		if (!known_are_done)
			to_peer(flood, peer);
		return;
	}
	/* Its other planes may work while the listed one does not. */
	if (peer)
		touch(peer, ktime_get());
	/* A session will give the peer's addresses on the other planes. */
	mpnic_handshake_knock(flood->dir, &entry->address, &flood->out);
	mpnic_for_each_bit(plane, flood->planes)
		send_copy(flood, plane, &entry->address);
}

static void to_listed_peers(struct flood *flood, bool known_are_done)
{
	const struct mpnic_listed *entry;
	unsigned long index = 0;

	do {
		mpnic_output_begin(&flood->out);
		entry = xa_find(&flood->dir->listed.entries, &index, ULONG_MAX, XA_PRESENT);
		if (entry)
			to_listed(flood, entry, known_are_done);
		mpnic_output_end(flood->dir->underlay, &flood->out);
		index++;
	} while (entry);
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
	flood->planes = READ_ONCE(underlay->view.carrier) & ~READ_ONCE(underlay->view.drained);
	if (mpnic_seeks_neighbour(flood->frame) ||
	    !is_heavy(flooder, flood->frame->len + MPNIC_OVERHEAD, now))
		return;
	check_planes(flooder, now);
	flood->flags = MPNIC_FLAG_SPRAYED;
	/* If no plane reaches all peers, only copies can. */
	shared = flood->planes & ~(flooder->shunned[0] | flooder->shunned[1]);
	if (!shared)
		return;
	flooder->plane = mpnic_next_bit(shared, flooder->plane);
	flood->planes = BIT(flooder->plane);
	mpnic_count(underlay->stats, MPNIC_STAT(TX_FLOOD_SPRAYED));
}

static void flood_frame(struct mpnic_flooder *flooder, struct sk_buff *skb)
{
	const struct mpnic_underlay *underlay = flooder->dir->underlay;
	struct flood flood = { .dir = flooder->dir, .frame = skb };
	bool derived;

	if (skb->len > READ_ONCE(underlay->view.mtu) + VLAN_ETH_HLEN)
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(TX_DROP_TOO_BIG));
	/* The tag covers the frame as it will arrive. */
	if (skb_linearize(skb) || (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)))
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	flood.number = ++flooder->number;
	mpnic_count(underlay->stats, MPNIC_STAT(TX_FLOODED));

	mpnic_output_begin(&flood.out);
	choose_planes(flooder, &flood);
	derived = to_planes(&flood, &flooder->host_bits);
	mpnic_output_end(underlay, &flood.out);

	/* Asking every known peer for each address would grow as N squared. */
	if (!derived)
		to_known_peers(&flood);
	to_listed_peers(&flood, !derived);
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
