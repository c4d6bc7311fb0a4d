/* SPDX-License-Identifier: GPL-2.0 */
/* From the ports that a configuration names to the links that a host has. Pure. */
#ifndef MPNIC_LIB_PORTS_H
#define MPNIC_LIB_PORTS_H

#include "lib/config/config.h"
#include "lib/netlink/links.h"

bool ifname_is_valid(const char *name);

/* Adds one word of Ports=, which braces may expand into several. */
bool ports_append(struct config *config, const char *word, const char *where,
		  struct config_error *error);
/* That b names no port that a does; they may be the same configuration. */
bool ports_check_unique(const struct config *a, const struct config *b, struct config_error *error);

struct layout {
	uint32_t mask;			/* planes that the configuration asks for */
	uint32_t links[MPNIC_MAX_PLANES];	/* ifindex, or 0 while it is missing */
	const struct config_port *ports[MPNIC_MAX_PLANES];
};

/*
 * Numbers the planes. With dev, a port that is attached does not move down to
 * fill a gap, since the gap is a port that may return.
 */
bool ports_layout(const struct config *config, const struct links *links,
		  const struct mpnic_dev *dev, struct layout *layout, struct config_error *error);
/* That two devices' layouts share no link. */
bool ports_check_disjoint(const struct layout *a, const struct layout *b, const struct links *links,
			  struct config_error *error);

/* Of the lowest plane that has one of this length. At boot the other family may come first. */
const struct mpnic_addr *ports_first_address(const struct links *links, const struct mpnic_dev *dev,
					     unsigned int len);
/* The network with the low bits of host: that many, or all that it leaves free if 0. */
struct prefix prefix_derive(const struct prefix *network, const struct mpnic_addr *host,
			    unsigned int bits);

#endif
