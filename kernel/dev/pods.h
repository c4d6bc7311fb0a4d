/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_PODS_H
#define MPNIC_DEV_PODS_H

#include "dev/device.h"

/* Does @net hold neither the device nor its ports? */
static inline bool mpnic_is_pod(const struct mpnic *mp, const struct net *net)
{
	return !net_eq(mp->underlay.net, net) && !net_eq(dev_net(mp->underlay.dev), net);
}

int mpnic_ifindex_in(const struct mpnic *mp, const struct net *net);

/* May a caller in @net read @mp? */
static inline bool mpnic_is_visible(const struct mpnic *mp, const struct net *net)
{
	return mpnic_ifindex_in(mp, net);
}

bool mpnic_prober_add(struct mpnic *mp, const struct net *net);
struct net *mpnic_prober_net(const struct mpnic *mp, const struct mpnic_prober *prober);

#endif
