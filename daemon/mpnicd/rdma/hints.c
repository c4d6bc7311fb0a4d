// SPDX-License-Identifier: GPL-2.0
/* Tells jobs which RDMA port is on which plane, and which planes they had better keep off. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/files.h"
#include "mpnicd/daemon.h"

#define REFRESH_MS	2000

void hints_follow(struct device *d, const struct rdma_links *links)
{
	struct jobs_device *jobs = &d->jobs;

	jobs->present = 0;
	for_each_plane(i, d->dev.plane_mask) {
		const struct mpnic_plane *now = &d->dev.planes[i];
		const struct rdma_link *link = jobs_link_of(NET_SYSFS, links, now->port,
							    now->port_name);
		struct jobs_plane *plane = &jobs->planes[i];

		if (link) {
			jobs->present |= BIT(i);
			plane->link = *link;
			str_copy(plane->port_name, now->port_name, sizeof(plane->port_name));
		} else if (strcmp(plane->port_name, now->port_name)) {
			jobs->named &= ~BIT(i);
		}
	}
	jobs->named |= jobs->present;
}

/* Whether a plane's RDMA device has gone, and another plane's has taken its name. */
static bool lost_its_name(const struct device *d, unsigned int plane)
{
	const struct rdma_link *old = &d->jobs.planes[plane].link;
	const struct device *other;

	if (d->jobs.present & BIT(plane))
		return false;
	TAILQ_FOREACH(other, &d->daemon->devices, entry) {
		for_each_plane(i, other->jobs.present)
			if (other->jobs.planes[i].link.port == old->port &&
			    !strcmp(other->jobs.planes[i].link.name, old->name))
				return true;
	}
	return false;
}

static const char *hint_of(struct device *d, unsigned int plane)
{
	const struct roce_port *port = &d->roce.ports[plane];

	if (d->dev.plane_mask & BIT(plane) && d->dev.planes[plane].drain)
		return JOBS_HINT_DRAINED;
	/* RDMA below a VLAN or IPoIB is not watched, so its port is blank and has no fault. */
	d->status.planes[plane].rdma = (struct rdma_status){
		.present = d->jobs.present & BIT(plane),
		.active = d->jobs.planes[plane].link.state == RDMA_STATE_ACTIVE,
		.gid_index = port->gid.index,
		.probes = port->report,
	};
	return health_rdma_objection(&d->status, plane) ? JOBS_HINT_FAULTY : JOBS_HINT_NONE;
}

static void print_device(struct device *d, FILE *out)
{
	d->jobs.named &= d->plane_mask;
	for_each_plane(i, d->jobs.named) {
		const struct jobs_plane *plane = &d->jobs.planes[i];

		if (lost_its_name(d, i))
			d->jobs.named &= ~BIT(i);
		else
			jobs_print_plane(out, d->name, i, plane->port_name, &plane->link,
					 hint_of(d, i));
	}
}

/* A file without planes has nothing that could go stale. */
static bool is_due(const struct jobs *jobs, const char *text, uint64_t now)
{
	if (!jobs->hints || strcmp(jobs->hints, text))
		return true;
	return strcmp(text, JOBS_PLANES_HEADING) && now - jobs->hints_ms >= REFRESH_MS;
}

static int publish_hints(struct daemon *dm)
{
	struct jobs *jobs = &dm->jobs;
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	struct device *d;
	int err;

	if (!out)
		return -errno;
	fputs(JOBS_PLANES_HEADING, out);
	TAILQ_FOREACH(d, &dm->devices, entry) {
		print_device(d, out);
	}
	err = fclose(out) ? -errno : 0;
	if (err || !is_due(jobs, text, dm->now)) {
		free(text);
		return err;
	}
	err = file_replace(mpnic_run_dir(), JOBS_PLANES_FILE, text, len, false);
	free(jobs->hints);
	jobs->hints = err ? NULL : text;
	jobs->hints_ms = dm->now;
	if (err)
		free(text);
	return err;
}

void hints_round(struct daemon *dm)
{
	int err = publish_hints(dm);

	if (err)
		problem(PROBLEM_JOBS, "cannot tell jobs of drains and faults in %s: %s",
			mpnic_run_dir(), strerror(-err));
}
