/* SPDX-License-Identifier: GPL-2.0 */
/* What a ruleset, as "nft -j list ruleset" gives it, does to the outer packets. */
#ifndef MPCTL_FIREWALL_H
#define MPCTL_FIREWALL_H

#include <stdbool.h>

#include "lib/util/json.h"

struct outer_packet {
	const char *port;
	unsigned int udp_port;
	bool ipv6;
	bool outbound;
};

struct firewall_result {
	bool drops;
	bool certain;		/* no rule that we cannot judge might accept it first */
	bool untracked;
	/* Where it is dropped. These last as long as the ruleset. */
	const char *family;
	const char *table;
	const char *chain;
};

struct firewall_result firewall_judge(struct json_object *ruleset, const struct outer_packet *p);

#endif
