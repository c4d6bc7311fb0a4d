/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef MPNIC_LIB_UTIL_H
#define MPNIC_LIB_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define BIT(n)		(1U << (n))
#define __printf(a, b)	__attribute__((format(printf, a, b)))

/* Copies what fits, and always terminates. */
void str_copy(char *dst, const char *src, size_t size);

/* Appends to the string in buf what fits. */
__printf(3, 4) void str_append(char *buf, size_t size, const char *fmt, ...);

/*
 * Adds a zeroed item to an array that only this has grown, and returns it, or
 * NULL. array is the address of the pointer.
 */
void *array_push(void *array, size_t *count, size_t size);

/* A whole decimal number, with no sign or blank, of at most max. */
bool parse_uint(const char *text, uint64_t max, uint64_t *value);

#define USEC_PER_MS	1000ULL
#define USEC_PER_S	1000000ULL

/*
 * In microseconds, from a time span as in systemd.time(7): "250ms", "1.5h" or
 * "1min 30s". A number that stands alone counts in units of bare_unit microseconds.
 */
bool parse_duration(const char *text, uint64_t bare_unit, uint64_t *us);

uint64_t monotonic_ms(void);

#endif
