/* SPDX-License-Identifier: GPL-2.0 */
/* Whether traffic to an address takes the planes or the old way, and why. */
#ifndef MPCTL_WAY_H
#define MPCTL_WAY_H

#include "mpctl/cli/host.h"
#include "mpctl/cli/lookup.h"

#define WAY_SYSCTL_MAX 64

struct way {
	struct mpnic_dev *dev;		/* NULL if the question does not arise */
	struct mpnic_addr address;
	struct next_hop hop;
	struct mpnic_detour detour;
	bool barred;			/* by the sysctl */
	char sysctl[WAY_SYSCTL_MAX];
};

/* Does a sysctl, which it names, keep all traffic of that IP version on the interface? */
bool way_is_barred(const struct mpnic_addr *addr, const char *ifname, char sysctl[WAY_SYSCTL_MAX]);
/* For an address in an accelerated network. It may take a second to find the owner. */
bool way_inside(struct devices all, const struct mpnic_addr *addr, struct way *way);
/* For any other that is routed past the devices, if one of them accelerates. */
bool way_outside(struct devices all, const struct mpnic_addr *addr, struct way *way);
/* For JSON; NULL if the question does not arise. */
const char *way_name(const struct way *way);
/* peer is the name of the one that claims it. */
void way_describe(const struct way *way, const char *peer, char *buf, size_t size);

#endif
