/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_LISTED_H
#define MPNIC_LISTED_H

#include "peer.h"

/* An address that an operator gave. Found under RCU, changed under RTNL. */
struct mpnic_listed {
	const struct mpnic *mp;
	struct in6_addr address;
	u64 node;			/* who answered there, or 0; unlocked */
	u32 index;
	struct hlist_node by_address;
	struct rcu_head rcu;
};

int mpnic_listed_add(struct mpnic *mp, const struct in6_addr *address);
int mpnic_listed_del(struct mpnic *mp, const struct in6_addr *address);
void mpnic_listed_destroy(struct mpnic *mp);

/* These need RCU, with bottom halves off. */
void mpnic_listed_claim(const struct mpnic_peer *peer,
			const struct mpnic_addresses *addresses);
bool mpnic_listed_has(const struct mpnic *mp,
		      const struct mpnic_addresses *addresses);
struct mpnic_peer *mpnic_listed_peer(struct mpnic *mp,
				     const struct mpnic_listed *entry);
void mpnic_listed_knock(struct mpnic *mp, const struct in6_addr *address,
			struct sk_buff_head *out);

#endif
