/* SPDX-License-Identifier: GPL-2.0 */
/* Which plane each port is really on, from what it hears. All of this is pure. */
#ifndef MPCTL_WIRING_H
#define MPCTL_WIRING_H

#include "mpctl/cli/findings.h"

/* How long after a discovery the peers are read. */
#define WIRING_FRESH_MS	500

struct witness {
	struct mpnic_node node;
	char name[MPNIC_NAME_LEN + 1];
	uint32_t hears[MPNIC_MAX_PLANES];	/* by our plane: its planes that arrived there */
	uint32_t absent;			/* planes that it says it has no link on */
	uint32_t lacks;				/* those of them that it has no port for */
};

struct wiring {
	struct witness *witnesses;
	size_t count;
};

/* Keeps the peer if it was heard since the last discovery. An mpnic_peer_fn. */
int wiring_add(const struct mpnic_peer *peer, void *wiring);
/* Returns whether the fabric is a single segment, where every port hears every plane. */
bool wiring_judge(const struct mpnic_dev *dev, const struct wiring *w, struct findings *all);

/* The planes whose ports are cabled straight to other hosts. Their numbers need not agree. */
uint32_t wiring_direct_planes(const struct mpnic_dev *dev);
/* The host that the port is cabled straight to, if it was heard there; or NULL. */
const struct witness *wiring_neighbour(const struct wiring *w, const struct mpnic_plane *p);

/*
 * Whether all ports that have a link heard each other in the last discovery.
 * That is a design, and packets of another plane are then no sign of a wrong cable.
 */
bool wiring_is_one_segment(const struct mpnic_dev *dev);

#endif
