/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_BALANCE_H
#define MPNIC_BALANCE_H

#include "peer.h"

/* All need the peer's lock. */
struct mpnic_path *mpnic_balance_pick(struct mpnic_peer *peer, u32 avoid,
				      bool ignore_windows, ktime_t now);
void mpnic_balance_charge(struct mpnic_peer *peer, struct mpnic_path *path,
			  u32 bytes);

#endif
