/* SPDX-License-Identifier: GPL-2.0 */
/* TAP output for the unit tests: check() each case, then return tap_done(). */
#ifndef MPNIC_TAP_H
#define MPNIC_TAP_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "lib/util/util.h"

static unsigned int tap_count, tap_failed;

static inline __printf(2, 3) bool check(bool ok, const char *fmt, ...)
{
	va_list ap;

	tap_failed += !ok;
	printf("%sok %u ", ok ? "" : "not ", ++tap_count);
	va_start(ap, fmt);
	vprintf(fmt, ap);
	va_end(ap);
	putchar('\n');
	return ok;
}

static inline bool check_str(const char *got, const char *want, const char *name)
{
	if (check(got && !strcmp(got, want), "%s", name))
		return true;
	printf("# got  '%s'\n# want '%s'\n", got ? got : "(null)", want);
	return false;
}

static inline int tap_done(void)
{
	printf("1..%u\n", tap_count);
	return tap_failed != 0;
}

#endif
