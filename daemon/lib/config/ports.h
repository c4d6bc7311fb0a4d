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
/* That no two words of Ports= name one port, on any host. */
bool ports_check_unique(const struct config *config, struct config_error *error);
/* The same for two words, which may be of different devices. */
bool ports_check_pair(const struct config_port *first, const struct config_port *second,
		      struct config_error *error);
/* Always returns false. */
bool ports_claimed_twice(const char *name, const struct config_port *first,
			 const struct config_port *second, struct config_error *error);

struct layout {
	uint32_t mask;			/* planes that the configuration asks for */
	uint32_t unused;		/* those that it leaves out with "-" */
	uint32_t links[MPNIC_MAX_PLANES];	/* ifindex, or 0 while it is missing */
	const struct config_port *ports[MPNIC_MAX_PLANES];
};

/*
 * Numbers the planes. With dev, a port that is attached does not move down to
 * fill a gap, since the gap is a port that may return.
 */
bool ports_layout(const struct config *config, const struct links *links,
		  const struct mpnic_dev *dev, struct layout *layout, struct config_error *error);
/* That the layout is not certain to fall short of what the file means, whatever ports appear. */
bool ports_check_layout(const struct config *config, const struct links *links,
			const struct layout *layout, struct config_error *error);

/* Of the lowest plane that has one of this length. At boot the other family may come first. */
const struct link_address *ports_first_address(const struct links *links,
					       const struct layout *layout, unsigned int len);
/* Of this length, and from lo or the like. NULL unless the port is unnumbered. */
const struct link_address *port_borrowed_address(const struct links *links,
						 const struct mpnic_plane *plane, unsigned int len);
/* The network with the low bits of host: that many, or all that it leaves free if 0. */
struct prefix prefix_derive(const struct prefix *network, const struct mpnic_addr *host,
			    unsigned int bits);

#endif
