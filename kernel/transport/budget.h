/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the memory that frames hold, by channel and by device.
 *
 * The device's count is the one that all channels share. While it is low, a
 * channel leaves its peak there until it settles, so steady traffic only reads it.
 */
#ifndef MPNIC_TRANSPORT_BUDGET_H
#define MPNIC_TRANSPORT_BUDGET_H

#include <linux/percpu_counter.h>

#include "lib/base.h"

/* Bytes of truesize, in each direction; a channel's limit is fq_codel's. Over the
 * soft limit only channels that hold little are served, so that a few dead peers
 * cannot starve the rest.
 */
#define MPNIC_CHANNEL_BYTES	SZ_32M
#define MPNIC_LITTLE_BYTES	SZ_256K
#define MPNIC_DEVICE_BYTES	SZ_256M
#define MPNIC_DEVICE_SOFT_BYTES	(MPNIC_DEVICE_BYTES / 4 * 3)

struct mpnic_budget {
	struct percpu_counter *total;
	u32 bytes;
	u32 charged;		/* to @total */
};

static inline void mpnic_budget_settle(struct mpnic_budget *budget)
{
	/* A large batch keeps CPUs off the lock; the limits are as loose. */
	percpu_counter_add_batch(budget->total, (s64)budget->bytes - budget->charged, SZ_512K);
	budget->charged = budget->bytes;
}

static inline void mpnic_budget_add(struct mpnic_budget *budget, s32 bytes)
{
	budget->bytes += bytes;
	if (unlikely(budget->bytes > budget->charged ||
		     percpu_counter_read(budget->total) > MPNIC_DEVICE_BYTES / 4))
		mpnic_budget_settle(budget);
}

/* How much the channel may hold in all. */
static inline u32 mpnic_budget_limit(const struct mpnic_budget *budget)
{
	s64 all = percpu_counter_read(budget->total);

	if (likely(all < MPNIC_DEVICE_SOFT_BYTES))
		return MPNIC_CHANNEL_BYTES;
	return all < MPNIC_DEVICE_BYTES ? MPNIC_LITTLE_BYTES : 0;
}

static inline bool mpnic_budget_has_room(const struct mpnic_budget *budget)
{
	return budget->bytes < mpnic_budget_limit(budget);
}

#endif
