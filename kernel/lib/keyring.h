/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_LIB_KEYRING_H
#define MPNIC_LIB_KEYRING_H

#include <linux/siphash.h>

#include "lib/base.h"

#define MPNIC_KEYS_IN_FORCE	2

struct mpnic_key {
	siphash_key_t secret;
	u64 fingerprint;
	ktime_t expires;	/* 0 while it is in force */
};

/* Never changed, only replaced. An open device has one key, all zeroes. */
struct mpnic_keyring {
	u8 in_force;		/* these come first, and the very first signs */
	u8 count;		/* with those that were lately removed */
	bool open;
	struct mpnic_key keys[2 * MPNIC_KEYS_IN_FORCE];
	struct rcu_head rcu;
};

/* What binds a tag to one direction of one session. */
struct mpnic_nonces {
	u64 sender;
	u64 receiver;
};

/* Either key may be NULL or all zeroes, which is none. @old may be NULL. */
struct mpnic_keyring *mpnic_keyring_make(const struct mpnic_keyring *old, const u8 *key,
					 const u8 *accepted, bool open, ktime_t now);
void mpnic_keyring_free(struct mpnic_keyring *ring);

/* The payload is hashed by itself, so that a flood's many copies share that work. */
static inline u64 mpnic_key_digest(const struct mpnic_key *key, const void *payload, u32 len)
{
	return siphash(payload, len, &key->secret);
}

__le64 mpnic_key_tag(const struct mpnic_key *key, const struct mpnic_header *header, u64 digest,
		     struct mpnic_nonces nonces);
const struct mpnic_key *mpnic_keyring_verify(const struct mpnic_keyring *ring,
					     const struct mpnic_header *header,
					     const void *payload, u32 len,
					     struct mpnic_nonces nonces, ktime_t now);

/* NULL on a closed device. */
static inline const struct mpnic_key *mpnic_keyring_signer(const struct mpnic_keyring *ring)
{
	return ring->in_force ? ring->keys : NULL;
}

/* Until when a key is accepted: KTIME_MAX if it is in force, and 0 if it is unknown. */
static inline ktime_t mpnic_keyring_accepts(const struct mpnic_keyring *ring, u64 fingerprint)
{
	for (int i = 0; i < ring->count; i++)
		if (likely(ring->keys[i].fingerprint == fingerprint))
			return ring->keys[i].expires ?: KTIME_MAX;
	return 0;
}

#endif
