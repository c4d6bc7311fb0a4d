/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Time, bit masks and the log. Every time in the engine is in nanoseconds. */
#ifndef MPNIC_STRIPE_BASE_H
#define MPNIC_STRIPE_BASE_H

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <time.h>

#include "stripe/stripe.h"

#define USEC		1000ULL
#define MSEC		(1000 * USEC)
#define SEC		(1000 * MSEC)
#define LINE_MAX_SIZE	1024

#define BIT(n)		(1ULL << (n))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define for_each_bit(i, mask)							\
	for (uint64_t i##_left = (mask), i;					\
	     i##_left && (i = __builtin_ctzll(i##_left), true); i##_left &= i##_left - 1)
#define peek(atomic)		atomic_load_explicit(atomic, memory_order_relaxed)
#define poke(atomic, value)	atomic_store_explicit(atomic, value, memory_order_relaxed)

static inline uint64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * SEC + ts.tv_nsec;
}

__attribute__((format(printf, 3, 4)))
void say(const struct stripe_config *config, enum stripe_level level, const char *format, ...);
/* Appends to a line of LINE_MAX_SIZE bytes, as far as it has room. */
__attribute__((format(printf, 2, 3))) void append(char *line, const char *format, ...);
/* Appends an errno's text, and its cure if the memory-lock limit may be the cause. */
void append_error(char *line, int err);

int random_fill(void *data, size_t size);
/* The thread takes none of the program's signals. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *arg, const char *name);

#endif
