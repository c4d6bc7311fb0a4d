// SPDX-License-Identifier: GPL-2.0
/* Which hosts have announced each address. Hosts repeat themselves, so nothing here has
 * to outlast a restart, and what is not repeated is forgotten.
 */
#include <linux/slab.h>

#include "discovery/registry.h"

/* 256 addresses for each of 4,096 hosts, in 40 MiB. */
#define MAX_SIZE	SZ_1M
/* What a record counts as besides its keys. */
#define RECORD_SIZE	4
#define LIFETIME_NS	(10LL * MPNIC_BEAT_NS)

struct entry {
	struct rhlist_head by_key;
	u32 key;
	u16 index;
	bool linked;
};

/* One version of a host's addresses. */
struct record {
	struct rhash_head by_node;
	u64 node;
	ktime_t heard_at;
	struct list_head by_age;
	__be32 version;
	u16 total;
	u16 held;			/* entries that have come */
	struct entry entries[];
};

static const struct rhashtable_params key_params = {
	.head_offset = offsetof(struct entry, by_key),
	.key_offset = offsetof(struct entry, key),
	.key_len = sizeof(u32),
	.automatic_shrinking = true,
};

static const struct rhashtable_params node_params = {
	.head_offset = offsetof(struct record, by_node),
	.key_offset = offsetof(struct record, node),
	.key_len = sizeof(u64),
	.automatic_shrinking = true,
};

static void forget(struct mpnic_registry *registry, struct record *record)
{
	mutex_lock(&registry->lock);
	for (unsigned int i = 0; i < record->held; i++)
		if (record->entries[i].linked)
			rhltable_remove(&registry->by_key, &record->entries[i].by_key, key_params);
	mutex_unlock(&registry->lock);
	rhashtable_remove_fast(&registry->by_node, &record->by_node, node_params);
	list_del(&record->by_age);
	registry->size -= RECORD_SIZE + record->total;
	kvfree(record);
}

static struct record *create(struct mpnic_registry *registry, u64 node,
			     const struct mpnic_wire_announce *announce)
{
	u16 total = ntohs(announce->total);
	struct record *record;

	if (registry->size + RECORD_SIZE + total > MAX_SIZE)
		return NULL;
	record = kvzalloc(struct_size(record, entries, total), GFP_KERNEL | __GFP_NOWARN);
	if (!record)
		return NULL;
	record->node = node;
	record->version = announce->version;
	record->total = total;
	if (rhashtable_insert_fast(&registry->by_node, &record->by_node, node_params)) {
		kvfree(record);
		return NULL;
	}
	list_add_tail(&record->by_age, &registry->by_age);
	registry->size += RECORD_SIZE + total;
	return record;
}

/* Removal walks a key's entries, so they must be few. */
static bool is_crowded(struct mpnic_registry *registry, u32 key)
{
	struct rhlist_head *list, *at;
	unsigned int count = 0;

	rcu_read_lock();
	list = rhltable_lookup(&registry->by_key, &key, key_params);
	rhl_for_each_rcu(at, list)
		count++;
	rcu_read_unlock();
	return count >= MPNIC_MAX_OWNERS;
}

static bool append(struct mpnic_registry *registry, struct record *record, __be32 key)
{
	struct entry *entry = &record->entries[record->held];

	entry->key = ntohl(key);
	entry->index = record->held;
	entry->linked = !is_crowded(registry, entry->key);
	if (entry->linked && rhltable_insert(&registry->by_key, &entry->by_key, key_params))
		return false;
	record->held++;
	return true;
}

/* @announce has so many @keys, which do not pass its total. Returns how many keys of its
 * version are now held, or -ENOSPC.
 */
int mpnic_registry_update(struct mpnic_registry *registry, u64 node,
			  const struct mpnic_wire_announce *announce, u32 keys, ktime_t now)
{
	struct record *record = rhashtable_lookup_fast(&registry->by_node, &node, node_params);

	WRITE_ONCE(registry->heard_at, now);
	if (record && (record->version != announce->version ||
		       record->total != ntohs(announce->total))) {
		forget(registry, record);
		record = NULL;
	}
	record = record ?: create(registry, node, announce);
	if (!record)
		return -ENOSPC;
	WRITE_ONCE(record->heard_at, now);
	list_move_tail(&record->by_age, &registry->by_age);
	if (ntohs(announce->first) != record->held)
		return record->held;

	mutex_lock(&registry->lock);
	for (u32 i = 0; i < keys; i++)
		if (!append(registry, record, announce->keys[i]))
			break;
	mutex_unlock(&registry->lock);
	return record->held;
}

static bool is_fresh(ktime_t heard_at, ktime_t now)
{
	return heard_at && now - heard_at < LIFETIME_NS;
}

/* KTIME_MAX forgets all. */
void mpnic_registry_expire(struct mpnic_registry *registry, ktime_t now)
{
	struct record *record, *next;

	list_for_each_entry_safe(record, next, &registry->by_age, by_age) {
		if (is_fresh(record->heard_at, now))
			break;
		forget(registry, record);
		cond_resched();
	}
}

/* Does any host list this one? */
bool mpnic_registry_is_used(const struct mpnic_registry *registry, ktime_t now)
{
	return is_fresh(READ_ONCE(registry->heard_at), now);
}

static void add_owner(struct mpnic_owners *owners, u64 node)
{
	for (unsigned int i = 0; i < owners->count; i++)
		if (owners->nodes[i] == node)
			return;
	owners->nodes[owners->count++] = node;
}

void mpnic_registry_find(struct mpnic_registry *registry, u32 key, ktime_t now,
			 struct mpnic_owners *owners)
{
	struct rhlist_head *list, *at;
	const struct record *record;
	struct entry *entry;

	owners->count = 0;
	mutex_lock(&registry->lock);
	rcu_read_lock();
	list = rhltable_lookup(&registry->by_key, &key, key_params);
	rhl_for_each_entry_rcu(entry, at, list, by_key) {
		record = (const void *)(entry - entry->index) - offsetof(struct record, entries);
		if (is_fresh(READ_ONCE(record->heard_at), now))
			add_owner(owners, record->node);
		if (owners->count == MPNIC_MAX_OWNERS)
			break;
	}
	rcu_read_unlock();
	mutex_unlock(&registry->lock);
}

int mpnic_registry_init(struct mpnic_registry *registry)
{
	int err = rhltable_init(&registry->by_key, &key_params);

	if (err)
		return err;
	mutex_init(&registry->lock);
	INIT_LIST_HEAD(&registry->by_age);
	err = rhashtable_init(&registry->by_node, &node_params);
	if (err)
		rhltable_destroy(&registry->by_key);
	return err;
}

/* It must be empty. */
void mpnic_registry_destroy(struct mpnic_registry *registry)
{
	rhashtable_destroy(&registry->by_node);
	rhltable_destroy(&registry->by_key);
}
