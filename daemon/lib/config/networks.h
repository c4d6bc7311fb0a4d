/* SPDX-License-Identifier: GPL-2.0 */
/* The networks of Accelerate=, and the routers in them that must be left out. */
#ifndef MPNIC_LIB_NETWORKS_H
#define MPNIC_LIB_NETWORKS_H

#include "lib/netlink/client.h"
#include "lib/netlink/rtnl.h"

#define NETWORK_FAULT_MAX	256

/* Adds what a user typed to a list of MPNIC_MAX_NETWORKS. A fault follows the setting's name. */
bool networks_add(struct prefix *list, unsigned int *count, const char *text,
		  char fault[NETWORK_FAULT_MAX]);
/* The one that has the address, or NULL. */
const struct prefix *networks_find(const struct prefix *list, unsigned int count,
				   const struct mpnic_addr *addr);
/* Appends them to buf, with blanks between. */
void networks_format(const struct prefix *list, unsigned int count, char *buf, size_t size);

/*
 * Fills in the networks, and their gateways of routes through the device's ports. Returns a
 * negative errno; -E2BIG for more than MPNIC_MAX_ROUTERS.
 */
int networks_plan(struct rtnl *r, const struct mpnic_dev *dev, const struct prefix *list,
		  unsigned int count, struct mpnic_acceleration *plan);
const char *networks_plan_error(int err);

#endif
