// SPDX-License-Identifier: GPL-2.0
/* The life of a peer: its tables, its timer, its state and its end. */
#include "event.h"
#include "fdb.h"
#include "hello.h"
#include "probe.h"
#include "session.h"

#define REAP_INTERVAL	(30 * HZ)
#define FORGET_AFTER	(300 * HZ)
/* When the table is full. */
#define EVICT_AFTER	(10 * HZ)

static u32 session_hash(const void *key, u32 len, u32 seed)
{
	/* We chose the ids at random, so no sender can crowd a bucket. */
	return *(const u32 *)key ^ seed;
}

static const struct rhashtable_params session_params = {
	.head_offset = offsetof(struct mpnic_peer, by_session),
	.key_offset = offsetof(struct mpnic_peer, session),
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

struct mpnic_peer *mpnic_peer_by_session(struct mpnic *mp, u32 session)
{
	return rhashtable_lookup(&mp->by_session, &session, session_params);
}

struct mpnic_peer *mpnic_peer_by_node(struct mpnic *mp, const u8 *node)
{
	return rhashtable_lookup(&mp->by_node, node, node_params);
}

/* Makes the timer run by @when. It never has to be put off: each part looks at
 * its own deadline when it runs, and arms it again.
 */
void mpnic_peer_arm(struct mpnic_peer *peer, ktime_t when)
{
	if (likely(READ_ONCE(peer->timer_at) <= when))
		return;
	spin_lock(&peer->timer_lock);
	if (when < peer->timer_at) {
		WRITE_ONCE(peer->timer_at, when);
		hrtimer_start(&peer->timer, when, HRTIMER_MODE_ABS_SOFT);
	}
	spin_unlock(&peer->timer_lock);
}

static enum hrtimer_restart peer_timer(struct hrtimer *timer)
{
	struct mpnic_peer *peer = container_of(timer, struct mpnic_peer, timer);
	ktime_t now = ktime_get();
	struct sk_buff_head out;
	bool stopped;

	spin_lock(&peer->timer_lock);
	stopped = peer->timer_at == KTIME_MIN;
	if (!stopped)
		WRITE_ONCE(peer->timer_at, KTIME_MAX);
	spin_unlock(&peer->timer_lock);
	if (stopped)
		return HRTIMER_NORESTART;

	__skb_queue_head_init(&out);
	rcu_read_lock();
	mpnic_session_timer(peer, now, &out);
	/* A stale glance is harmless: whoever changes these arms the timer. */
	if (unlikely(READ_ONCE(peer->knock_at) ||
		     READ_ONCE(peer->state) != MPNIC_PEER_STATE_UP ||
		     mpnic_peer_is_silent(peer, now))) {
		spin_lock(&peer->lock);
		mpnic_hello_timer(peer, now, &out);
		spin_unlock(&peer->lock);
	}
	mpnic_output(peer->mp, &out);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

void mpnic_peer_set_state(struct mpnic_peer *peer, enum mpnic_peer_state state,
			  ktime_t now)
{
	lockdep_assert_held(&peer->lock);
	if (state == peer->state)
		return;
	WRITE_ONCE(peer->state, state);
	peer->connect_at = now;
	mpnic_event_peer(peer);
	mpnic_hello_connect(peer, now);
	mpnic_probe_resume(peer, now);
}

/* The peer is in use, so it is connected and watched for a while more. */
void mpnic_peer_touch(struct mpnic_peer *peer, ktime_t now)
{
	bool was_active = mpnic_peer_is_active(peer, now);
	struct mpnic_path *path;

	lockdep_assert_held(&peer->lock);
	WRITE_ONCE(peer->active_at, now);
	peer->used_at = jiffies;
	if (!was_active) {
		peer->asked_at = 0;
		peer->connect_at = now;
		mpnic_probe_resume(peer, now);
	}
	/* Its MAC may have been another peer's when its hello came. */
	if (peer->state == MPNIC_PEER_STATE_UP)
		mpnic_fdb_learn(peer, peer->mac);
	mpnic_paths_follow_view(peer, now);
	mpnic_hello_connect(peer, now);
	mpnic_for_each_path(path, peer, peer->good)
		if (mpnic_window_is_fresh(&path->window, now))
			mpnic_route_confirm(path);
}

static struct mpnic_peer *peer_alloc(struct mpnic *mp, const u8 *node)
{
	struct mpnic_peer *peer;

	peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return NULL;
	peer->mp = mp;
	memcpy(peer->node, node, MPNIC_NODE_LEN);
	do {
		peer->session = get_random_u32();
	} while (!peer->session || mpnic_peer_by_session(mp, peer->session));

	mpnic_session_init(peer);
	peer->used_at = jiffies;
	INIT_LIST_HEAD(&peer->macs);
	spin_lock_init(&peer->timer_lock);
	peer->timer_at = KTIME_MAX;
	hrtimer_setup(&peer->timer, peer_timer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
	return peer;
}

static void unpublish(struct mpnic_peer *peer)
{
	struct mpnic *mp = peer->mp;

	lockdep_assert_held(&mp->table_lock);
	peer->dead = true;
	mpnic_fdb_forget(peer, 0);
	rhashtable_remove_fast(&mp->by_node, &peer->by_node, node_params);
	rhashtable_remove_fast(&mp->by_session, &peer->by_session, session_params);
	xa_erase_bh(&mp->peers, peer->index);
	WRITE_ONCE(mp->peer_count, mp->peer_count - 1);
}

static struct mpnic_peer *peer_create(struct mpnic *mp, const u8 *node)
{
	struct mpnic_peer *peer;

	if (mp->peer_count >= MPNIC_MAX_PEERS) {
		if (!mp->crowded)
			mod_delayed_work(system_percpu_wq, &mp->reap_work, HZ);
		mp->crowded = true;
		return NULL;
	}
	peer = peer_alloc(mp, node);
	if (!peer)
		return NULL;
	if (xa_alloc_cyclic_bh(&mp->peers, &peer->index, peer, xa_limit_31b,
			       &mp->next_peer_index,
			       GFP_ATOMIC | __GFP_NOWARN) < 0) {
		kfree(peer);
		return NULL;
	}
	WRITE_ONCE(mp->peer_count, mp->peer_count + 1);

	if (rhashtable_insert_fast(&mp->by_session, &peer->by_session,
				   session_params) ||
	    rhashtable_insert_fast(&mp->by_node, &peer->by_node, node_params)) {
		/* A reader may have found it, so the reaper must end it. */
		unpublish(peer);
		list_add(&peer->reaped, &mp->reaped);
		peer = NULL;
	}
	queue_delayed_work(system_percpu_wq, &mp->reap_work, REAP_INTERVAL);
	return peer;
}

/* Finds or makes a peer. Needs RCU, with bottom halves off. */
struct mpnic_peer *mpnic_peer_get(struct mpnic *mp, const u8 *node)
{
	struct mpnic_peer *peer = mpnic_peer_by_node(mp, node);

	if (likely(peer))
		return peer;
	spin_lock(&mp->table_lock);
	peer = mpnic_peer_by_node(mp, node) ?: peer_create(mp, node);
	spin_unlock(&mp->table_lock);
	return peer;
}

/* Has the peer forgotten, so that the next handshake gives it a new id. */
void mpnic_peer_abandon(struct mpnic_peer *peer)
{
	struct mpnic *mp = peer->mp;

	spin_lock(&mp->table_lock);
	if (!peer->abandoned)
		mod_delayed_work(system_percpu_wq, &mp->reap_work, 0);
	peer->abandoned = true;
	spin_unlock(&mp->table_lock);
}

/* No table leads to the peer, and all readers have left: only its timer can
 * still reach it.
 */
static void peer_free(struct mpnic_peer *peer)
{
	struct mpnic_path *path;

	spin_lock_bh(&peer->timer_lock);
	WRITE_ONCE(peer->timer_at, KTIME_MIN);
	spin_unlock_bh(&peer->timer_lock);
	hrtimer_cancel(&peer->timer);

	mpnic_for_each_path(path, peer, peer->planes)
		mpnic_route_forget(path);
	mpnic_session_destroy(peer);
	kfree(peer);
}

/* A session is kept while there is room: forgetting it costs the peer's next
 * frames.
 */
static bool is_unwanted(const struct mpnic_peer *peer, bool crowded)
{
	unsigned long idle = jiffies - READ_ONCE(peer->used_at);

	if (READ_ONCE(peer->state) == MPNIC_PEER_STATE_UP)
		return crowded && idle > FORGET_AFTER;
	return idle > (crowded ? EVICT_AFTER : FORGET_AFTER);
}

/* Only the work and mpnic_peers_flush() free peers, never both at once. */
static void reap(struct mpnic *mp, bool all)
{
	struct mpnic_peer *peer, *next;
	unsigned long index;
	LIST_HEAD(reaped);

	xa_for_each(&mp->peers, index, peer) {
		spin_lock_bh(&mp->table_lock);
		if (peer->dead) {
			/* Its creation failed. */
		} else if (all || peer->abandoned || is_unwanted(peer, mp->crowded)) {
			unpublish(peer);
			list_add(&peer->reaped, &mp->reaped);
		} else {
			mpnic_fdb_forget(peer, FORGET_AFTER);
		}
		spin_unlock_bh(&mp->table_lock);
		cond_resched();
	}

	spin_lock_bh(&mp->table_lock);
	list_splice_init(&mp->reaped, &reaped);
	mp->crowded = false;
	spin_unlock_bh(&mp->table_lock);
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
	struct mpnic *mp = container_of(to_delayed_work(work), struct mpnic,
					reap_work);

	reap(mp, false);
	if (READ_ONCE(mp->peer_count))
		queue_delayed_work(system_percpu_wq, &mp->reap_work, REAP_INTERVAL);
}

/* Call once nothing can make a peer. */
void mpnic_peers_flush(struct mpnic *mp)
{
	cancel_delayed_work_sync(&mp->reap_work);
	reap(mp, true);
}

int mpnic_peers_init(struct mpnic *mp)
{
	int err;

	spin_lock_init(&mp->table_lock);
	xa_init_flags(&mp->peers, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	INIT_LIST_HEAD(&mp->reaped);
	INIT_DEFERRABLE_WORK(&mp->reap_work, reap_work);

	err = rhashtable_init(&mp->by_session, &session_params);
	if (err)
		return err;
	err = rhashtable_init(&mp->by_node, &node_params);
	if (err)
		goto undo_session;
	err = mpnic_fdb_init(mp);
	if (err)
		goto undo_node;
	return 0;

undo_node:
	rhashtable_destroy(&mp->by_node);
undo_session:
	rhashtable_destroy(&mp->by_session);
	return err;
}

void mpnic_peers_destroy(struct mpnic *mp)
{
	rhashtable_destroy(&mp->by_mac);
	rhashtable_destroy(&mp->by_node);
	rhashtable_destroy(&mp->by_session);
	xa_destroy(&mp->peers);
}
