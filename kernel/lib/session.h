/* SPDX-License-Identifier: GPL-2.0 */
/* What one handshake agreed. Each host brings a nonce, and ids, first numbers
 * and tags depend on both, so nothing of another session fits this one.
 */
#ifndef MPNIC_LIB_SESSION_H
#define MPNIC_LIB_SESSION_H

#include <linux/rhashtable-types.h>

#include "lib/keyring.h"

/* One direction of a session. */
struct mpnic_half {
	struct mpnic_nonces nonces;
	u32 id;
	u32 first_number;		/* of every lane */
};

/* Found under RCU. Only @proof changes. */
struct mpnic_session {
	struct mpnic_half rx;
	struct mpnic_half tx;
	u32 generation;			/* counts the peer's sessions, from 1 */
	u64 proof;			/* fingerprint of the key that the peer last showed */
	void *owner;
	struct rhash_head by_id;
	struct rcu_head rcu;
};

static inline struct mpnic_half mpnic_half_derive(u64 sender, u64 receiver)
{
	const siphash_key_t key = { .key = { sender, receiver } };
	u64 hash = siphash_1u64(MPNIC_WIRE_VERSION, &key);

	return (struct mpnic_half) {
		.nonces = { .sender = sender, .receiver = receiver },
		.id = lower_32_bits(hash),
		.first_number = upper_32_bits(hash),
	};
}

/* A key that is on its way out does not replace a proof that may be better. */
static inline void mpnic_session_prove(struct mpnic_session *session, const struct mpnic_key *key)
{
	if (unlikely(READ_ONCE(session->proof) != key->fingerprint) && !key->expires)
		WRITE_ONCE(session->proof, key->fingerprint);
}

#endif
