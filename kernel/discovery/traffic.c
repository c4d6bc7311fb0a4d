// SPDX-License-Identifier: GPL-2.0
/* Where frames, packets and time reach a peer. Each packet is authenticated here, and
 * passed to a channel, to the paths or to the handshake.
 *
 * Below this only timers read a clock, and nothing sends on a port. The time is an
 * argument and packets go out on a list, so the simulator can stand in for both.
 */
#include "discovery/filter.h"
#include "discovery/handshake.h"
#include "discovery/traffic.h"
#include "lib/frame.h"
#include "path/load.h"
#include "path/probe.h"

static void keep_active(struct mpnic_peer *peer, ktime_t now)
{
	if (likely(now - READ_ONCE(peer->paths.active_at) < MPNIC_UPKEEP_NS))
		return;
	spin_lock(&peer->paths.lock);
	mpnic_peer_touch(peer, now);
	spin_unlock(&peer->paths.lock);
}

/* A live peer's own MAC goes to another only if that peer, when asked, stays silent.
 * Needs no paths' lock held.
 */
static void learn(struct mpnic_peer *peer, const u8 *mac, ktime_t now)
{
	struct mpnic_peer *owner = mpnic_fdb_learn(&peer->dir->fdb, peer, mac, now);

	if (likely(!owner) || READ_ONCE(owner->claimant))
		return;
	spin_lock(&owner->paths.lock);
	WRITE_ONCE(owner->claimant, ether_addr_to_u64(peer->node));
	mpnic_peer_touch(owner, now);
	mpnic_probe_tell(&owner->paths, now);
	spin_unlock(&owner->paths.lock);
}

static void settle_claim(struct mpnic_peer *owner, ktime_t now)
{
	struct mpnic_paths *paths = &owner->paths;
	struct mpnic_peer *claimant;

	if (paths->choice.state == MPNIC_PEER_STATE_UP && paths->asked_at &&
	    !mpnic_paths_silent_for(paths, MPNIC_CONTEST_NS, now))
		return mpnic_alarm_set(&paths->alarm, paths->asked_at + MPNIC_CONTEST_NS + 1);
	claimant = mpnic_peer_find_u64(owner->dir, owner->claimant);
	if (claimant)
		mpnic_fdb_learn(&owner->dir->fdb, claimant, owner->mac, now);
	WRITE_ONCE(owner->claimant, 0);
}

enum hrtimer_restart mpnic_peer_ring(struct hrtimer *timer)
{
	struct mpnic_peer *peer = container_of(timer, struct mpnic_peer, paths.alarm.timer);
	struct mpnic_paths *paths = &peer->paths;
	ktime_t now = ktime_get();
	struct sk_buff_head out;
	bool changed = false;

	__skb_queue_head_init(&out);
	rcu_read_lock();
	spin_lock(&paths->lock);
	if (mpnic_alarm_rang(&paths->alarm)) {
		mpnic_paths_follow_view(paths, now);
		mpnic_probe_timer(paths, now, &out);
		mpnic_handshake_timer(peer, now, &out);
		mpnic_filter_timer(peer, now);
		if (peer->claimant)
			settle_claim(peer, now);
		changed = peer->woken_generation != paths->choice.generation;
		peer->woken_generation = paths->choice.generation;
	}
	spin_unlock(&paths->lock);
	if (changed)
		mpnic_channels_wake(&peer->channels, now, &out);
	mpnic_output(paths->underlay, &out);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

/* The frame must have MPNIC_HEADROOM of its own. */
void mpnic_peer_send(struct mpnic_peer *peer, struct sk_buff *skb, struct mpnic_flow_id flow,
		     ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_underlay *underlay = peer->paths.underlay;

	/* A diverted packet has its own interface's MTU, and is cut into pieces if need be. */
	if (unlikely(!skb_is_gso(skb) && skb->len > READ_ONCE(underlay->view.mtu) + VLAN_ETH_HLEN &&
		     !mpnic_is_diverted(skb)))
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(TX_DROP_TOO_BIG));
	keep_active(peer, now);
	mpnic_send(&peer->channels, skb, flow, now, out);
}

/* Data and load carry no tag, so they rest on the key that their session last showed. */
static bool has_proof(const struct mpnic_underlay *underlay, const struct mpnic_session *session,
		      ktime_t now)
{
	return now < mpnic_keyring_accepts(rcu_dereference(underlay->keyring),
					   READ_ONCE(session->proof));
}

static void receive_data(struct mpnic_peer *peer, const struct mpnic_session *session,
			 const struct mpnic_origin *from, const struct mpnic_header *header,
			 struct sk_buff *skb, ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_underlay *underlay = peer->paths.underlay;
	u8 source[ETH_ALEN] __aligned(2);
	bool foreign = false;

	keep_active(peer, now);
	if (unlikely(!has_proof(underlay, session, now)))
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(RX_DROP_KEY));
	if (header->type == MPNIC_TYPE_CELL) {
		memcpy(source, skb->data + ETH_ALEN, ETH_ALEN);
		/* A MAC that a hello is just changing is learned again later. */
		foreign = !data_race(ether_addr_equal(source, peer->mac));
	}
	if (mpnic_receive_data(&peer->channels, session, from, header, skb, now, out) &&
	    unlikely(foreign))
		learn(peer, source, now);
}

static int receive_probe(struct mpnic_peer *peer, const struct mpnic_origin *from,
			 const struct mpnic_header *header, const struct sk_buff *skb,
			 ktime_t now, struct sk_buff_head *out)
{
	const struct mpnic_wire_probe *probe = (const void *)skb->data;
	struct mpnic_paths *paths = &peer->paths;
	int stat;

	/* Someone is looking, so what we say of ourselves must be fresh. */
	if (header->type == MPNIC_TYPE_PING &&
	    (probe->purpose == MPNIC_PROBE_REQUESTED || probe->purpose == MPNIC_PROBE_TALLY))
		keep_active(peer, now);
	spin_lock(&paths->lock);
	mpnic_paths_follow_view(paths, now);
	stat = mpnic_probe_receive(paths, from, header, skb, now, out);
	spin_unlock(&paths->lock);
	return stat;
}

/* Returns 0, or the counter of the reason to drop the packet. */
static int receive_control(struct mpnic_peer *peer, struct mpnic_session *session,
			   const struct mpnic_origin *from, const struct mpnic_header *header,
			   struct sk_buff *skb, ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_underlay *underlay = peer->paths.underlay;
	u32 len = mpnic_signed_len(header->type, skb->len);
	const struct mpnic_key *key;

	if (skb->len < len)
		return MPNIC_STAT(RX_DROP_SHORT);
	if (!pskb_may_pull(skb, len))
		return MPNIC_STAT(RX_DROP_NO_MEMORY);
	key = mpnic_keyring_verify(rcu_dereference(underlay->keyring), header, skb->data, len,
				   session->rx.nonces, now);
	if (unlikely(!key)) {
		mpnic_plane_count(underlay->stats, from->plane, MPNIC_PLANE_STAT(RX_WRONG_KEY));
		return MPNIC_STAT(RX_DROP_KEY);
	}
	mpnic_session_prove(session, key);
	mpnic_underlay_poll_carrier(underlay);
	if (likely(header->type == MPNIC_TYPE_ACK))
		return mpnic_sender_acked(&peer->channels, session, header, skb, now, out);
	if (header->type != MPNIC_TYPE_POLL)
		return receive_probe(peer, from, header, skb, now, out);
	keep_active(peer, now);
	return mpnic_receive_poll(&peer->channels, session, header, now, out);
}

void mpnic_session_receive(struct mpnic_directory *dir, const struct mpnic_origin *from,
			   const struct mpnic_header *header, struct sk_buff *skb, ktime_t now,
			   struct sk_buff_head *out)
{
	struct mpnic_session *session = mpnic_session_find(dir, ntohl(header->cell.id));
	struct mpnic_stats __percpu *stats = dir->underlay->stats;
	struct mpnic_peer *peer;
	int stat;

	if (unlikely(!session)) {
		mpnic_handshake_reset(dir, from, ntohl(header->cell.id), out);
		return mpnic_drop(stats, skb, MPNIC_STAT(RX_DROP_SESSION));
	}
	peer = session->owner;
	if (unlikely(!mpnic_paths_is_source(&peer->paths, header->plane, &from->address)))
		return mpnic_drop(stats, skb, MPNIC_STAT(RX_DROP_SOURCE));
	if (likely(header->type <= MPNIC_TYPE_PIECE))
		return receive_data(peer, session, from, header, skb, now, out);

	if (likely(header->type != MPNIC_TYPE_LOAD))
		stat = receive_control(peer, session, from, header, skb, now, out);
	else if (has_proof(dir->underlay, session, now))
		stat = mpnic_load_receive(&peer->paths, from, header, skb, out);
	else
		stat = MPNIC_STAT(RX_DROP_KEY);
	if (unlikely(stat))
		return mpnic_drop(stats, skb, stat);
	if (likely(header->type != MPNIC_TYPE_LOAD))
		mpnic_plane_count(stats, from->plane, MPNIC_PLANE_STAT(RX_CONTROL));
	consume_skb(skb);
}

static void take_flood(struct mpnic_peer *peer, const struct mpnic_header *header,
		       struct sk_buff *skb, ktime_t now)
{
	const struct mpnic_directory *dir = peer->dir;
	const struct mpnic_underlay *underlay = dir->underlay;
	bool for_us = ether_addr_equal(skb->data, underlay->dev->dev_addr);
	u8 source[ETH_ALEN] __aligned(2);
	bool first;

	if (mpnic_inlet_level(mpnic_flood_inlet(peer)) >= MPNIC_INLET_FULL)
		return mpnic_drop(underlay->stats, skb, MPNIC_STAT(RX_DROP_FULL));

	memcpy(source, skb->data + ETH_ALEN, ETH_ALEN);
	spin_lock(&peer->paths.lock);
	first = mpnic_filter_add(peer, header, skb, now);
	/* The sender does not know our MAC, and a hello will tell it. */
	if (first && for_us) {
		peer->handshake.told_generation = READ_ONCE(dir->identity.generation) - 1;
		mpnic_peer_touch(peer, now);
	}
	spin_unlock(&peer->paths.lock);
	/* A late copy must not take back a MAC that has moved since. */
	if (first)
		learn(peer, source, now);
}

static void receive_flood(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			  struct sk_buff *skb, ktime_t now)
{
	struct mpnic_peer *peer = mpnic_peer_get(dir, packet->header->tagged.node);

	if (!peer)
		return mpnic_drop(dir->underlay->stats, skb, MPNIC_STAT(PEERS_REFUSED));
	spin_lock(&peer->paths.lock);
	mpnic_peer_heard(peer, packet, now);
	mpnic_relay_flood(peer, packet, skb);
	spin_unlock(&peer->paths.lock);
	take_flood(peer, packet->header, skb, now);
}

/* Returns 0 if it has consumed @skb, or else the counter of the reason to drop it. */
static int receive_relayed(struct mpnic_directory *dir, const struct mpnic_tagged *packet,
			   struct sk_buff *skb, ktime_t now)
{
	struct mpnic_peer *relay = mpnic_peer_find(dir, packet->header->tagged.node), *peer;
	const struct mpnic_wire_relayed *relayed = (const void *)skb->data;
	struct mpnic_header header = {};
	u32 len = sizeof(*relayed);

	if (skb->len >= len)
		len += hweight32(ntohl(relayed->planes)) * sizeof(struct mpnic_wire_addresses);
	if (skb->len < len + ETH_HLEN)
		return MPNIC_STAT(RX_DROP_SHORT);
	/* It will make us knock at other addresses, so a stranger will not do. */
	if (!relay || !mpnic_peer_is_sender(relay, packet) ||
	    !memcmp(relayed->node, dir->identity.node, MPNIC_NODE_LEN))
		return MPNIC_STAT(RX_DROP_SOURCE);
	peer = mpnic_peer_get(dir, relayed->node);
	if (!peer)
		return MPNIC_STAT(PEERS_REFUSED);

	spin_lock(&peer->paths.lock);
	mpnic_peer_introduce(peer, relayed, mpnic_kind_of(&packet->from->address), now);
	spin_unlock(&peer->paths.lock);
	header.tagged.boot = relayed->boot;
	header.tagged.number = relayed->number;
	skb_pull_rcsum(skb, len);
	take_flood(peer, &header, skb, now);
	return 0;
}

enum mpnic_author mpnic_tagged_receive(struct mpnic_directory *dir,
				       const struct mpnic_origin *from,
				       const struct mpnic_header *header, struct sk_buff *skb,
				       ktime_t now, struct sk_buff_head *out)
{
	struct mpnic_tagged packet = { .from = from, .header = header };
	struct mpnic_stats __percpu *stats = dir->underlay->stats;
	bool own = !memcmp(header->tagged.node, dir->identity.node, MPNIC_NODE_LEN);
	enum mpnic_author author = MPNIC_AUTHOR_OTHER;
	int stat = MPNIC_STAT(RX_DROP_MALFORMED);

	if (skb_is_gso(skb))
		goto done;
	stat = MPNIC_STAT(RX_DROP_NO_MEMORY);
	if (skb_linearize(skb))
		goto done;
	packet.key = mpnic_keyring_verify(rcu_dereference(dir->underlay->keyring), header,
					  skb->data, skb->len, (struct mpnic_nonces) {}, now);
	mpnic_plane_count(stats, from->plane, packet.key ? MPNIC_PLANE_STAT(RX_CONTROL) :
			  MPNIC_PLANE_STAT(RX_WRONG_KEY));
	if (packet.key && !own)
		mpnic_handshake_notice(dir, &packet, out);
	if (!packet.key) {
		stat = MPNIC_STAT(RX_DROP_KEY);
		author = own ? author : MPNIC_AUTHOR_MISKEYED;
	} else if (own && ntohl(header->tagged.boot) == dir->identity.boot) {
		stat = 0;
		author = MPNIC_AUTHOR_SELF;
	} else if (own) {
		stat = MPNIC_STAT(RX_DROP_SOURCE);
		author = MPNIC_AUTHOR_TWIN;
	} else if (header->type == MPNIC_TYPE_ANNOUNCE) {
		stat = mpnic_relay_announced(dir, &packet, skb, now);
	} else if (header->type == MPNIC_TYPE_RECEIPT) {
		stat = mpnic_announce_receipt(dir, &packet, skb, now);
	} else if (header->type == MPNIC_TYPE_RELAYED) {
		stat = receive_relayed(dir, &packet, skb, now);
		if (!stat)
			return author;
	} else if (header->type != MPNIC_TYPE_FLOOD) {
		stat = mpnic_handshake_receive(dir, &packet, skb, now, out);
	} else {
		receive_flood(dir, &packet, skb, now);
		return author;
	}
done:
	if (stat)
		mpnic_drop(stats, skb, stat);
	else
		consume_skb(skb);
	return author;
}
