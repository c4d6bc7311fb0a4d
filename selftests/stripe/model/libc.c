// SPDX-License-Identifier: GPL-2.0
/* The engine's calls to libc. The Makefile renames each f() that has a sim_f() here. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "memory.h"

/* Calls in one instant that can only be a loop waiting for time to pass. */
#define SPIN_LIMIT	2000000
#define WAKE_NS		(5 * USEC)

typeof(pthread_create) sim_pthread_create;
typeof(pthread_join) sim_pthread_join;
typeof(pthread_sigmask) sim_pthread_sigmask;
typeof(pthread_setname_np) sim_pthread_setname_np;
typeof(pthread_mutex_init) sim_pthread_mutex_init;
typeof(pthread_mutex_destroy) sim_pthread_mutex_destroy;
typeof(pthread_mutex_lock) sim_pthread_mutex_lock;
typeof(pthread_mutex_unlock) sim_pthread_mutex_unlock;
typeof(pthread_cond_init) sim_pthread_cond_init;
typeof(pthread_cond_destroy) sim_pthread_cond_destroy;
typeof(pthread_cond_wait) sim_pthread_cond_wait;
typeof(pthread_cond_signal) sim_pthread_cond_signal;
typeof(pthread_cond_broadcast) sim_pthread_cond_broadcast;
typeof(clock_gettime) sim_clock_gettime;
typeof(nanosleep) sim_nanosleep;
typeof(getrandom) sim_getrandom;
typeof(gethostname) sim_gethostname;
typeof(getrlimit) sim_getrlimit;
typeof(fcntl) sim_fcntl;
typeof(close) sim_close;
typeof(malloc) sim_malloc;
typeof(calloc) sim_calloc;
typeof(reallocarray) sim_reallocarray;
typeof(aligned_alloc) sim_aligned_alloc;
typeof(vasprintf) sim_vasprintf;
typeof(free) sim_free;

struct mutex {
	struct fiber *owner;
	struct waiters waiters;
};

_Static_assert(sizeof(struct mutex) <= sizeof(pthread_mutex_t), "it lives in the real one");

static void watch_for_spin(void)
{
	static uint64_t instant, calls;

	calls = instant == sim.now ? calls + 1 : 0;
	instant = sim.now;
	require(calls < SPIN_LIMIT, "a thread spins");
}

static void maybe_preempt(void)
{
	if (fabric.preempt_one_in && one_in(fabric.preempt_one_in))
		fiber_sleep(random_scale(100, one_in(50) ? 4 * MSEC : 50 * USEC));
}

int sim_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *),
		       void *arg)
{
	struct host *host = current->host;
	struct fiber *fiber;

	if (is_refused())
		return failure(EAGAIN);
	fiber = fiber_start(host, function, arg);
	fiber->engine = true;
	*thread = (pthread_t)fiber;
	if (++host->threads > host->most_threads)
		host->most_threads = host->threads;
	current_calls()->system++;
	return 0;
}

int sim_pthread_join(pthread_t thread, void **result)
{
	void *value = fiber_join((struct fiber *)thread);

	if (result)
		*result = value;
	current->host->threads--;
	return 0;
}

int sim_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	return old ? sigemptyset(old) : 0;
}

int sim_pthread_setname_np(pthread_t thread, const char *name)
{
	require(strlen(name) < 16, "the thread name %s is too long", name);
	return 0;
}

int sim_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attr)
{
	*(struct mutex *)mutex = (struct mutex){};
	return 0;
}

int sim_pthread_mutex_destroy(pthread_mutex_t *mutex)
{
	const struct mutex *self = (struct mutex *)mutex;

	require(!self->owner && !self->waiters.first, "a mutex is destroyed while in use");
	return 0;
}

int sim_pthread_mutex_lock(pthread_mutex_t *mutex)
{
	struct mutex *self = (struct mutex *)mutex;

	require(self->owner != current, "a thread locks a mutex that it holds");
	watch_for_spin();
	maybe_preempt();
	while (self->owner) {
		current_calls()->system++;
		fiber_wait(&self->waiters, FOREVER);
	}
	self->owner = current;
	current_calls()->locks++;
	maybe_preempt();
	return 0;
}

static void unlock(struct mutex *self)
{
	require(self->owner == current, "a thread unlocks a mutex that it does not hold");
	self->owner = NULL;
	current_calls()->system += fiber_wake_one(&self->waiters, 0);
}

int sim_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	unlock((struct mutex *)mutex);
	maybe_preempt();
	return 0;
}

int sim_pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attr)
{
	*(struct waiters *)cond = (struct waiters){};
	return 0;
}

int sim_pthread_cond_destroy(pthread_cond_t *cond)
{
	require(!((struct waiters *)cond)->first, "a condition is destroyed while in use");
	return 0;
}

int sim_pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	bool spurious = fabric.preempt_one_in && one_in(16);

	unlock((struct mutex *)mutex);
	current_calls()->system++;
	fiber_wait((struct waiters *)cond, spurious ? USEC : FOREVER);
	return sim_pthread_mutex_lock(mutex);
}

int sim_pthread_cond_signal(pthread_cond_t *cond)
{
	current_calls()->system += fiber_wake_one((struct waiters *)cond, WAKE_NS);
	return 0;
}

int sim_pthread_cond_broadcast(pthread_cond_t *cond)
{
	current_calls()->system += !!((struct waiters *)cond)->first;
	fiber_wake_all((struct waiters *)cond, WAKE_NS);
	return 0;
}

/* Hosts were booted at different times. */
int sim_clock_gettime(clockid_t clock, struct timespec *time)
{
	require(clock == CLOCK_MONOTONIC, "clock %d is not simulated", clock);
	watch_for_spin();
	time->tv_sec = sim.now / SEC + current->host->index % 3 * 100000;
	time->tv_nsec = sim.now % SEC;
	current_calls()->clocks++;
	return 0;
}

int sim_nanosleep(const struct timespec *time, struct timespec *left)
{
	current_calls()->system++;
	fiber_sleep(time->tv_sec * SEC + time->tv_nsec + USEC);
	return 0;
}

ssize_t sim_getrandom(void *buffer, size_t size, unsigned int flags)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)buffer)[i] = random_next();
	current_calls()->system++;
	return size;
}

int sim_gethostname(char *name, size_t size)
{
	snprintf(name, size, "host%u", current->host->index);
	return 0;
}

int sim_getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
	limit->rlim_cur = resource == RLIMIT_MEMLOCK ? current->host->memlock : RLIM_INFINITY;
	limit->rlim_max = limit->rlim_cur;
	return 0;
}

int sim_fcntl(int fd, int command, ...)
{
	require(command == F_DUPFD_CLOEXEC, "fcntl %d is not simulated", command);
	return dmabuf_dup(fd);
}

int sim_close(int fd)
{
	dmabuf_close(fd);
	return 0;
}

static void *allocated(void *block)
{
	if (block) {
		current->host->blocks++;
		current->host->heap += malloc_usable_size(block);
		current_calls()->allocations++;
	}
	return block;
}

static void *released(void *block)
{
	if (block) {
		current->host->blocks--;
		current->host->heap -= malloc_usable_size(block);
	}
	return block;
}

void *sim_malloc(size_t size)
{
	return is_refused() ? NULL : allocated(malloc(size));
}

void *sim_calloc(size_t count, size_t size)
{
	return is_refused() ? NULL : allocated(calloc(count, size));
}

void *sim_reallocarray(void *block, size_t count, size_t size)
{
	return is_refused() ? NULL : allocated(must_grow(released(block), count, size));
}

void *sim_aligned_alloc(size_t alignment, size_t size)
{
	return is_refused() ? NULL : allocated(aligned_alloc(alignment, size));
}

int sim_vasprintf(char **text, const char *format, va_list args)
{
	int length = is_refused() ? -1 : vasprintf(text, format, args);

	if (length >= 0)
		allocated(*text);
	return length;
}

void sim_free(void *block)
{
	free(released(block));
}
