/* SPDX-License-Identifier: GPL-2.0 */
/* Allocations, which are counted and can be made to fail; and chance. */
#ifndef SHIM_MEMORY_H
#define SHIM_MEMORY_H

#define GFP_KERNEL		0
#define GFP_ATOMIC		1
#define __GFP_NOWARN		2

extern unsigned long shim_allocated;
/* The next allocations, lowest bit first: each that is set fails. */
extern u64 shim_failures;
extern u64 shim_seed;

void *kmalloc(size_t size, int gfp);
void *kzalloc(size_t size, int gfp);
void kfree(const void *object);

#define kfree_rcu(object, ...) kfree(object)
#define memzero_explicit(p, len) memset(p, 0, len)

struct kmem_cache { size_t size; };

struct kmem_cache *shim_cache(size_t size);
int kmem_cache_alloc_bulk(struct kmem_cache *cache, int gfp, size_t count, void **objects);
void kmem_cache_free_bulk(struct kmem_cache *cache, size_t count, void **objects);

#define kmem_cache_create(name, size, ...) (IGNORE(name), shim_cache(size))
#define kmem_cache_destroy	kfree
#define kmem_cache_alloc(cache, gfp) kmalloc((cache)->size, gfp)
#define kmem_cache_free(cache, object) (IGNORE(cache), kfree(object))

u32 get_random_u32(void);

#define get_random_u16()	((u16)get_random_u32())
#define get_random_u32_below(n)	reciprocal_scale(get_random_u32(), n)

/* Cheap stand-ins: both ends use them, and no one here guesses at a tag. */
typedef struct { u64 key[2]; } siphash_key_t;

u64 shim_hash(const void *data, size_t len, u64 seed);

#define siphash(data, len, k)	shim_hash(data, len, (k)->key[0] ^ (k)->key[1])
#define siphash_4u64(a, b, c, d, k) siphash(((u64 []){ a, b, c, d }), 32, k)
#define siphash_key_is_zero(k)	(!((k)->key[0] | (k)->key[1]))
#define jhash(data, len, seed)	((u32)shim_hash(data, len, seed))
#define jhash_2words(a, b, seed) jhash(((u32 []){ a, b }), 8, seed)
#define hash_ptr(p, bits)	(jhash(&(p), sizeof(p), 0) >> (32 - (bits)))

#endif
