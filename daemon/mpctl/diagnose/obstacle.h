/* SPDX-License-Identifier: GPL-2.0 */
/* Why a host cannot be reached: the first obstacle on the way from here to there. */
#ifndef MPCTL_OBSTACLE_H
#define MPCTL_OBSTACLE_H

#include "mpctl/doctor/doctor.h"

struct obstacle {
	const char *kind;	/* for programs; NULL if there is none */
	char text[2 * FINDING_FIX_MAX];
};

/* Both read /etc/hosts alone: a broken network must not make them wait for DNS. */
bool hosts_address(struct devices all, const char *name, struct mpnic_addr *addr);
bool hosts_name(const struct mpnic_addr *addr, char *name, size_t size);

/* The device that should lead to the address. */
struct mpnic_dev *device_towards(struct devices all, const struct mpnic_addr *addr);
/* Whether this host's own routes send the address elsewhere than through the device. */
bool obstacle_in_routes(const struct mpnic_dev *dev, const struct mpnic_addr *addr,
			struct obstacle *o);
/* For an address that no known peer has. */
void obstacle_to_address(const struct exam *e, const struct mpnic_addr *addr, struct obstacle *o);
/* For a peer that does not answer. */
void obstacle_to_peer(struct exam *e, const struct mpnic_peer *peer, struct obstacle *o);

#endif
