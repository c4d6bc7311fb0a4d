// SPDX-License-Identifier: GPL-2.0
unsigned long shim_allocated;
u64 shim_failures;
u64 shim_seed;

void *kmalloc(size_t size, int gfp)
{
	bool fail = shim_failures & 1;

	shim_failures >>= 1;
	if (fail)
		return NULL;
	shim_allocated++;
	return __builtin_malloc(size);
}

void *kzalloc(size_t size, int gfp)
{
	void *object = kmalloc(size, gfp);

	return object ? memset(object, 0, size) : NULL;
}

void kfree(const void *object)
{
	shim_allocated -= !!object;
	__builtin_free((void *)object);
}

struct kmem_cache *shim_cache(size_t size)
{
	struct kmem_cache *cache = kmalloc(sizeof(*cache), GFP_KERNEL);

	cache->size = size;
	return cache;
}

void kmem_cache_free_bulk(struct kmem_cache *cache, size_t count, void **objects)
{
	while (count--)
		kfree(objects[count]);
}

int kmem_cache_alloc_bulk(struct kmem_cache *cache, int gfp, size_t count, void **objects)
{
	for (size_t i = 0; i < count; i++) {
		objects[i] = kmem_cache_alloc(cache, gfp);
		if (!objects[i]) {
			kmem_cache_free_bulk(cache, i, objects);
			return 0;
		}
	}
	return count;
}

static u64 mix(u64 value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
	return value ^ value >> 29;
}

u32 get_random_u32(void)
{
	return mix(mix(++shim_seed));
}

u64 shim_hash(const void *data, size_t len, u64 seed)
{
	for (size_t at = 0; at < len; at += sizeof(u64)) {
		u64 word = 0;

		memcpy(&word, data + at, min(len - at, sizeof(word)));
		seed = mix(seed ^ word);
	}
	return mix(seed + len);
}
