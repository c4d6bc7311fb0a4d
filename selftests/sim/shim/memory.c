// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>

#define CACHE_LINE	64

__thread long shim_allocated;
__thread u64 shim_failures;
u32 shim_failure_ppm;

void *kmalloc(size_t size, gfp_t gfp)
{
	bool fail = shim_failures & 1;
	void *object;

	shim_failures >>= 1;
	if (fail || (gfp & GFP_ATOMIC && shim_chance(shim_failure_ppm)))
		return NULL;
	object = shim_must(malloc(size));
	shim_allocated += malloc_usable_size(object);
	return object;
}

/* Objects with members on cache lines of their own come from here. */
void *kzalloc(size_t size, gfp_t gfp)
{
	void *object = kmalloc(size, gfp);

	if (object && SHIM_THREADS > 1 && !(size % CACHE_LINE)) {
		kfree(object);
		object = shim_must(aligned_alloc(CACHE_LINE, size));
		shim_allocated += malloc_usable_size(object);
	}
	return object ? memset(object, 0, size) : NULL;
}

void kfree(const void *object)
{
	shim_allocated -= malloc_usable_size((void *)object);
	free((void *)object);
}

struct kmem_cache *kmem_cache_create(const char *name, size_t size, size_t align, int flags,
				     void (*construct)(void *object))
{
	struct kmem_cache *cache = kmalloc(sizeof(*cache), GFP_KERNEL);

	if (cache)
		*cache = (struct kmem_cache){ size, construct };
	return cache;
}

void *kmem_cache_alloc(struct kmem_cache *cache, gfp_t gfp)
{
	void *object = kmalloc(cache->size, gfp);

	if (object && cache->construct)
		cache->construct(object);
	return object;
}
