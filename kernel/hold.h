/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the memory that frames hold, by peer and by device.
 *
 * The device's count is the one that all peers share. While it is low, a peer
 * leaves its peak there until it settles, so steady traffic only reads it.
 */
#ifndef MPNIC_HOLD_H
#define MPNIC_HOLD_H

#include <linux/percpu_counter.h>

#include "base.h"

#define MPNIC_SETTLE_NS		(100 * NSEC_PER_MSEC)

/* Bytes of truesize, for one peer and direction. */
struct mpnic_hold {
	u32 bytes;
	u32 charged;		/* to the device */
};

static inline void mpnic_hold_settle(struct mpnic_hold *hold,
				     struct percpu_counter *total)
{
	/* A large batch keeps CPUs off the lock; the limits are as loose. */
	percpu_counter_add_batch(total, (s64)hold->bytes - hold->charged, SZ_512K);
	hold->charged = hold->bytes;
}

static inline void mpnic_hold_add(struct mpnic_hold *hold,
				  struct percpu_counter *total, s32 bytes)
{
	hold->bytes += bytes;
	if (unlikely(hold->bytes > hold->charged ||
		     percpu_counter_read(total) > MPNIC_DEV_HOLD / 4))
		mpnic_hold_settle(hold, total);
}

static inline bool mpnic_may_hold(const struct mpnic_hold *hold,
				  struct percpu_counter *total)
{
	s64 all = percpu_counter_read(total);

	if (hold->bytes < MPNIC_PEER_HOLD_LITTLE)
		return all < MPNIC_DEV_HOLD;
	return hold->bytes < MPNIC_PEER_HOLD && all < MPNIC_DEV_HOLD_SOFT;
}

#endif
