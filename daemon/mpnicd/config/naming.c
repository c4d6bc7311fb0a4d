// SPDX-License-Identifier: GPL-2.0
/*
 * Drains, metrics and files go by a device's name, so no two devices may share
 * one, though their interfaces in different containers may. A device has the
 * name in its file, else its latest in this namespace, else its container's.
 * Where those clash, the weaker claim gets "id:N", which no interface can have.
 */
#include <string.h>

#include "mpnicd/daemon.h"

bool naming_lasts(const struct device *d)
{
	return !strchr(d->name, ':');
}

static int claim_of(const struct device *d)
{
	return d->setup ? 2 : !d->dev.moved;
}

static void rename_to(struct device *d, const char *name)
{
	struct drains *drains = &d->daemon->drains;

	/* The next holder of the name must not inherit them. The kernel still has them. */
	for_each_plane(i, d->dev.plane_mask) {
		struct drain *saved = drains_find(drains, d->name, i);

		if (saved && d->dev.planes[i].drain)
			drains_remove(drains, saved);
	}
	str_copy(d->name, name, sizeof(d->name));
	d->daemon->publish_due = true;
}

static void claim(struct device *d, const char *name)
{
	struct device *holder = device_by_name(d->daemon, name);
	struct device *loser = holder && claim_of(holder) >= claim_of(d) ? d : holder;
	char by_id[IF_NAMESIZE];

	if (holder == d)
		return;
	if (loser) {
		snprintf(by_id, sizeof(by_id), "id:%u", loser->dev.id);
		if (strcmp(loser->name, by_id))
			rename_to(loser, by_id);
	}
	if (loser != d)
		rename_to(d, name);
}

void naming_adopt(struct device *d)
{
	struct mpnic_identity known;

	/* Later, a device with a known id is a new one of a reloaded module. */
	if (d->daemon->published_ms || !mpnic_published_identity(&d->dev, &known)) {
		claim(d, d->dev.ifname);
		return;
	}
	d->setup = setup_recall(d->daemon, &known);
	claim(d, d->setup || d->dev.moved ? known.name : d->dev.ifname);
}

bool naming_restore(struct device *d)
{
	int err = link_rename(d->daemon->rtnl, d->dev.ifindex, d->name);

	if (err) {
		problem(PROBLEM_DEVICES, "cannot rename %s back to %s: %s", d->dev.ifname, d->name,
			strerror(-err));
		return false;
	}
	log_event(LOG_NOTICE, &(struct topic){ .kind = "device", .ifname = d->name },
		  "%s was called %s, and has its name back.", d->name, d->dev.ifname);
	str_copy(d->dev.ifname, d->name, sizeof(d->dev.ifname));
	return true;
}

void naming_follow(struct device *d)
{
	if (!d->setup && !d->dev.moved)
		claim(d, d->dev.ifname);
}
