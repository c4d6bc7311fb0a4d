/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Registered memory, on as many rails as need it. */
#ifndef MPNIC_STRIPE_MEMORY_H
#define MPNIC_STRIPE_MEMORY_H

#include "stripe/loopback.h"

struct memory {
	struct rail *rails;
	unsigned int rail_count;

	pthread_mutex_t lock;	/* all below, and the regions; held through slow verbs */

	LIST_HEAD(, stripe_region) regions;	/* those that are on a rail */
	void *cache;		/* a tree of those that overlap no other */
	uint64_t reopen_at[STRIPE_PORTS_MAX];
};

struct stripe_region {
	LIST_ENTRY(stripe_region) node;
	struct memory *memory;
	struct stripe_memory what;
	unsigned int refs;
	bool cached, ring;
	uint64_t strict;	/* rails that must not reorder their writes */
	uint64_t refused;	/* standbys that cannot reach this GPU */

	/* The data path uses these without the lock. */
	atomic_uint pins;	/* keep the struct, but not the registrations */

	_Atomic uint64_t rails;	/* 0 once it is deregistered */
	struct registration {
		_Atomic uint32_t lkey, rkey;
		struct ibv_mr *mr;	/* NULL while the rail is lost */
	} on[];
};

void memory_init(struct memory *memory, struct rail *rails, unsigned int rail_count);
void memory_close(struct memory *memory);

/* Each appends the cause of an error to the line. */
int memory_register(struct memory *memory, const struct stripe_memory *what,
		    const struct stripe_group *group, struct stripe_region **region, char *line);
int memory_extend(struct stripe_region *region, uint64_t rails, char *line);
/* Zeroed memory for credits, on no rail yet. Never waits. Deregistering frees it. */
struct stripe_region *memory_ring(struct memory *memory, size_t size);

/* Opens a lost rail again, if its device is back and nothing uses the old one. */
void memory_reopen(struct memory *memory, struct rail *rail, struct loopback *loopback);

/* A caller that aborts deregisters first, while its requests are still served. Both take NULL. */
static inline struct stripe_region *region_pin(struct stripe_region *region)
{
	if (region)
		atomic_fetch_add_explicit(&region->pins, 1, memory_order_relaxed);
	return region;
}

static inline void region_unpin(struct stripe_region **region)
{
	if (*region && atomic_fetch_sub(&(*region)->pins, 1) == 1)
		free(*region);
	*region = NULL;
}

static inline bool region_holds(const struct stripe_region *region, const void *data, size_t size,
				uint64_t rails)
{
	uintptr_t offset;

	if (!region)
		return false;
	offset = (uintptr_t)data - (uintptr_t)region->what.data;
	return offset <= region->what.size && size <= region->what.size - offset &&
	       !(rails & ~peek(&region->rails));
}

#endif
