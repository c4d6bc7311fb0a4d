// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "lib/health/info.h"

#define RECORD_HEADER	2
#define STAMP_LEN	4
#define SPEED_UNIT	100

bool mpnic_info_put(struct mpnic_info *info, enum mpnic_info_type type, const void *value,
		    size_t len)
{
	if (RECORD_HEADER + len > sizeof(info->bytes) - info->len)
		return false;
	info->bytes[info->len++] = type;
	info->bytes[info->len++] = len;
	memcpy(info->bytes + info->len, value, len);
	info->len += len;
	return true;
}

const uint8_t *mpnic_info_find(const struct mpnic_peer *peer, enum mpnic_info_type type,
			       size_t *len)
{
	for (size_t at = 0; at + RECORD_HEADER <= peer->info_len; at += RECORD_HEADER + *len) {
		*len = peer->info[at + 1];
		if (at + RECORD_HEADER + *len > peer->info_len)
			break;
		if (peer->info[at] == type)
			return peer->info + at + RECORD_HEADER;
	}
	return NULL;
}

/* The stamp in network order, then the words, less those at the end that say nothing. */
bool mpnic_witness_put(struct mpnic_info *info, const struct mpnic_witness *w)
{
	uint8_t value[STAMP_LEN + MPNIC_MAX_PLANES];
	uint32_t stamp = htobe32(w->stamp_ms);
	size_t n = MPNIC_MAX_PLANES;

	while (n && w->words[n - 1] == MPNIC_WORD_NONE)
		n--;
	memcpy(value, &stamp, STAMP_LEN);
	memcpy(value + STAMP_LEN, w->words, n);
	return mpnic_info_put(info, MPNIC_INFO_WITNESS, value, STAMP_LEN + n);
}

bool mpnic_witness_get(const struct mpnic_peer *peer, struct mpnic_witness *w)
{
	const uint8_t *value;
	uint32_t stamp;
	size_t len;

	memset(w, 0, sizeof(*w));
	value = mpnic_info_find(peer, MPNIC_INFO_WITNESS, &len);
	if (!value || len < STAMP_LEN || len > STAMP_LEN + MPNIC_MAX_PLANES)
		return false;
	memcpy(&stamp, value, STAMP_LEN);
	w->stamp_ms = be32toh(stamp);
	memcpy(w->words, value + STAMP_LEN, len - STAMP_LEN);
	return true;
}

/* Three numbers of 16 bits. Trains cannot measure a rate that does not fit. */
bool mpnic_pace_put(struct mpnic_info *info, const struct mpnic_pace *pace)
{
	const uint16_t value[] = {
		htobe16(MIN(pace->rate, UINT16_MAX)), htobe16(MIN(pace->load, UINT16_MAX)),
		htobe16(MIN(pace->speed / SPEED_UNIT, UINT16_MAX)),
	};

	return mpnic_info_put(info, MPNIC_INFO_PACE, value, sizeof(value));
}

struct mpnic_pace mpnic_pace_get(const struct mpnic_peer *peer)
{
	uint16_t value[3] = {};
	size_t len;
	const uint8_t *found = mpnic_info_find(peer, MPNIC_INFO_PACE, &len);

	if (found && len >= sizeof(value))
		memcpy(value, found, sizeof(value));
	return (struct mpnic_pace){
		be16toh(value[0]), be16toh(value[1]), be16toh(value[2]) * SPEED_UNIT,
	};
}
