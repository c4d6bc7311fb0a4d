/* SPDX-License-Identifier: GPL-2.0 */
/* Questions about the host's routes and neighbours. Errors are negative errnos. */
#ifndef MPNIC_LIB_ROUTES_H
#define MPNIC_LIB_ROUTES_H

#include "lib/netlink/rtnl.h"
#include "lib/netlink/types.h"

struct next_hop {
	int err;		/* why the kernel found no route */
	uint32_t oif;		/* 0 then, or if the address is this host's */
	uint32_t table;
	struct mpnic_addr gateway;	/* of length 0 if the address is on the link */
	struct mpnic_addr source;	/* that the kernel would choose */
};

/* One next hop of a unicast route. */
struct route {
	struct prefix to;
	struct mpnic_addr gateway;
	uint32_t oif;
	uint32_t table;
	uint8_t protocol;
};

/* Over all tables of IPv4 and IPv6. fn must not use r; its first error is returned. */
int routes_walk(struct rtnl *r, int (*fn)(const struct route *route, void *arg), void *arg);

/* As "ip route get TO from FROM oif OIF". from may be NULL, and oif 0. */
struct next_hop route_lookup(struct rtnl *r, const struct mpnic_addr *to,
			     const struct mpnic_addr *from, uint32_t oif);
/* Whether that route, of IPv4, has the link among its next hops. */
bool route_has_hop(struct rtnl *r, const struct mpnic_addr *to, const struct mpnic_addr *from,
		   uint32_t oif, uint32_t ifindex);
/* How many routes lead through a gateway on the link. The family may be AF_UNSPEC. */
int link_count_routes(struct rtnl *r, int family, uint32_t ifindex);
/*
 * A table with a route through the link, to this address unless it is NULL; or 0. Any other is
 * preferred to the main one.
 */
uint32_t route_table_through(struct rtnl *r, int family, uint32_t ifindex,
			     const struct mpnic_addr *to);
/* Whether some ip rule looks in the table. True also if the kernel cannot tell. */
bool rule_names_table(struct rtnl *r, int family, uint32_t table);

struct neighbour {
	uint16_t state;		/* NUD_REACHABLE and so on; NUD_NONE if there is no entry */
	bool has_mac;
	struct mpnic_node mac;
};

struct neighbour neighbour_lookup(struct rtnl *r, uint32_t ifindex, const struct mpnic_addr *addr);

struct neighbour_table {
	uint32_t entries;
	uint32_t limit;		/* 0 if unknown */
};

/* The table is the whole host's, and its sysctls show in the first namespace only. */
struct neighbour_table neighbour_table_read(struct rtnl *r, int family);

#endif
