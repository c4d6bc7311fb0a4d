/* SPDX-License-Identifier: GPL-2.0 */
/* The host's links, addresses and routes, through libnl-route. Errors are negative errnos. */
#ifndef MPNIC_LIB_LINKS_H
#define MPNIC_LIB_LINKS_H

#include "lib/config/config.h"

struct link {
	uint32_t ifindex;
	char name[IF_NAMESIZE];
	char mac[18];
	char bus[32];
	bool stacked;		/* loopback, or built on other links */
	uint32_t mtu;
	uint32_t carrier_changes;
};

struct link_address {
	uint32_t ifindex;
	struct prefix prefix;
	bool tentative;		/* until IPv6 has found no duplicate */
};

/* A snapshot. */
struct links {
	struct link *all;	/* in natural order of their names */
	size_t count;
	struct link_address *addresses;	/* of global scope, and not temporary */
	size_t n_addresses;
};

struct rtnl;

struct rtnl *rtnl_open(void);
void rtnl_close(struct rtnl *r);
/* Readable when links or addresses have changed. */
int rtnl_fd(const struct rtnl *r);
/* Empties it. -ENOBUFS if it had overflowed; either way, take a new snapshot. */
int rtnl_drain(struct rtnl *r);

/* On failure the old snapshot stays. Bus addresses cost a call a link, so they are optional. */
int links_refresh(struct rtnl *r, struct links *links, bool with_bus);
void links_free(struct links *links);

/* Inline, so that reading a configuration needs no libnl. */
static inline const struct link *links_find(const struct links *links, uint32_t ifindex)
{
	for (size_t i = 0; i < links->count; i++)
		if (links->all[i].ifindex == ifindex)
			return &links->all[i];
	return NULL;
}

int link_set_mtu(struct rtnl *r, uint32_t ifindex, uint32_t mtu);
int link_set_up(struct rtnl *r, uint32_t ifindex);
int link_set_address(struct rtnl *r, uint32_t ifindex, const struct prefix *prefix, bool present);
int link_crc_errors(struct rtnl *r, uint32_t ifindex, uint64_t *errors);
/* How many routes lead through a gateway on the link. */
int link_count_routes(struct rtnl *r, uint32_t ifindex);

#endif
