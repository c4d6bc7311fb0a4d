/* SPDX-License-Identifier: GPL-2.0 */
/* Tags and session ids as Documentation/dev/wire.md has them. They rest on libsodium's SipHash,
 * not on the module's code, so that each checks the other.
 */
#ifndef SIGNING_H
#define SIGNING_H

#include <endian.h>
#include <sodium.h>
#include <stdint.h>
#include <string.h>

#define __packed __attribute__((packed))
#include "kernel/wire.h"

#define LAB_KEY { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 }

/* One direction of a session. */
struct half {
	__le64 nonces[2];	/* the sender's, then the receiver's */
	__be32 id;
	uint32_t first_number;
};

static inline __le64 siphash(const void *data, size_t len, const void *key)
{
	__le64 hash;

	crypto_shorthash((uint8_t *)&hash, data, len, key);
	return hash;
}

static inline struct half derive_half(__le64 sender, __le64 receiver)
{
	struct half half = { .nonces = { sender, receiver } };
	__le64 version = htole64(MPNIC_WIRE_VERSION);
	uint64_t hash = le64toh(siphash(&version, sizeof(version), half.nonces));

	half.id = htobe32(hash);
	half.first_number = hash >> 32;
	return half;
}

/* @len bytes of payload follow @header. @half matters only in a session. */
static inline void put_tag(struct mpnic_header *header, size_t len, const struct half *half,
			   const uint8_t *key)
{
	struct mpnic_wire_signed text = {};

	if (header->type <= MPNIC_TYPE_PIECE)
		return;
	if (header->type < MPNIC_TYPE_FLOOD) {
		text.sender = half->nonces[0];
		text.receiver = half->nonces[1];
	}
	if (header->type == MPNIC_TYPE_POLL)
		len = 0;
	else if (header->type == MPNIC_TYPE_PING || header->type == MPNIC_TYPE_PONG)
		len = sizeof(struct mpnic_wire_probe);
	memcpy(text.header, header, sizeof(text.header));
	text.digest = siphash(header + 1, len, key);
	header->tagged.tag = siphash(&text, sizeof(text), key);
}

#endif
