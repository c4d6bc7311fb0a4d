// SPDX-License-Identifier: GPL-2.0
/* A device's fabric keys, and the SipHash tags that are made with them. */
#include <linux/slab.h>

#include "lib/keyring.h"

/* Lets packets under a removed key arrive, and its sessions prove another, while
 * leaving half of the second within which a host without one must be out.
 */
#define GRACE_NS	(500 * NSEC_PER_MSEC)

static void add_key(struct mpnic_keyring *ring, const u8 *bytes)
{
	static const char label[] = "mpnic key fingerprint";
	struct mpnic_key *key = &ring->keys[ring->count];
	__le64 words[2];

	BUILD_BUG_ON(sizeof(words) != MPNIC_KEY_LEN);
	memcpy(words, bytes, sizeof(words));
	key->secret.key[0] = le64_to_cpu(words[0]);
	key->secret.key[1] = le64_to_cpu(words[1]);
	memzero_explicit(words, sizeof(words));
	key->fingerprint = siphash(label, sizeof(label) - 1, &key->secret);
	if (!mpnic_keyring_accepts(ring, key->fingerprint))
		ring->count++;
}

static bool is_key(const u8 *bytes)
{
	return bytes && memchr_inv(bytes, 0, MPNIC_KEY_LEN);
}

struct mpnic_keyring *mpnic_keyring_make(const struct mpnic_keyring *old, const u8 *key,
					 const u8 *accepted, bool open, ktime_t now)
{
	struct mpnic_keyring *ring = kzalloc(sizeof(*ring), GFP_KERNEL);
	static const u8 zeroes[MPNIC_KEY_LEN];

	if (!ring)
		return NULL;
	ring->open = open;
	if (open)
		add_key(ring, zeroes);
	if (is_key(key))
		add_key(ring, key);
	if (is_key(key) && is_key(accepted))
		add_key(ring, accepted);
	ring->in_force = ring->count;

	for (int i = 0; old && i < old->count && ring->count < ARRAY_SIZE(ring->keys); i++) {
		const struct mpnic_key *former = &old->keys[i];
		ktime_t expires = former->expires ?: now + GRACE_NS;

		if (expires <= now || mpnic_keyring_accepts(ring, former->fingerprint))
			continue;
		ring->keys[ring->count] = *former;
		ring->keys[ring->count++].expires = expires;
	}
	return ring;
}

static void wipe(struct rcu_head *rcu)
{
	kfree_sensitive(container_of(rcu, struct mpnic_keyring, rcu));
}

void mpnic_keyring_free(struct mpnic_keyring *ring)
{
	if (ring)
		call_rcu(&ring->rcu, wipe);
}

__le64 mpnic_key_tag(const struct mpnic_key *key, const struct mpnic_header *header, u64 digest,
		     struct mpnic_nonces nonces)
{
	struct mpnic_wire_signed text = {
		.digest = cpu_to_le64(digest),
		.sender = cpu_to_le64(nonces.sender),
		.receiver = cpu_to_le64(nonces.receiver),
	};

	memcpy(text.header, header, sizeof(text.header));
	return cpu_to_le64(siphash(&text, sizeof(text), &key->secret));
}

/* Returns the key that made the packet's tag, if it is an accepted one. */
const struct mpnic_key *mpnic_keyring_verify(const struct mpnic_keyring *ring,
					     const struct mpnic_header *header,
					     const void *payload, u32 len,
					     struct mpnic_nonces nonces, ktime_t now)
{
	for (const struct mpnic_key *key = ring->keys; key < ring->keys + ring->count; key++) {
		if (key->expires && now >= key->expires)
			continue;
		if (header->tagged.tag ==
		    mpnic_key_tag(key, header, mpnic_key_digest(key, payload, len), nonces))
			return key;
	}
	return NULL;
}
