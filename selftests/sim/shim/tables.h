/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tables. Readers need no lock, and growing one can fail. */
#ifndef SHIM_TABLES_H
#define SHIM_TABLES_H

#define SHIM_BUCKETS		256

struct rhash_head { struct rhash_head *next; };
struct rhashtable { struct rhash_head *buckets[SHIM_BUCKETS]; };

struct rhashtable_params {
	u16 head_offset, key_offset, key_len, nelem_hint, min_size;
	u32 (*hashfn)(const void *key, u32 len, u32 seed);
	bool automatic_shrinking;
};

#define rhashtable_init(table, ...) ({ *(table) = (struct rhashtable){}; 0; })
#define rhashtable_destroy(table) assert(!memchr_inv(table, 0, sizeof(*(table))))

void *rhashtable_lookup(struct rhashtable *table, const void *key, struct rhashtable_params params);
int rhashtable_insert_fast(struct rhashtable *table, struct rhash_head *head,
			   struct rhashtable_params params);
int rhashtable_lookup_insert_fast(struct rhashtable *table, struct rhash_head *head,
				  struct rhashtable_params params);
int rhashtable_remove_fast(struct rhashtable *table, struct rhash_head *head,
			   struct rhashtable_params params);
void shim_table_free(struct rhashtable *table, void (*free)(void *object, void *arg), void *arg);

/* Only for objects that begin with their head. */
#define rhashtable_free_and_destroy shim_table_free
#define rhashtable_lookup_fast	rhashtable_lookup

/* A look-up links the entries that have its key, so there may be only one at a time. */
struct rhlist_head { struct rhash_head head; struct rhlist_head *next; };
struct rhltable { struct rhashtable table; };

#define rhltable_init(list, ...) rhashtable_init(&(list)->table)
/* Its owner frees the entries that are still linked. */
#define rhltable_destroy(list)	((void)(list))
#define rhltable_insert(list, at, params) \
	rhashtable_insert_fast(&(list)->table, &(at)->head, params)
#define rhltable_remove(list, at, params) \
	rhashtable_remove_fast(&(list)->table, &(at)->head, params)
#define rhl_for_each_rcu(at, first) for ((at) = (first); (at); (at) = (at)->next)
#define rhl_for_each_entry_rcu(entry, at, first, member) \
	for ((at) = (first); (at) && ((entry) = container_of(at, typeof(*(entry)), member)); \
	     (at) = (at)->next)

struct rhlist_head *rhltable_lookup(struct rhltable *list, const void *key,
				    struct rhashtable_params params);

struct shim_slots {
	struct rcu_head rcu;
	unsigned long count;
	void *entries[];
};

struct xarray {
	spinlock_t lock;		/* writes to @slots */
	struct shim_slots *slots;
};

struct xa_limit { u32 max, min; };

#define XA_LIMIT(low, high)	((struct xa_limit){ .min = (low), .max = (high) })
#define xa_limit_31b		XA_LIMIT(0, INT_MAX)
#define xa_init(xa)		(*(xa) = (struct xarray){})
#define xa_init_flags(xa, ...)	xa_init(xa)
#define xa_is_err(entry)	((unsigned long)(entry) > -4096UL)
#define xa_empty(xa)		(!shim_find(xa, &(unsigned long){ 0 }))
#define xa_erase_bh		xa_erase
#define xa_alloc(xa, index, entry, limit, gfp) \
	xa_alloc_cyclic(xa, index, entry, limit, &(u32){ 0 }, gfp)
#define xa_alloc_cyclic_bh	xa_alloc_cyclic
#define xa_find(xa, index, ...)	shim_find(xa, index)
#define xa_find_after(xa, index, ...) (++*(index), shim_find(xa, index))
#define xa_for_each(xa, index, entry) \
	for ((index) = 0; ((entry) = shim_find(xa, &(index))); (index)++)

static inline void *xa_load(const struct xarray *xa, unsigned long index)
{
	const struct shim_slots *slots = READ_ONCE(xa->slots);

	return slots && index < slots->count ? slots->entries[index] : NULL;
}

int xa_insert(struct xarray *xa, unsigned long index, void *entry, gfp_t gfp);
int xa_alloc_cyclic(struct xarray *xa, u32 *index, void *entry, struct xa_limit limit, u32 *next,
		    gfp_t gfp);
void *xa_erase(struct xarray *xa, unsigned long index);
void xa_destroy(struct xarray *xa);
void *shim_find(const struct xarray *xa, unsigned long *index);

#endif
