/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_SCOUT_H
#define MPNIC_SCOUT_H

#include "peer.h"

/* Both need the peer's lock. */
void mpnic_scout(struct mpnic_peer *peer, ktime_t now, struct sk_buff_head *out);
void mpnic_scout_answered(struct mpnic_peer *peer, struct mpnic_path *path,
			  const struct mpnic_wire_probe *probe, ktime_t now);

#endif
