/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_EVENT_H
#define MPNIC_EVENT_H

#include "peer.h"
#include "plane.h"

/* None sleeps. Those of a peer need its lock, and RCU. */
void mpnic_event_plane(const struct mpnic_plane *plane);
void mpnic_event_peer(const struct mpnic_peer *peer);
void mpnic_event_path(const struct mpnic_peer *peer,
		      const struct mpnic_path *path);
void mpnic_event_repair(const struct mpnic_peer *peer, u8 lane, u32 number,
			u8 segs, u8 from, u8 to);

#endif
