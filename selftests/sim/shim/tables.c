// SPDX-License-Identifier: GPL-2.0

static struct rhash_head **bucket(struct rhashtable *table, const void *key, u32 len)
{
	return &table->buckets[shim_hash(key, len, 0) % SHIM_BUCKETS];
}

static struct rhash_head **bucket_of(struct rhashtable *table, struct rhash_head *head,
				     struct rhashtable_params params)
{
	return bucket(table, (char *)head - params.head_offset + params.key_offset, params.key_len);
}

void *rhashtable_lookup(struct rhashtable *table, const void *key, struct rhashtable_params params)
{
	for (struct rhash_head *at = *bucket(table, key, params.key_len); at; at = at->next) {
		char *object = (char *)at - params.head_offset;

		if (!memcmp(object + params.key_offset, key, params.key_len))
			return object;
	}
	return NULL;
}

void shim_table_free(struct rhashtable *table, void (*free)(void *object, void *arg), void *arg)
{
	for (int i = 0; i < SHIM_BUCKETS; i++) {
		while (table->buckets[i]) {
			struct rhash_head *head = table->buckets[i];

			table->buckets[i] = head->next;
			free(head, arg);
		}
	}
}

struct rhlist_head *rhltable_lookup(struct rhltable *list, const void *key,
				    struct rhashtable_params params)
{
	struct rhlist_head *first = NULL;
	u32 len = params.key_len;

	for (struct rhash_head *at = *bucket(&list->table, key, len); at; at = at->next) {
		if (memcmp((char *)at - params.head_offset + params.key_offset, key, len))
			continue;
		container_of(at, struct rhlist_head, head)->next = first;
		first = container_of(at, struct rhlist_head, head);
	}
	return first;
}

int rhashtable_insert_fast(struct rhashtable *table, struct rhash_head *head,
			   struct rhashtable_params params)
{
	struct rhash_head **first = bucket_of(table, head, params);
	void *growth = kmalloc(1, GFP_ATOMIC);

	if (!growth)
		return -ENOMEM;
	kfree(growth);
	head->next = *first;
	rcu_assign_pointer(*first, head);
	return 0;
}

int rhashtable_lookup_insert_fast(struct rhashtable *table, struct rhash_head *head,
				  struct rhashtable_params params)
{
	if (rhashtable_lookup(table, (char *)head - params.head_offset + params.key_offset, params))
		return -EEXIST;
	return rhashtable_insert_fast(table, head, params);
}

int rhashtable_remove_fast(struct rhashtable *table, struct rhash_head *head,
			   struct rhashtable_params params)
{
	struct rhash_head **link = bucket_of(table, head, params);

	while (*link && *link != head)
		link = &(*link)->next;
	if (!*link)
		return -ENOENT;
	*link = head->next;
	return 0;
}

static bool grow(struct xarray *xa, unsigned long index, gfp_t gfp)
{
	struct shim_slots *old = xa->slots, *slots;
	unsigned long count = 2 * index + 8;

	if (old && index < old->count)
		return true;
	slots = kzalloc(sizeof(*slots) + count * sizeof(void *), gfp);
	if (!slots)
		return false;
	slots->count = count;
	if (old) {
		memcpy(slots->entries, old->entries, old->count * sizeof(void *));
		kfree_rcu(old, rcu);
	}
	rcu_assign_pointer(xa->slots, slots);
	return true;
}

int xa_insert(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp)
{
	int err = 0;

	spin_lock(&xa->lock);
	if (xa_load(xa, index))
		err = -EBUSY;
	else if (!grow(xa, index, gfp))
		err = -ENOMEM;
	else
		rcu_assign_pointer(xa->slots->entries[index], entry);
	spin_unlock(&xa->lock);
	return err;
}

int xa_alloc_cyclic(struct xarray *xa, u32 *index, void *entry, struct xa_limit limit, u32 *next,
		    gfp_t gfp)
{
	int err = -EBUSY;

	for (u32 tries = 0; err == -EBUSY && tries <= limit.max - limit.min; tries++) {
		*index = *next < limit.min || *next > limit.max ? limit.min : *next;
		*next = *index + 1;
		err = xa_insert(xa, *index, entry, gfp);
	}
	return err;
}

void *xa_erase(struct xarray *xa, unsigned long index)
{
	void *entry;

	spin_lock(&xa->lock);
	entry = xa_load(xa, index);
	if (entry)
		xa->slots->entries[index] = NULL;
	spin_unlock(&xa->lock);
	return entry;
}

void xa_destroy(struct xarray *xa)
{
	kfree(xa->slots);
	xa->slots = NULL;
}

void *shim_find(const struct xarray *xa, unsigned long *index)
{
	const struct shim_slots *slots = READ_ONCE(xa->slots);

	for (; slots && *index < slots->count; ++*index)
		if (slots->entries[*index])
			return slots->entries[*index];
	return NULL;
}
