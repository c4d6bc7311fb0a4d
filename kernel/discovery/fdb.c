// SPDX-License-Identifier: GPL-2.0
/* Which peer each MAC is behind, learned from the frames that peers send. */
#include <linux/slab.h>

#include "discovery/fdb.h"

/* As a large switch's table; one peer may have a sixty-fourth of it. */
#define MAX_MACS	65536
#define MAX_PEER_MACS	1024

/* Found under RCU, changed under the table's lock. */
struct mpnic_mac {
	struct rhash_head by_mac;
	u64 mac;
	struct mpnic_peer __rcu *peer;
	unsigned long seen_at;		/* jiffies; written unlocked */
	struct list_head in_peer;
	struct rcu_head rcu;
};

static const struct rhashtable_params mac_params = {
	.head_offset = offsetof(struct mpnic_mac, by_mac),
	.key_offset = offsetof(struct mpnic_mac, mac),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

int mpnic_fdb_init(struct mpnic_fdb *fdb)
{
	spin_lock_init(&fdb->lock);
	return rhashtable_init(&fdb->by_mac, &mac_params);
}

static struct mpnic_mac *find(struct mpnic_fdb *fdb, u64 mac)
{
	return rhashtable_lookup(&fdb->by_mac, &mac, mac_params);
}

struct mpnic_peer *mpnic_fdb_lookup(struct mpnic_fdb *fdb, const u8 *mac)
{
	const struct mpnic_mac *entry = find(fdb, ether_addr_to_u64(mac));

	return entry ? rcu_dereference(entry->peer) : NULL;
}

static bool is_own(const struct mpnic_peer *peer, u64 mac)
{
	/* A MAC that a hello is just changing is learned again later. */
	return data_race(ether_addr_to_u64(peer->mac)) == mac;
}

/* No one may take the own MAC of a peer that answers. */
static bool is_defended(const struct mpnic_peer *owner, u64 mac, ktime_t now)
{
	return mpnic_peer_state(owner) == MPNIC_PEER_STATE_UP && is_own(owner, mac) &&
	       !mpnic_paths_silent_for(&owner->paths, MPNIC_CONTEST_NS, now);
}

static struct mpnic_mac *create(struct mpnic_fdb *fdb, struct mpnic_peer *peer, u64 mac)
{
	struct mpnic_mac *entry;

	entry = kmalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	if (!entry)
		return NULL;
	entry->mac = mac;
	RCU_INIT_POINTER(entry->peer, peer);
	INIT_LIST_HEAD(&entry->in_peer);
	if (rhashtable_insert_fast(&fdb->by_mac, &entry->by_mac, mac_params)) {
		kfree(entry);
		return NULL;
	}
	fdb->count++;
	return entry;
}

static bool bind(struct mpnic_fdb *fdb, struct mpnic_peer *peer, u64 mac)
{
	struct mpnic_mac *entry = find(fdb, mac);
	/* A peer's first MAC is always taken, or it could not be reached. */
	bool spare = !peer->mac_count || fdb->count < MAX_MACS;

	if (READ_ONCE(peer->dead) || peer->mac_count >= MAX_PEER_MACS)
		return false;
	if (entry)
		rcu_dereference(entry->peer)->mac_count--;
	else if (spare)
		entry = create(fdb, peer, mac);
	if (!entry)
		return false;

	WRITE_ONCE(entry->seen_at, jiffies);
	rcu_assign_pointer(entry->peer, peer);
	list_move(&entry->in_peer, &peer->macs);
	peer->mac_count++;
	return true;
}

/* Returns the peer that keeps @address from @peer, if one does. */
struct mpnic_peer *mpnic_fdb_learn(struct mpnic_fdb *fdb, struct mpnic_peer *peer,
				   const u8 *address, ktime_t now)
{
	u64 mac = ether_addr_to_u64(address);
	struct mpnic_peer *owner;
	struct mpnic_mac *entry;
	bool bound = false;

	if (is_multicast_ether_addr(address) || !mac)
		return NULL;
	entry = find(fdb, mac);
	owner = entry ? rcu_dereference(entry->peer) : NULL;
	if (likely(owner == peer)) {
		if (time_after(jiffies, READ_ONCE(entry->seen_at) + HZ))
			WRITE_ONCE(entry->seen_at, jiffies);
		return NULL;
	}
	if (!owner || !is_defended(owner, mac, now)) {
		owner = NULL;
		spin_lock(&fdb->lock);
		bound = bind(fdb, peer, mac);
		spin_unlock(&fdb->lock);
	}
	if (!bound)
		mpnic_count(peer->paths.underlay->stats, MPNIC_STAT(MACS_REFUSED));
	return owner;
}

static bool has_learned(struct mpnic_fdb *fdb, const struct mpnic_peer *peer)
{
	bool own;

	rcu_read_lock();
	/* A hello may be changing the MAC; at worst the lock is then taken. */
	own = data_race(mpnic_fdb_lookup(fdb, peer->mac)) == peer;
	rcu_read_unlock();
	/* A MAC that is just being learned is not old. */
	return data_race(peer->mac_count) > own;
}

/* Forgets learned MACs unseen for @age jiffies; if that is 0, every MAC. */
void mpnic_fdb_forget(struct mpnic_fdb *fdb, struct mpnic_peer *peer, unsigned long age)
{
	struct mpnic_mac *entry, *next;

	/* Most peers have only their own MAC, and there may be thousands of them. */
	if (age && !has_learned(fdb, peer))
		return;
	spin_lock_bh(&fdb->lock);
	list_for_each_entry_safe(entry, next, &peer->macs, in_peer) {
		if (age && (is_own(peer, entry->mac) ||
			    jiffies - READ_ONCE(entry->seen_at) < age))
			continue;
		rhashtable_remove_fast(&fdb->by_mac, &entry->by_mac, mac_params);
		list_del(&entry->in_peer);
		peer->mac_count--;
		fdb->count--;
		kfree_rcu(entry, rcu);
	}
	spin_unlock_bh(&fdb->lock);
}
