// SPDX-License-Identifier: GPL-2.0
/* The life of peers and sessions: their tables, and their end. */
#include <linux/slab.h>

#include "discovery/directory.h"

/* A cluster of 100,000 GPUs has 12,500 hosts. */
#define MAX_PEERS	32768
/* Idle channels are freed this often. */
#define REAP_INTERVAL	(5 * HZ)
/* A bridge's ageing time (IEEE 802.1D), and its least, for when the table is full. */
#define FORGET_AFTER	(300 * HZ)
#define EVICT_AFTER	(10 * HZ)
/* As icmp_msgs_per_sec. */
#define RESETS_PER_SECOND	1000

static u32 session_hash(const void *key, u32 len, u32 seed)
{
	/* An id is a hash over our own random nonce. */
	return *(const u32 *)key ^ seed;
}

static const struct rhashtable_params session_params = {
	.head_offset = offsetof(struct mpnic_session, by_id),
	.key_offset = offsetof(struct mpnic_session, rx.id),
	.key_len = sizeof(u32),
	.hashfn = session_hash,
	.automatic_shrinking = true,
};

static const struct rhashtable_params node_params = {
	.head_offset = offsetof(struct mpnic_peer, by_node),
	.key_offset = offsetof(struct mpnic_peer, node),
	.key_len = MPNIC_NODE_LEN,
	.automatic_shrinking = true,
};

struct mpnic_session *mpnic_session_find(struct mpnic_directory *dir, u32 id)
{
	return rhashtable_lookup(&dir->by_session, &id, session_params);
}

struct mpnic_peer *mpnic_peer_find(struct mpnic_directory *dir, const u8 *node)
{
	return rhashtable_lookup(&dir->by_node, node, node_params);
}

/* Has the peer forgotten, so that the next handshake gives it a new nonce. */
void mpnic_peer_abandon(struct mpnic_peer *peer)
{
	struct mpnic_directory *dir = peer->dir;

	spin_lock(&dir->lock);
	if (!peer->abandoned)
		mod_delayed_work(system_percpu_wq, &dir->reap_work, 0);
	WRITE_ONCE(peer->abandoned, true);
	spin_unlock(&dir->lock);
}

/* Replaces the peer's session by one with its @nonce. Needs the paths' lock. */
int mpnic_peer_new_session(struct mpnic_peer *peer, u64 nonce, const struct mpnic_key *key)
{
	struct mpnic_session *old = rcu_dereference(peer->paths.session), *session;
	struct mpnic_directory *dir = peer->dir;
	int err = -ENOENT;

	session = kzalloc(sizeof(*session), GFP_ATOMIC | __GFP_NOWARN);
	if (!session)
		return -ENOMEM;
	session->rx = mpnic_half_derive(nonce, peer->handshake.nonce);
	session->tx = mpnic_half_derive(peer->handshake.nonce, nonce);
	session->generation = old ? old->generation + 1 : 1;
	session->proof = key->fingerprint;
	session->owner = peer;

	spin_lock(&dir->lock);
	if (!peer->dead) {
		/* A packet that finds it in the table must find it in the peer too. */
		rcu_assign_pointer(peer->paths.session, session);
		if (old)
			rhashtable_remove_fast(&dir->by_session, &old->by_id, session_params);
		err = rhashtable_lookup_insert_fast(&dir->by_session, &session->by_id,
						    session_params);
		session = old;
	}
	spin_unlock(&dir->lock);
	if (session)
		kfree_rcu(session, rcu);
	/* No packet could find the session, and only another nonce mends that. */
	if (err)
		mpnic_peer_abandon(peer);
	return err;
}

static struct mpnic_peer *peer_alloc(struct mpnic_directory *dir, const u8 *node)
{
	struct mpnic_peer *peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);

	if (!peer)
		return NULL;
	peer->dir = dir;
	memcpy(peer->node, node, MPNIC_NODE_LEN);
	peer->handshake.nonce = get_random_u64() ?: 1;
	peer->used_at = jiffies;
	peer->flood.budget.total = &dir->transport->rx_held;
	__skb_queue_head_init(&peer->flood.held);
	INIT_LIST_HEAD(&peer->macs);
	mpnic_paths_init(&peer->paths, dir->underlay, dir->ring);
	peer->paths.node = ether_addr_to_u64(node);
	mpnic_channels_init(&peer->channels, dir->transport, &peer->paths, peer->node);
	return peer;
}

static void unpublish(struct mpnic_peer *peer)
{
	struct mpnic_directory *dir = peer->dir;
	struct mpnic_session *session;

	session = rcu_dereference_protected(peer->paths.session, lockdep_is_held(&dir->lock));
	WRITE_ONCE(peer->dead, true);
	mpnic_fdb_forget(&dir->fdb, peer, 0);
	rhashtable_remove_fast(&dir->by_node, &peer->by_node, node_params);
	if (session)
		rhashtable_remove_fast(&dir->by_session, &session->by_id, session_params);
	xa_erase_bh(&dir->peers, peer->channels.index);
	WRITE_ONCE(dir->count, dir->count - 1);
	list_add(&peer->reaped, &dir->reaped);
}

static struct mpnic_peer *peer_create(struct mpnic_directory *dir, const u8 *node)
{
	struct mpnic_peer *peer;

	if (dir->count >= MAX_PEERS) {
		if (!dir->crowded)
			mod_delayed_work(system_percpu_wq, &dir->reap_work, HZ);
		WRITE_ONCE(dir->crowded, true);
		return NULL;
	}
	peer = peer_alloc(dir, node);
	if (!peer)
		return NULL;
	if (xa_alloc_cyclic_bh(&dir->peers, &peer->channels.index, peer, xa_limit_31b,
			       &dir->next_index, GFP_ATOMIC | __GFP_NOWARN) < 0) {
		kfree(peer);
		return NULL;
	}
	WRITE_ONCE(dir->count, dir->count + 1);
	/* A reader may have found it, so the reaper must end it. */
	if (rhashtable_insert_fast(&dir->by_node, &peer->by_node, node_params)) {
		unpublish(peer);
		peer = NULL;
	}
	queue_delayed_work(system_percpu_wq, &dir->reap_work, REAP_INTERVAL);
	return peer;
}

/* Finds or makes a peer. */
struct mpnic_peer *mpnic_peer_get(struct mpnic_directory *dir, const u8 *node)
{
	struct mpnic_peer *peer = mpnic_peer_find(dir, node);

	if (likely(peer))
		return peer;
	spin_lock(&dir->lock);
	peer = mpnic_peer_find(dir, node) ?: peer_create(dir, node);
	spin_unlock(&dir->lock);
	return peer;
}

/* No table leads to the peer, and all readers have left: only its timers can reach it. */
static void peer_free(struct mpnic_peer *peer)
{
	spin_lock_bh(&peer->paths.lock);
	mpnic_alarm_stop(&peer->paths.alarm);
	__skb_queue_purge(&peer->flood.held);
	peer->flood.budget.bytes = 0;
	mpnic_budget_settle(&peer->flood.budget);
	spin_unlock_bh(&peer->paths.lock);
	hrtimer_cancel(&peer->paths.alarm.timer);
	mpnic_channels_destroy(&peer->channels);
	mpnic_paths_destroy(&peer->paths);
	kfree(peer);
}

/* A session is kept while there is room: forgetting it costs the peer's next frames. */
static bool is_unwanted(const struct mpnic_peer *peer, bool crowded)
{
	unsigned long idle = jiffies - READ_ONCE(peer->used_at);

	if (mpnic_peer_state(peer) == MPNIC_PEER_STATE_UP)
		return crowded && idle > FORGET_AFTER;
	return idle > (crowded ? EVICT_AFTER : FORGET_AFTER);
}

/* Only the work and mpnic_directory_flush() free peers, never both at once. */
static void reap(struct mpnic_directory *dir, bool all)
{
	struct mpnic_peer *peer, *next;
	unsigned long index;
	LIST_HEAD(reaped);

	xa_for_each(&dir->peers, index, peer) {
		if (all || READ_ONCE(peer->abandoned) ||
		    is_unwanted(peer, READ_ONCE(dir->crowded))) {
			spin_lock_bh(&dir->lock);
			if (!peer->dead)
				unpublish(peer);
			spin_unlock_bh(&dir->lock);
		}
		mpnic_fdb_forget(&dir->fdb, peer, FORGET_AFTER);
		mpnic_channels_trim(&peer->channels);
		cond_resched();
	}
	spin_lock_bh(&dir->lock);
	list_splice_init(&dir->reaped, &reaped);
	WRITE_ONCE(dir->crowded, false);
	spin_unlock_bh(&dir->lock);

	if (list_empty(&reaped))
		return;
	synchronize_net();
	list_for_each_entry_safe(peer, next, &reaped, reaped) {
		peer_free(peer);
		cond_resched();
	}
}

static void reap_work(struct work_struct *work)
{
	struct mpnic_directory *dir = container_of(to_delayed_work(work), struct mpnic_directory,
						   reap_work);

	reap(dir, false);
	if (READ_ONCE(dir->count))
		queue_delayed_work(system_percpu_wq, &dir->reap_work, REAP_INTERVAL);
}

/* Call once nothing can make a peer. */
void mpnic_directory_flush(struct mpnic_directory *dir)
{
	mpnic_announce_stop(&dir->announcer);
	mpnic_relay_stop(&dir->relay);
	cancel_delayed_work_sync(&dir->reap_work);
	reap(dir, true);
}

int mpnic_directory_init(struct mpnic_directory *dir, struct mpnic_underlay *underlay,
			 struct mpnic_transport *transport,
			 enum hrtimer_restart (*ring)(struct hrtimer *timer))
{
	int err;

	dir->underlay = underlay;
	dir->transport = transport;
	dir->ring = ring;
	spin_lock_init(&dir->lock);
	spin_lock_init(&dir->identity.lock);
	xa_init_flags(&dir->peers, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	mpnic_listed_init(&dir->listed);
	mpnic_announce_init(&dir->announcer);
	INIT_LIST_HEAD(&dir->reaped);
	INIT_DEFERRABLE_WORK(&dir->reap_work, reap_work);
	mpnic_limit_init(&dir->reset_limit, RESETS_PER_SECOND);
	mpnic_limit_init(&underlay->search_limit, MPNIC_SEARCHES_PER_SECOND);
	get_random_bytes(&dir->cookie_secret, sizeof(dir->cookie_secret));

	err = rhashtable_init(&dir->by_session, &session_params);
	if (err)
		return err;
	err = rhashtable_init(&dir->by_node, &node_params);
	if (err)
		goto undo_session;
	err = mpnic_fdb_init(&dir->fdb);
	if (err)
		goto undo_node;
	err = mpnic_relay_init(&dir->relay);
	if (!err)
		return 0;
	rhashtable_destroy(&dir->fdb.by_mac);
undo_node:
	rhashtable_destroy(&dir->by_node);
undo_session:
	rhashtable_destroy(&dir->by_session);
	return err;
}

void mpnic_directory_destroy(struct mpnic_directory *dir)
{
	mpnic_announce_stop(&dir->announcer);
	mpnic_registry_destroy(&dir->relay.registry);
	rhashtable_destroy(&dir->fdb.by_mac);
	rhashtable_destroy(&dir->by_node);
	rhashtable_destroy(&dir->by_session);
	xa_destroy(&dir->peers);
}
