// SPDX-License-Identifier: GPL-2.0
/* Which peer each MAC is behind, learned from the frames that peers send. */
#include "fdb.h"

/* Found under RCU, changed under the device's table_lock. */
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

int mpnic_fdb_init(struct mpnic *mp)
{
	return rhashtable_init(&mp->by_mac, &mac_params);
}

static struct mpnic_mac *find(struct mpnic *mp, u64 mac)
{
	return rhashtable_lookup(&mp->by_mac, &mac, mac_params);
}

struct mpnic_peer *mpnic_fdb_lookup(struct mpnic *mp, const u8 *mac)
{
	const struct mpnic_mac *entry = find(mp, ether_addr_to_u64(mac));

	return entry ? rcu_dereference(entry->peer) : NULL;
}

static bool is_own(const struct mpnic_peer *peer, u64 mac)
{
	/* A MAC that a hello is just changing is learned again later. */
	return data_race(ether_addr_to_u64(peer->mac)) == mac;
}

/* No one may take a live peer's own MAC. */
static bool is_defended(const struct mpnic_mac *entry)
{
	const struct mpnic_peer *peer = rcu_dereference(entry->peer);

	return READ_ONCE(peer->state) == MPNIC_PEER_STATE_UP &&
	       is_own(peer, entry->mac);
}

static struct mpnic_mac *create(struct mpnic_peer *peer, u64 mac)
{
	struct mpnic *mp = peer->mp;
	struct mpnic_mac *entry;

	entry = kmalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	if (!entry)
		return NULL;
	entry->mac = mac;
	RCU_INIT_POINTER(entry->peer, peer);
	INIT_LIST_HEAD(&entry->in_peer);
	if (rhashtable_insert_fast(&mp->by_mac, &entry->by_mac, mac_params)) {
		kfree(entry);
		return NULL;
	}
	mp->mac_count++;
	return entry;
}

static bool bind(struct mpnic_peer *peer, u64 mac)
{
	struct mpnic_mac *entry = find(peer->mp, mac);
	/* A peer's first MAC is always taken, or it could not be reached. */
	bool spare = !peer->mac_count || peer->mp->mac_count < MPNIC_MAX_MACS;

	if (peer->dead || peer->mac_count >= MPNIC_MAX_PEER_MACS)
		return false;
	if (entry)
		rcu_dereference(entry->peer)->mac_count--;
	else if (spare)
		entry = create(peer, mac);
	if (!entry)
		return false;

	WRITE_ONCE(entry->seen_at, jiffies);
	rcu_assign_pointer(entry->peer, peer);
	list_move(&entry->in_peer, &peer->macs);
	peer->mac_count++;
	return true;
}

/* Needs RCU, with bottom halves off. */
void mpnic_fdb_learn(struct mpnic_peer *peer, const u8 *address)
{
	u64 mac = ether_addr_to_u64(address);
	struct mpnic *mp = peer->mp;
	struct mpnic_mac *entry;
	bool bound = false;

	if (is_multicast_ether_addr(address) || !mac)
		return;
	entry = find(mp, mac);
	if (likely(entry && rcu_access_pointer(entry->peer) == peer)) {
		if (time_after(jiffies, READ_ONCE(entry->seen_at) + HZ))
			WRITE_ONCE(entry->seen_at, jiffies);
		return;
	}

	if (!entry || !is_defended(entry)) {
		spin_lock(&mp->table_lock);
		bound = bind(peer, mac);
		spin_unlock(&mp->table_lock);
	}
	if (!bound)
		mpnic_count(mp, MPNIC_STAT(MACS_REFUSED));
}

/* Forgets learned MACs unseen for @age jiffies; if that is 0, every MAC. */
void mpnic_fdb_forget(struct mpnic_peer *peer, unsigned long age)
{
	struct mpnic_mac *entry, *next;
	struct mpnic *mp = peer->mp;

	lockdep_assert_held(&mp->table_lock);
	list_for_each_entry_safe(entry, next, &peer->macs, in_peer) {
		if (age && (is_own(peer, entry->mac) ||
			    jiffies - READ_ONCE(entry->seen_at) < age))
			continue;
		rhashtable_remove_fast(&mp->by_mac, &entry->by_mac, mac_params);
		list_del(&entry->in_peer);
		peer->mac_count--;
		mp->mac_count--;
		kfree_rcu(entry, rcu);
	}
}
