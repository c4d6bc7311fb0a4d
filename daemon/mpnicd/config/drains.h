/* SPDX-License-Identifier: GPL-2.0 */
/* Drains, as saved in the state directory. The kernel has the live ones. */
#ifndef MPNICD_DRAINS_H
#define MPNICD_DRAINS_H

#include "lib/netlink/client.h"

#define DRAINS_FILE	"drains.json"

struct drain {
	char ifname[IF_NAMESIZE];
	unsigned int plane;
	char user[MPNIC_NAME_LEN + 1];
	char note[MPNIC_NOTE_LEN + 1];
	uint64_t time;
	/*
	 * The plane that last carried it, or empty. If that very plane is found
	 * undrained, an operator did it; any other is new, and needs the drain.
	 */
	char instance[80];
};

struct drains {
	struct drain *all;
	size_t count;
	bool dirty;
	bool failed;	/* the latest save did */
	bool blocked;	/* a file that could not be read is still in place */
};

/* A damaged file is set aside and reported. */
void drains_load(struct drains *d);
/* If anything changed. A failure is reported, and the next call tries again. */
void drains_save(struct drains *d);
void drains_free(struct drains *d);

struct drain *drains_find(const struct drains *d, const char *ifname, unsigned int plane);
/* True if that changed the drain itself. */
bool drains_put(struct drains *d, const struct drain *drain);
void drains_remove(struct drains *d, struct drain *drain);
/* These planes are gone; a later one may get the same device id and ifindex. */
void drains_orphan(struct drains *d, const char *ifname, uint32_t planes);
struct mpnic_plane_change drain_as_change(const struct drain *drain);

#endif
