/* SPDX-License-Identifier: GPL-2.0 */
/* Compares a host with the site's cabling plan. Pure. */
#ifndef MPCTL_COMPARE_H
#define MPCTL_COMPARE_H

#include "lib/netlink/links.h"
#include "mpctl/cabling/plan.h"
#include "mpctl/cli/findings.h"

struct json_object;

struct comparison {
	const struct plan *plan;
	const struct links *links;	/* for the ports' altnames; NULL if they are elsewhere */
	struct json_object *lldp;	/* lldpd's table, or NULL */
	struct findings *findings;
};

/* Returns the planes for which the plan names a switch or a switch port. */
uint32_t plan_compare(const struct comparison *c, const struct mpnic_dev *dev);

#endif
