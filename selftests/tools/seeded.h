/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded damage, for the tools that send the module bad input. */
#ifndef SEEDED_H
#define SEEDED_H

#include <err.h>
#include <stdint.h>
#include <stdlib.h>

static inline uint32_t parse_count(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end || value > UINT32_MAX)
		errx(2, "%s is not a number", text);
	return value;
}

static inline uint32_t below(uint32_t limit)
{
	return random() % limit;
}

/* Sets a few bytes, mostly to what lies at the edge of a field's range. */
static inline void damage(uint8_t *bytes, size_t len)
{
	static const uint8_t edges[] = { 0, 1, 31, 32, 64, 65, 0x7f, 0x80, 0xff };

	for (uint32_t count = 1 + below(3); len && count; count--) {
		uint8_t *byte = &bytes[below(len)];
		uint32_t how = below(3);

		*byte = how == 0 ? edges[below(sizeof(edges))] :
			how == 1 ? *byte + below(9) - 4 : below(256);
	}
}

#endif
