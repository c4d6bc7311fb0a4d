// SPDX-License-Identifier: GPL-2.0
#include <sodium/crypto_shorthash_siphash24.h>

__thread u64 shim_seed;

static u64 mix(u64 value)
{
	value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
	return value ^ value >> 29;
}

u64 get_random_u64(void)
{
	return mix(mix(mix(++shim_seed)));
}

void get_random_bytes(void *to, size_t len)
{
	for (u8 *byte = to; len--; byte++)
		*byte = get_random_u64();
}

u64 siphash(const void *data, size_t len, const siphash_key_t *key)
{
	u64 hash;

	crypto_shorthash_siphash24((u8 *)&hash, data, len, (const u8 *)key);
	return hash;
}

u64 shim_hash(const void *data, size_t len, u64 seed)
{
	for (size_t at = 0; at < len; at += sizeof(u64)) {
		u64 word = 0;

		memcpy(&word, data + at, min(len - at, sizeof(word)));
		seed = mix(seed ^ word);
	}
	return mix(mix(seed + len));
}
