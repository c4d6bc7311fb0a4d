/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that take turns in virtual time. One runs until it waits. */
#ifndef STRIPE_FIBER_H
#define STRIPE_FIBER_H

#include "sim.h"

#define FOREVER		UINT64_MAX

struct fiber;
struct host;

/* All zeros is an empty queue. */
struct waiters {
	struct fiber *first, *last;
};

struct fiber {
	struct host *host;
	bool engine;		/* the engine made it, and not its caller */
	bool done;
	void *(*function)(void *arg);
	void *arg, *result;
	struct timer timer;
	struct waiters joiners, *waits_in;
	struct fiber *next;
	void *stack, *registers[5];
	size_t stack_size;
};

extern struct fiber *current;
/* If set, is told of each fiber that runs, and of NULL when it stops. */
extern void (*fiber_observer)(const struct fiber *fiber);

/* Runs a fiber on no host, and all that it starts. It must end within limit_ns, and last. */
void fiber_main(void *(*function)(void *arg), void *arg, uint64_t limit_ns);

struct fiber *fiber_start(struct host *host, void *(*function)(void *arg), void *arg);
void *fiber_join(struct fiber *fiber);
void fiber_sleep(uint64_t ns);
void fiber_wait(struct waiters *waiters, uint64_t timeout_ns);
/* Returns whether there was one. */
bool fiber_wake_one(struct waiters *waiters, uint64_t delay_ns);
void fiber_wake_all(struct waiters *waiters, uint64_t delay_ns);

#endif
