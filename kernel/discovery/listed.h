/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_LISTED_H
#define MPNIC_DISCOVERY_LISTED_H

#include <linux/hashtable.h>
#include <linux/xarray.h>

#include "lib/base.h"

#define MPNIC_MAX_LISTED	4096

/* An address that an operator gave. */
struct mpnic_listed {
	struct in6_addr address;
	u64 node;			/* who answered there, or 0; unlocked */
	u32 index;
	struct hlist_node by_address;
	struct rcu_head rcu;
};

/* Read under RCU, changed under RTNL. */
struct mpnic_list {
	struct xarray entries;
	DECLARE_HASHTABLE(by_address, 8);
};

void mpnic_listed_init(struct mpnic_list *list);
int mpnic_listed_add(struct mpnic_list *list, const struct in6_addr *address);
int mpnic_listed_del(struct mpnic_list *list, const struct in6_addr *address);
void mpnic_listed_destroy(struct mpnic_list *list);
void mpnic_listed_claim(struct mpnic_list *list, const u8 *node,
			const struct mpnic_addresses *addresses);
bool mpnic_listed_has(const struct mpnic_list *list, const struct mpnic_addresses *addresses);

#endif
