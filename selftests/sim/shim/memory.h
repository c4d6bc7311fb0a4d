/* SPDX-License-Identifier: GPL-2.0 */
/* Allocations, which are counted and can be made to fail. */
#ifndef SHIM_MEMORY_H
#define SHIM_MEMORY_H

#define GFP_KERNEL		0
#define GFP_ATOMIC		1
#define __GFP_NOWARN		2

typedef int gfp_t;

/* Bytes in use. */
extern __thread long shim_allocated;
/* The next allocations, lowest bit first: each that is set fails. */
extern __thread u64 shim_failures;
/* So many atomic allocations in a million fail by chance. */
extern u32 shim_failure_ppm;

/* For memory of the model, which never runs out. */
static inline void *shim_must(void *object)
{
	if (!object)
		abort();
	return object;
}

void *kmalloc(size_t size, gfp_t gfp);
void *kzalloc(size_t size, gfp_t gfp);
void kfree(const void *object);

#define kvzalloc		kzalloc
#define kvfree			kfree
#define kfree_sensitive		kfree
#define memzero_explicit(p, len) memset(p, 0, len)

struct kmem_cache {
	size_t size;
	void (*construct)(void *object);
};

struct kmem_cache *kmem_cache_create(const char *name, size_t size, size_t align, int flags,
				     void (*construct)(void *object));
void *kmem_cache_alloc(struct kmem_cache *cache, gfp_t gfp);

#define kmem_cache_destroy	kfree
#define kmem_cache_free(cache, object) (IGNORE(cache), kfree(object))

#endif
