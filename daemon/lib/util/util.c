// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "lib/util/util.h"

void str_copy(char *dst, const char *src, size_t size)
{
	size_t len = strnlen(src, size - 1);

	memcpy(dst, src, len);
	dst[len] = '\0';
}

void str_append(char *buf, size_t size, const char *fmt, ...)
{
	size_t len = strlen(buf);
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(buf + len, size - len, fmt, ap);
	va_end(ap);
}

void *array_push(void *array, size_t *count, size_t size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	/* The room is the next power of two. */
	if (!(*count & (*count - 1))) {
		items = reallocarray(items, 2 * *count ?: 1, size);
		if (!items)
			return NULL;
		memcpy(array, &items, sizeof(items));
	}
	return memset(items + size * (*count)++, 0, size);
}

bool parse_uint(const char *text, uint64_t max, uint64_t *value)
{
	uint64_t n = 0;

	if (!*text)
		return false;
	for (; *text; text++) {
		if (*text < '0' || *text > '9' || __builtin_mul_overflow(n, 10, &n) ||
		    __builtin_add_overflow(n, *text - '0', &n) || n > max)
			return false;
	}
	*value = n;
	return true;
}

/* In microseconds, or 0 if the word is no unit. */
static uint64_t unit_named(const char *word, size_t len)
{
	static const struct {
		uint64_t us;
		const char *names[6];
	} units[] = {
		{ 1, { "us", "usec", "\u00b5s", "\u03bcs" } },
		{ USEC_PER_MS, { "ms", "msec" } },
		{ USEC_PER_S, { "s", "sec", "second", "seconds" } },
		{ 60 * USEC_PER_S, { "m", "min", "minute", "minutes" } },
		{ 3600 * USEC_PER_S, { "h", "hr", "hour", "hours" } },
		{ 86400 * USEC_PER_S, { "d", "day", "days" } },
		{ 604800 * USEC_PER_S, { "w", "week", "weeks" } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		for (const char *const *name = units[i].names; *name; name++)
			if (strlen(*name) == len && !strncasecmp(word, *name, len))
				return units[i].us;
	return 0;
}

bool parse_duration(const char *text, uint64_t bare_unit, uint64_t *us)
{
	bool bare = !text[strspn(text, "0123456789.")];
	double sum = 0;

	/* "1.000" microseconds is more likely a thousand than one. */
	if (bare && bare_unit == 1 && strchr(text, '.'))
		return false;
	do {
		size_t digits = strspn(text, "0123456789."), len;
		uint64_t unit;
		char *end;
		double n = strtod(text, &end);

		if (!digits || end != text + digits)
			return false;
		text = end + strspn(end, " ");
		len = strcspn(text, "0123456789 ");
		unit = bare ? bare_unit : unit_named(text, len);
		sum += n * (double)unit;
		if (!unit || sum > 1e18)
			return false;
		text += len + strspn(text + len, " ");
	} while (*text);
	/* Rounds without libm, which the NCCL plugin does not link. */
	*us = (uint64_t)(2 * sum + 1) / 2;
	return true;
}

uint64_t monotonic_ms(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000ULL + ts.tv_nsec / 1000000;
}
