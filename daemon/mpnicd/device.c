// SPDX-License-Identifier: GPL-2.0
/* Follows the kernel's devices, and keeps their drains in step with the saved ones. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "mpnicd/daemon.h"

struct device *device_by_id(struct daemon *dm, uint32_t id)
{
	struct device *d;

	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (d->dev.id == id)
			return d;
	}
	return NULL;
}

struct device *device_by_name(struct daemon *dm, const char *name)
{
	struct device *d;

	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (!strcmp(d->name, name))
			return d;
	}
	return NULL;
}

struct topic plane_topic(const struct device *d, unsigned int plane, const char *kind)
{
	return (struct topic){
		.kind = kind,
		.ifname = d->name,
		.has_plane = true,
		.plane = plane,
		.port = d->dev.plane_mask & BIT(plane) ? d->dev.planes[plane].port_name : "",
	};
}

static void device_free(struct daemon *dm, struct device *d)
{
	TAILQ_REMOVE(&dm->devices, d, entry);
	prober_free(&d->prober);
	roce_free(&d->roce);
	free(d);
}

void devices_free(struct daemon *dm)
{
	for (struct device *d = TAILQ_FIRST(&dm->devices), *next; d; d = next) {
		next = TAILQ_NEXT(d, entry);
		device_free(dm, d);
	}
}

static void sync_drain(struct device *d, unsigned int index)
{
	struct daemon *dm = d->daemon;
	struct drain *saved = drains_find(&dm->drains, d->name, index);
	const struct mpnic_plane *plane = &d->dev.planes[index];
	struct topic topic = plane_topic(d, index, "drain");
	struct drain live = { .plane = index, .time = plane->drain_time };
	struct mpnic_plane_change change;

	if ((!saved && !plane->drain) || !naming_lasts(d))
		return;
	/* A reloaded module gives out the same ids again, but the same ifindex is rare. */
	snprintf(live.instance, sizeof(live.instance), "%s/%u/%u/%u", dm->boot_id, d->dev.id,
		 d->dev.ifindex, plane->port);
	if (plane->drain) {
		str_copy(live.ifname, d->name, sizeof(live.ifname));
		str_copy(live.user, plane->drain_user, sizeof(live.user));
		str_copy(live.note, plane->drain_note, sizeof(live.note));
		if (drains_put(&dm->drains, &live))
			log_event(LOG_NOTICE, &topic, "%s plane %u (%s) was drained by %s: %s",
				  d->name, index, topic.port,
				  *live.user ? live.user : "an unnamed user",
				  *live.note ? live.note : "no reason was given");
	} else if (!strcmp(saved->instance, live.instance)) {
		drains_remove(&dm->drains, saved);
		log_event(LOG_NOTICE, &topic, "%s plane %u (%s) was undrained.", d->name, index,
			  topic.port);
	} else {
		change = drain_as_change(saved);
		dm->devices_stale = true;
		if (mpnic_plane_set(dm->client, d->dev.id, index, &change)) {
			problem(PROBLEM_POLICY, "%s: cannot restore the drain of plane %u: %s",
				d->name, index, mpnic_error(dm->client));
			return;
		}
		log_event(LOG_NOTICE, &topic, "%s plane %u (%s): restored the drain by %s: %s",
			  d->name, index, topic.port, saved->user, saved->note);
		str_copy(saved->instance, live.instance, sizeof(saved->instance));
		dm->drains.dirty = true;
	}
}

static struct device *adopt(struct daemon *dm, const struct mpnic_dev *dev)
{
	struct device *d = calloc(1, sizeof(*d));

	if (!d)
		return NULL;
	d->daemon = dm;
	d->dev = *dev;
	TAILQ_INSERT_TAIL(&dm->devices, d, entry);
	naming_adopt(d);
	dm->reconcile_due = true;
	log_event(LOG_NOTICE, &(struct topic){ .kind = "device", .ifname = d->name },
		  "Watching %s, with %d planes.", d->name, __builtin_popcount(dev->plane_mask));
	return d;
}

static void forget_absent(struct daemon *dm, const struct mpnic_dev *devs, size_t count)
{
	for (struct device *d = TAILQ_FIRST(&dm->devices), *next; d; d = next) {
		bool present = false;

		next = TAILQ_NEXT(d, entry);
		for (size_t i = 0; i < count; i++)
			present |= devs[i].id == d->dev.id;
		if (present)
			continue;
		log_event(LOG_NOTICE, &(struct topic){ .kind = "device", .ifname = d->name },
			  "%s is gone.", d->name);
		drains_orphan(&dm->drains, d->name, ~0U);
		device_free(dm, d);
		/* A file may have been refused only because this device was running. */
		dm->reload_due |= problems_of(PROBLEM_CONFIG) > 0;
		dm->reconcile_due = true;
	}
}

/* The kernel keeps a dead container's name for it, or if that is taken, calls it devN. */
static bool was_abandoned(const struct device *d, const struct mpnic_dev *now)
{
	char fallback[IF_NAMESIZE];

	snprintf(fallback, sizeof(fallback), "dev%u", now->ifindex);
	return d->dev.moved && !now->moved && naming_lasts(d) && strcmp(now->ifname, d->name) &&
	       (!strcmp(now->ifname, d->dev.ifname) || !strcmp(now->ifname, fallback));
}

static void update(struct device *d, const struct mpnic_dev *now)
{
	bool abandoned = !d->setup && was_abandoned(d, now);

	d->daemon->reconcile_due |= d->dev.plane_mask != now->plane_mask ||
				    d->dev.moved != now->moved ||
				    mpnic_dev_lacks_key(&d->dev) != mpnic_dev_lacks_key(now);
	for_each_plane(i, now->plane_mask)
		d->daemon->reconcile_due |= d->dev.planes[i].mtu != now->planes[i].mtu;
	d->dev = *now;
	if (abandoned)
		naming_restore(d);
	naming_follow(d);
}

/* A device whose ports are in another namespace is another daemon's. */
static bool is_ours(struct daemon *dm, const struct mpnic_dev *dev)
{
	return !dev->moved || device_by_id(dm, dev->id) ||
	       !mpnic_dev_set(dm->client, dev->id, &(struct mpnic_dev_change){});
}

void devices_refresh(struct daemon *dm)
{
	struct mpnic_dev *devs = NULL;
	size_t count = 0;
	struct device *d;

	dm->devices_ms = dm->now;
	if (dm->events && mpnic_dev_list(dm->client, &devs, &count))
		return;
	dm->devices_stale = false;
	forget_absent(dm, devs, count);

	for (size_t i = 0; i < count; i++) {
		d = device_by_id(dm, devs[i].id);
		if (!d && is_ours(dm, &devs[i]))
			d = adopt(dm, &devs[i]);
		if (d)
			update(d, &devs[i]);
	}
	/* Only now is it settled whose each name is. */
	TAILQ_FOREACH(d, &dm->devices, entry) {
		for_each_plane(plane, d->dev.plane_mask)
			sync_drain(d, plane);
		drains_orphan(&dm->drains, d->name, ~d->dev.plane_mask);
	}
	free(devs);
	hostname_follow(dm);
}
