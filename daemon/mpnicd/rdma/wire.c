// SPDX-License-Identifier: GPL-2.0
/*
 * A card is the token, and then for each plane:
 *
 *	1 byte	the word (3 bits) and the plane's number (5)
 *	3	the queue pair
 *	2	a bit for each byte in which the GID differs from the one before
 *	...	those bytes
 *
 * Whole GIDs of eight planes would not fit in a hello, but a host's are much alike.
 */
#include <endian.h>
#include <string.h>

#include "lib/util/util.h"
#include "mpnicd/rdma/wire.h"

#define TOKEN_LEN	4
#define ENTRY_HEADER	6
#define GID_LEN		16
#define PLANE_BITS	5

static const uint8_t words[8] = {
	MPNIC_WORD_NONE, 1, MPNIC_WORD_DOUBTFUL, MPNIC_WORD_CUT_OFF, MPNIC_WORD_MY_PORT,
};

enum roce_kind roce_probe_parse(const void *data, size_t len, unsigned int plane, uint32_t token,
				struct roce_probe *probe)
{
	if (len != sizeof(*probe))
		return ROCE_STRAY;
	memcpy(probe, data, sizeof(*probe));
	if (probe->version != ROCE_VERSION || probe->plane != plane)
		return ROCE_STRAY;
	if (probe->kind == ROCE_REQUEST && be32toh(probe->token) == token)
		return ROCE_REQUEST;
	return probe->kind == ROCE_ANSWER ? ROCE_ANSWER : ROCE_STRAY;
}

uint8_t roce_probe_class(const struct roce_probe *probe, uint8_t configured)
{
	return !configured && be32toh(probe->nonce) & ROCE_NONCE_UCX ? ROCE_UCX_CLASS : configured;
}

static unsigned int word_code(uint8_t word)
{
	for (unsigned int code = 0; code < ARRAY_SIZE(words); code++)
		if (words[code] == word)
			return code;
	return 1;
}

static size_t put_entry(uint8_t *to, const struct roce_card *card, unsigned int plane,
			const struct in6_addr *before)
{
	const struct roce_address *a = &card->addresses[plane];
	__be32 head = htobe32((word_code(card->words[plane]) << PLANE_BITS | plane) << 24 | a->qpn);
	unsigned int differs = 0;
	size_t len = ENTRY_HEADER;

	for (unsigned int i = 0; i < GID_LEN; i++) {
		if (a->gid.s6_addr[i] != before->s6_addr[i]) {
			differs |= BIT(i);
			to[len++] = a->gid.s6_addr[i];
		}
	}
	memcpy(to, &head, sizeof(head));
	to[4] = differs >> 8;
	to[5] = differs;
	return len;
}

uint32_t roce_card_put(struct mpnic_info *info, const struct roce_card *card)
{
	uint8_t value[MPNIC_INFO_LEN + ENTRY_HEADER + GID_LEN];
	const struct in6_addr *before = &in6addr_any;
	__be32 token = htobe32(card->token);
	struct mpnic_info whole = *info;
	size_t len = TOKEN_LEN;
	uint32_t planes = 0;

	memcpy(value, &token, TOKEN_LEN);
	for_each_plane(i, card->plane_mask) {
		struct mpnic_info longer = *info;

		len += put_entry(value + len, card, i, before);
		if (!mpnic_info_put(&longer, MPNIC_INFO_ROCE, value, len))
			break;
		whole = longer;
		before = &card->addresses[i].gid;
		planes |= BIT(i);
	}
	*info = whole;
	return planes;
}

void roce_card_get(const struct mpnic_peer *peer, struct roce_card *card)
{
	size_t len, at = TOKEN_LEN;
	const uint8_t *value = mpnic_info_find(peer, MPNIC_INFO_ROCE, &len);
	struct in6_addr gid = {};
	uint32_t planes = 0;
	__be32 token;

	memset(card, 0, sizeof(*card));
	if (!value || len < TOKEN_LEN)
		return;
	while (at + ENTRY_HEADER <= len) {
		const uint8_t *head = value + at;
		unsigned int plane = head[0] % BIT(PLANE_BITS), differs = head[4] << 8 | head[5];

		at += ENTRY_HEADER;
		if (at + __builtin_popcount(differs) > len)
			return;
		for (unsigned int i = 0; i < GID_LEN; i++)
			if (differs & BIT(i))
				gid.s6_addr[i] = value[at++];
		card->addresses[plane].gid = gid;
		card->addresses[plane].qpn = head[1] << 16 | head[2] << 8 | head[3];
		card->words[plane] = words[head[0] >> PLANE_BITS];
		planes |= BIT(plane);
	}
	memcpy(&token, value, TOKEN_LEN);
	card->token = be32toh(token);
	card->plane_mask = at == len ? planes : 0;
}
