/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DERIVE_H
#define MPNIC_DERIVE_H

#include "plane.h"

/* The address that an ARP request or a neighbour solicitation asks for. */
struct mpnic_target {
	struct in6_addr address;
	unsigned int host_bits;
};

/* Both need RCU, with bottom halves off. */
bool mpnic_derive_target(const struct mpnic *mp, const struct sk_buff *frame,
			 struct mpnic_target *target);
bool mpnic_derive_address(const struct mpnic_plane *plane,
			  const struct mpnic_target *target,
			  struct in6_addr *address);

#endif
