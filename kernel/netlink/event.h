/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_NETLINK_EVENT_H
#define MPNIC_NETLINK_EVENT_H

#include "dev/plane.h"

extern const struct mpnic_observer mpnic_events;

void mpnic_event_plane(const struct mpnic_plane *plane);

#endif
