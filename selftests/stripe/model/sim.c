// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sim.h"

/* So that a time of 0 is long ago, as on a real host. */
#define BOOT_NS		(1000 * SEC)

struct entry {
	uint64_t when, order;
	struct timer *timer;
};

struct sim sim;

static struct entry *heap;
static unsigned int heap_count, heap_room;
static uint64_t next_order;

void sim_reset(uint64_t seed)
{
	heap_count = 0;
	sim.now = BOOT_NS;
	sim.random = seed;
	sim.random = random_next();
}

static bool is_before(const struct entry *a, const struct entry *b)
{
	return a->when != b->when ? a->when < b->when : a->order < b->order;
}

static void put(unsigned int place, const struct entry *entry)
{
	heap[place] = *entry;
	entry->timer->place = place;
}

static void settle(unsigned int place, struct entry entry)
{
	for (; place > 1 && is_before(&entry, &heap[place / 2]); place /= 2)
		put(place, &heap[place / 2]);
	for (unsigned int child; (child = 2 * place) <= heap_count; place = child) {
		child += child < heap_count && is_before(&heap[child + 1], &heap[child]);
		if (!is_before(&heap[child], &entry))
			break;
		put(place, &heap[child]);
	}
	put(place, &entry);
}

void timer_set(struct timer *timer, uint64_t when)
{
	if (heap_count + 2 > heap_room) {
		heap_room = 2 * heap_room + 64;
		heap = must_grow(heap, heap_room, sizeof(*heap));
	}
	settle(timer->place ?: ++heap_count,
	       (struct entry){ when > sim.now ? when : sim.now, next_order++, timer });
}

void timer_reduce(struct timer *timer, uint64_t when)
{
	if (!timer->place || when < heap[timer->place].when)
		timer_set(timer, when);
}

void timer_stop(struct timer *timer)
{
	unsigned int place = timer->place;

	timer->place = 0;
	if (place && place <= --heap_count)
		settle(place, heap[heap_count + 1]);
}

bool sim_step(void)
{
	struct timer *timer;

	if (!heap_count)
		return false;
	timer = heap[1].timer;
	sim.now = heap[1].when;
	timer_stop(timer);
	timer->fire(timer);
	return true;
}

/* SplitMix64. */
uint64_t random_next(void)
{
	uint64_t z = sim.random += 0x9e3779b97f4a7c15;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

uint64_t random_between(uint64_t low, uint64_t high)
{
	return low + random_below(high - low + 1);
}

uint64_t random_scale(uint64_t low, uint64_t high)
{
	uint64_t from = low << random_below(64 - __builtin_clzll(high / low));

	return random_between(from, 2 * from < high ? 2 * from : high);
}

void *must_alloc(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	require(memory, "out of memory");
	return memory;
}

void *must_grow(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count, size);
	require(array, "out of memory");
	return array;
}

void sim_print(const char *format, ...)
{
	va_list args;

	printf("# %12.6f ms  ", (double)(sim.now - BOOT_NS) / MSEC);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

void fail(const char *format, ...)
{
	char why[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	if (sim.failed)
		sim.failed(why);
	sim_print("FAILED: %s", why);
	fflush(stdout);
	_exit(1);
}
