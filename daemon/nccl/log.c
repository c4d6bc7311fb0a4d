// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "nccl/log.h"

static nccl_logger * _Atomic sink;
static atomic_bool echo;

static bool nccl_shows_warnings(void)
{
	static const char *const levels[] = { "WARN", "INFO", "ABORT", "TRACE" };
	const char *level = getenv("NCCL_DEBUG");

	for (size_t i = 0; level && i < ARRAY_SIZE(levels); i++)
		if (!strcasecmp(level, levels[i]))
			return true;
	return false;
}

/*
 * Without NCCL_DEBUG, a job shows only NCCL's last warning. After a failed init that is NCCL's
 * own, which gives no cause.
 */
void log_start(nccl_logger *logger)
{
	sink = logger;
	echo = !nccl_shows_warnings();
}

void log_started(void)
{
	echo = false;
}

static void put(enum nccl_level level, unsigned long topics, const char *line)
{
	nccl_logger *logger = sink;

	if (logger)
		logger(level, topics, "mpnic", 0, "NET/mpnic: %s", line);
	if (level == NCCL_LEVEL_WARN && echo)
		fprintf(stderr, "NET/mpnic: %s\n", line);
}

static __printf(3, 0) void format(enum nccl_level level, unsigned long topics, const char *fmt,
				  va_list ap)
{
	char line[LOG_LINE_MAX];

	vsnprintf(line, sizeof(line), fmt, ap);
	/* The line may quote a setting. */
	for (char *c = line; *c; c++)
		if ((unsigned char)*c < ' ' || (unsigned char)*c > '~')
			*c = '?';
	put(level, topics, line);
}

void log_info(const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	format(NCCL_LEVEL_INFO, NCCL_TOPIC_INIT | NCCL_TOPIC_NET, fmt, ap);
	va_end(ap);
}

void log_warn(const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	format(NCCL_LEVEL_WARN, NCCL_TOPIC_ALL, fmt, ap);
	va_end(ap);
}

void log_engine(void *unused, enum stripe_level level, const char *line)
{
	if (level == STRIPE_WARN)
		put(NCCL_LEVEL_WARN, NCCL_TOPIC_ALL, line);
	else
		put(NCCL_LEVEL_INFO, NCCL_TOPIC_NET, line);
}
