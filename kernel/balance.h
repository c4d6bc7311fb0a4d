/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_BALANCE_H
#define MPNIC_BALANCE_H

#include "peer.h"

/* What is known of the cell that needs a path. */
struct mpnic_need {
	s64 waited_ns;
	u32 avoid;		/* for a repair, the plane that lost it */
	bool ignore_windows;
};

/* All need the peer's lock. */
struct mpnic_path *mpnic_balance_pick(struct mpnic_peer *peer,
				      const struct mpnic_need *need, ktime_t now);
void mpnic_balance_survey(struct mpnic_peer *peer, ktime_t now);
void mpnic_balance_charge(struct mpnic_peer *peer, struct mpnic_path *path,
			  u32 bytes);

#endif
