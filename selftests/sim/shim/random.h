/* SPDX-License-Identifier: GPL-2.0 */
/* Chance, all of it from one seed; and hashes. */
#ifndef SHIM_RANDOM_H
#define SHIM_RANDOM_H

extern __thread u64 shim_seed;

u64 get_random_u64(void);
void get_random_bytes(void *to, size_t len);

#define get_random_u32()	((u32)get_random_u64())
#define get_random_u16()	((u16)get_random_u64())
#define get_random_u32_below(n)	reciprocal_scale(get_random_u32(), n)

static inline bool shim_chance(u32 ppm)
{
	return ppm && get_random_u32_below(1000000) < ppm;
}

typedef struct { u64 key[2]; } siphash_key_t;

u64 siphash(const void *data, size_t len, const siphash_key_t *key);
/* Stands in for the hashes that keep no secret. */
u64 shim_hash(const void *data, size_t len, u64 seed);

#define siphash_1u64(a, k)	siphash(&(u64){ a }, 8, k)
#define siphash_4u64(a, b, c, d, k) siphash(((u64 []){ a, b, c, d }), 32, k)
#define jhash(data, len, seed)	((u32)shim_hash(data, len, seed))
#define jhash_2words(a, b, seed) jhash(((u32 []){ a, b }), 8, seed)
#define jhash_3words(a, b, c, seed) jhash(((u32 []){ a, b, c }), 12, seed)

#endif
