/* SPDX-License-Identifier: GPL-2.0 */
/* A few questions to the routing stack. libnl would slow every start of mpctl. */
#ifndef MPCTL_RTNL_H
#define MPCTL_RTNL_H

#include "lib/netlink/types.h"

struct route {
	uint32_t oif;	/* 0 if there is none, or the address is this host's */
	bool gateway;
};

/* The route that the host would choose by itself. */
struct route rtnl_route(const struct mpnic_addr *to);
bool rtnl_neighbour(uint32_t ifindex, const struct mpnic_addr *addr, struct mpnic_node *mac);

struct neighbour_table {
	uint32_t entries;
	uint32_t limit;	/* 0 if unknown */
};

/* The table is the whole host's, and its sysctls show in the first namespace only. */
struct neighbour_table rtnl_neighbour_table(int family);

static inline int addr_family(const struct mpnic_addr *addr)
{
	return addr->len == 4 ? AF_INET : AF_INET6;
}

#endif
