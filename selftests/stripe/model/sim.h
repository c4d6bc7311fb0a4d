/* SPDX-License-Identifier: GPL-2.0 */
/* Virtual time, seeded chance, and how a run reports. */
#ifndef STRIPE_SIM_H
#define STRIPE_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define USEC		1000ULL
#define MSEC		(1000 * USEC)
#define SEC		(1000 * MSEC)
#define KIB		1024U
#define MIB		(1024 * KIB)

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

struct timer {
	void (*fire)(struct timer *timer);
	unsigned int place;	/* in the heap, from 1; or 0 */
};

struct sim {
	uint64_t now;
	uint64_t random;
	bool tracing;
	/* Called with the reason, before a failed run ends the process. */
	void (*failed)(const char *why);
};

extern struct sim sim;

void sim_reset(uint64_t seed);
/* Fires the earliest timer, if there is one. */
bool sim_step(void);

void timer_set(struct timer *timer, uint64_t when);
/* Leaves a timer alone that is due sooner. */
void timer_reduce(struct timer *timer, uint64_t when);
void timer_stop(struct timer *timer);

uint64_t random_next(void);
uint64_t random_between(uint64_t low, uint64_t high);
/* Each order of magnitude is as likely as the next. low is not 0. */
uint64_t random_scale(uint64_t low, uint64_t high);

static inline uint64_t random_below(uint64_t limit)
{
	return random_next() % limit;
}

static inline bool one_in(unsigned int n)
{
	return !random_below(n);
}

void *must_alloc(size_t size) __attribute__((returns_nonnull));
void *must_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

void sim_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
void fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

#define trace(...)		(sim.tracing ? sim_print(__VA_ARGS__) : (void)0)
#define require(truth, ...)	((truth) ? (void)0 : fail(__VA_ARGS__))

#endif
