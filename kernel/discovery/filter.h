/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_FILTER_H
#define MPNIC_DISCOVERY_FILTER_H

#include "discovery/peer.h"

/* Both need the paths' lock. */
bool mpnic_filter_add(struct mpnic_peer *peer, const struct mpnic_header *header,
		      struct sk_buff *skb, ktime_t now);
void mpnic_filter_timer(struct mpnic_peer *peer, ktime_t now);

static inline struct mpnic_inlet *mpnic_flood_inlet(const struct mpnic_peer *peer)
{
	return mpnic_inlet_pick(&peer->channels.transport->inlets, peer->channels.index);
}

#endif
