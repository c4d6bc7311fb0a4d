/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_SUMMARY_H
#define MPNIC_DEV_SUMMARY_H

#include "dev/plane.h"

/* One plane, summed over the active peers' paths. */
struct mpnic_summary {
	u32 active;
	u32 failed;
	u32 working;
	u32 dependent;			/* peers that have no other plane */
	u64 rtt_ns;
	u64 loss_ppm;
	enum mpnic_reason reason;	/* of one of the failed */
};

/* Both sleep, and need RTNL or mpnic_mutex. */
struct mpnic_summary *mpnic_summarize(struct mpnic *mp);
int mpnic_plane_check_spare(const struct mpnic_plane *plane);

static inline bool mpnic_summary_is_isolated(const struct mpnic_summary *summary)
{
	return summary->active && summary->failed == summary->active;
}

#endif
