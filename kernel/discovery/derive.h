/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_DERIVE_H
#define MPNIC_DISCOVERY_DERIVE_H

#include "discovery/question.h"
#include "path/underlay.h"

/* How many bits of an address name the host. Read and written unlocked. */
struct mpnic_host_bits {
	u8 given;			/* or 0 */
	u8 last[MPNIC_KINDS];		/* for when the device has moved */
};

/* The address that an ARP request or a neighbour solicitation asks for. */
struct mpnic_target {
	struct in6_addr address;
	struct in6_addr asker;
	unsigned int host_bits;
};

/* All need RCU, with bottom halves off. */
bool mpnic_derive_target(const struct mpnic_underlay *underlay, const struct mpnic_host_bits *bits,
			 const struct mpnic_question *question, struct mpnic_target *target);
bool mpnic_derive_address(const struct mpnic_port *port, const struct mpnic_target *target,
			  struct in6_addr *address);
bool mpnic_guess_target(const struct mpnic_underlay *underlay, unsigned int plane,
			const struct mpnic_target *target, struct in6_addr *address);
bool mpnic_guess_listed(const struct mpnic_underlay *underlay, unsigned int plane,
			const struct in6_addr *listed, struct in6_addr *address);

#endif
