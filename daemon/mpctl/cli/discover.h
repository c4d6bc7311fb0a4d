/* SPDX-License-Identifier: GPL-2.0 */
/* Finding peers from a host that has been idle. */
#ifndef MPCTL_DISCOVER_H
#define MPCTL_DISCOVER_H

#include "mpctl/cli/lookup.h"

/* Asks some dozens of hosts, or all, to introduce themselves. False if rate-limited. */
bool discover(const struct mpnic_dev *dev, bool everyone);
/* The same, waiting out the rate limit. */
void discover_surely(const struct mpnic_dev *dev, bool everyone);
/* No broadcast crosses routed planes, so this resolves the addresses next to our own. */
void discover_nearby(const struct mpnic_dev *dev);
/* Whether the device has an address here, link-local ones aside. */
bool device_has_address(const struct mpnic_dev *dev);

/*
 * Like peer_match() on several devices, but asks the fabric before it gives up,
 * and also takes the address of the peer's own device. Returns that of ours.
 */
struct mpnic_dev *discover_peer(struct devices all, const char *name, struct mpnic_peer *peer,
				struct nearest *near);

#endif
