/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_CENSUS_H
#define MPNIC_CENSUS_H

#include "plane.h"

/* One plane, summed over the active peers' paths. */
struct mpnic_tally {
	u32 active;
	u32 failed;
	u32 working;
	u32 dependent;			/* peers that have no other plane */
	u64 rtt_ns;
	u64 loss_ppm;
	enum mpnic_reason reason;	/* of one of the failed */
};

/* Both need RTNL. */
struct mpnic_tally *mpnic_census(struct mpnic *mp);
int mpnic_census_check_spare(const struct mpnic_plane *plane);

static inline bool mpnic_tally_is_isolated(const struct mpnic_tally *tally)
{
	return tally->active && tally->failed == tally->active;
}

#endif
