/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPCTL_CHANGE_ROUTES_H
#define MPCTL_CHANGE_ROUTES_H

#include "lib/netlink/types.h"

/* Warns of routes that use the plane's cable, and that a drain does not move. */
void routes_warn_staying(const struct mpnic_dev *dev, const struct mpnic_plane *plane);

#endif
