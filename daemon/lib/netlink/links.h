/* SPDX-License-Identifier: GPL-2.0 */
/* The host's links and addresses. Errors are negative errnos. */
#ifndef MPNIC_LIB_LINKS_H
#define MPNIC_LIB_LINKS_H

#include "lib/netlink/rtnl.h"
#include "lib/netlink/types.h"

struct link {
	uint32_t ifindex;
	char name[IF_NAMESIZE];
	char mac[18];
	char bus[32];
	bool stacked;		/* loopback, or built on other links */
	uint32_t mtu;
	uint32_t carrier_changes;
	unsigned int flags;	/* IFF_UP and so on */
	uint32_t master;	/* the ifindex of its bridge, bond or VRF, or 0 */
	uint32_t parent;	/* of the link here that a VLAN or macvlan is on, or 0 */
	char kind[32];		/* "bridge", "veth"; empty for hardware */
	char **altnames;
	size_t n_altnames;
};

struct link_address {
	uint32_t ifindex;
	struct prefix prefix;
	bool tentative;		/* until IPv6 has found no duplicate */
	bool dadfailed;		/* it found one */
};

/* A snapshot. */
struct links {
	struct link *all;	/* in natural order of their names */
	size_t count;
	struct link_address *addresses;	/* of global scope, and not temporary */
	size_t n_addresses;
};

/* On failure the old snapshot stays. Bus addresses cost a call per link, so they are optional. */
int links_refresh(struct rtnl *r, struct links *links, bool with_bus);
void links_free(struct links *links);

/* These return NULL if there is none. A name may be an altname. */
const struct link *links_find(const struct links *links, uint32_t ifindex);
const struct link *links_find_name(const struct links *links, const char *name);
bool link_has_name(const struct link *link, const char *name);

/*
 * data holds the attributes that are particular to the kind. On failure,
 * *bad_offset is where in data the kernel found fault, or SIZE_MAX.
 */
int link_create(struct rtnl *r, const char *name, uint32_t mtu, const char *kind, const void *data,
		size_t len, size_t *bad_offset);
int link_delete(struct rtnl *r, uint32_t ifindex);
/* Before Linux 6.2, a link that is up gives -EBUSY. */
int link_rename(struct rtnl *r, uint32_t ifindex, const char *name);
int link_set_mtu(struct rtnl *r, uint32_t ifindex, uint32_t mtu);
int link_set_up(struct rtnl *r, uint32_t ifindex);
int link_set_address(struct rtnl *r, uint32_t ifindex, const struct prefix *prefix, bool present);
int link_crc_errors(struct rtnl *r, uint32_t ifindex, uint64_t *errors);

static inline bool link_is_vrf(const struct link *link)
{
	return !strcmp(link->kind, "vrf");
}

#endif
