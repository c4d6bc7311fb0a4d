// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <fcntl.h>
#include <search.h>
#include <unistd.h>

#include "stripe/memory.h"

/* Listing devices is slow, and every connection asks. */
#define REOPEN_GAP	(100 * MSEC)

void memory_init(struct memory *memory, struct rail *rails, unsigned int rail_count)
{
	memory->rails = rails;
	memory->rail_count = rail_count;
	pthread_mutex_init(&memory->lock, NULL);
}

static int register_on(struct stripe_region *region, const struct rail *rail)
{
	unsigned int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	struct registration *on = &region->on[rail->index];
	const struct stripe_memory *what = &region->what;
	uintptr_t start = (uintptr_t)what->data;
	size_t page = sysconf(_SC_PAGESIZE);

	/* Flushes read. Completions are written in strict order, so they stay behind the data. */
	if (!region->ring)
		access |= IBV_ACCESS_REMOTE_READ;
	if (!region->ring && !(region->strict & BIT(rail->index)))
		access |= IBV_ACCESS_RELAXED_ORDERING;
	if (what->dmabuf < 0)
		on->mr = ibv_reg_mr_iova2(rail->pd, what->data, what->size, start, access);
	else
		on->mr = ibv_reg_dmabuf_mr(rail->pd, what->dmabuf_offset, start % page + what->size,
					   start - start % page, what->dmabuf, access);
	if (!on->mr)
		return -(errno ?: EIO);
	poke(&on->lkey, on->mr->lkey);
	poke(&on->rkey, on->mr->rkey);
	return 0;
}

static void deregister_on(struct stripe_region *region, unsigned int rail)
{
	if (region->on[rail].mr)
		ibv_dereg_mr(region->on[rail].mr);
	region->on[rail].mr = NULL;
}

/* A lost rail is only noted, and gets the region when it is opened again. */
static int extend(struct stripe_region *region, uint64_t rails, char *line)
{
	for_each_bit(i, rails & ~region->rails) {
		struct rail *rail = &region->memory->rails[i];
		int err = rail->lost ? 0 : register_on(region, rail);
		struct ibv_port_attr port;

		if (err && !rail_query(rail, &port)) {
			append(line, "cannot register %zu bytes of %s memory on %s",
			       region->what.size, region->what.gpu ? "GPU" : "host",
			       rail->port->device);
			append_error(line, err);
			if (region->what.gpu && err == -EFAULT)
				append(line, "; load nvidia-peermem, or use the GPU's open driver");
			return err;
		}
		if (!region->rails)
			LIST_INSERT_HEAD(&region->memory->regions, region, node);
		region->rails |= BIT(i);
	}
	return 0;
}

int memory_extend(struct stripe_region *region, uint64_t rails, char *line)
{
	int err;

	pthread_mutex_lock(&region->memory->lock);
	err = extend(region, rails, line);
	pthread_mutex_unlock(&region->memory->lock);
	return err;
}

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
	const struct stripe_memory *a = left, *b = right;

	if ((uintptr_t)a->data + a->size <= (uintptr_t)b->data)
		return -1;
	return (uintptr_t)b->data + b->size <= (uintptr_t)a->data;
}

static struct stripe_region *create(struct memory *memory, const struct stripe_memory *what)
{
	struct stripe_region *region;

	region = calloc(1, sizeof(*region) + memory->rail_count * sizeof(region->on[0]));
	if (!region)
		return NULL;
	region->memory = memory;
	region->what = *what;
	region->refs = 1;
	region->pins = 1;
	/* Kept, to register it again after a reset of the device. */
	if (what->dmabuf >= 0) {
		region->what.dmabuf = fcntl(what->dmabuf, F_DUPFD_CLOEXEC, 0);
		if (region->what.dmabuf < 0) {
			free(region);
			return NULL;
		}
	}
	return region;
}

static void destroy(struct stripe_region *region)
{
	uint64_t rails = atomic_exchange(&region->rails, 0);

	for_each_bit(i, rails)
		deregister_on(region, i);
	if (region->cached)
		tdelete(&region->what, &region->memory->cache, compare);
	if (region->what.dmabuf >= 0)
		close(region->what.dmabuf);
	if (region->ring)
		free(region->what.data);
	if (rails)
		LIST_REMOVE(region, node);
	region_unpin(&region);
}

/* The cache holds only memory that is in use, so the same address is the same memory. */
static struct stripe_region *find_or_create(struct memory *memory, const struct stripe_memory *what)
{
	struct stripe_memory **found = tfind(what, &memory->cache, compare);
	struct stripe_region *region;

	if (found) {
		region = container_of(*found, struct stripe_region, what);
		if (region_holds(region, what->data, what->size, 0)) {
			region->refs++;
			return region;
		}
	}
	region = create(memory, what);
	if (region && !found)
		region->cached = tsearch(&region->what, &memory->cache, compare);
	return region;
}

/*
 * A NIC beyond the GPU's PCIe root may have no way to it, and the job can do without that one.
 * If it has, the CPU may split the 128 bytes that LL128 polls, so their order must be kept.
 */
static int extend_to_group(struct stripe_region *region, const struct stripe_group *group,
			   char *line)
{
	uint64_t optional = region->what.gpu && group->near ? group->ports & ~group->near : 0;
	int err = extend(region, group->ports & ~optional, line);

	for_each_bit(i, err ? 0 : optional & ~region->refused & ~region->rails) {
		char ignored[LINE_MAX_SIZE] = "";

		region->strict |= BIT(i);
		if (extend(region, BIT(i), ignored))
			region->refused |= BIT(i);
	}
	return err;
}

int memory_register(struct memory *memory, const struct stripe_memory *what,
		    const struct stripe_group *group, struct stripe_region **result, char *line)
{
	struct stripe_region *region;
	int err;

	if (!what->size || (uintptr_t)what->data + what->size < what->size) {
		append(line, "cannot register %zu bytes at %p", what->size, what->data);
		return -EINVAL;
	}
	pthread_mutex_lock(&memory->lock);
	region = find_or_create(memory, what);
	if (region) {
		err = extend_to_group(region, group, line);
		if (err && !--region->refs)
			destroy(region);
	} else {
		err = -(errno ?: ENOMEM);
		append(line, "cannot keep a registration: %s", strerror(-err));
	}
	pthread_mutex_unlock(&memory->lock);
	*result = err ? NULL : region;
	return err;
}

struct stripe_region *memory_ring(struct memory *memory, size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	struct stripe_memory what = { .size = roundup(size, page), .dmabuf = -1 };
	struct stripe_region *region;

	/* Whole pages, since verbs may hide registered pages from a forked child. */
	what.data = aligned_alloc(page, what.size);
	if (!what.data)
		return NULL;
	memset(what.data, 0, what.size);
	region = create(memory, &what);
	if (region)
		region->ring = true;
	else
		free(what.data);
	return region;
}

void stripe_deregister(struct stripe_region *region)
{
	struct memory *memory;

	if (!region)
		return;
	memory = region->memory;
	pthread_mutex_lock(&memory->lock);
	if (!--region->refs)
		destroy(region);
	pthread_mutex_unlock(&memory->lock);
}

static int reopen(struct memory *memory, struct rail *rail, struct loopback *loopback)
{
	char line[LINE_MAX_SIZE] = "";
	struct stripe_region *region;
	int err;

	loopback_close(loopback);
	LIST_FOREACH(region, &memory->regions, node)
		deregister_on(region, rail->index);
	rail_close(rail);
	err = rail_open(rail, line);
	LIST_FOREACH(region, &memory->regions, node)
		if (!err && region->rails & BIT(rail->index))
			err = register_on(region, rail);
	return err;
}

void memory_reopen(struct memory *memory, struct rail *rail, struct loopback *loopback)
{
	pthread_mutex_lock(&memory->lock);
	if (rail->lost && !rail->users && now_ns() >= memory->reopen_at[rail->index]) {
		rail->reopened = true;
		if (!reopen(memory, rail, loopback))
			rail->lost = false;
		memory->reopen_at[rail->index] = now_ns() + REOPEN_GAP;
	}
	pthread_mutex_unlock(&memory->lock);
}

void memory_close(struct memory *memory)
{
	struct stripe_region *region, *next;

	for (region = LIST_FIRST(&memory->regions); region; region = next) {
		next = LIST_NEXT(region, node);
		destroy(region);
	}
}
