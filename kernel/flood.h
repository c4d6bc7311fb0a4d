/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_FLOOD_H
#define MPNIC_FLOOD_H

#include "output.h"

void mpnic_flood_init(struct mpnic *mp);
void mpnic_flood_stop(struct mpnic *mp);
void mpnic_flood(struct mpnic *mp, struct sk_buff *skb);
const struct in6_addr *mpnic_flood_group(const struct mpnic *mp,
					 unsigned int plane);
void mpnic_flood_receive(struct mpnic *mp, const struct mpnic_origin *from,
			 const struct mpnic_header *header, struct sk_buff *skb,
			 ktime_t now);

#endif
