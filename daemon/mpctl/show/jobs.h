/* SPDX-License-Identifier: GPL-2.0 */
/* What jobs with the NCCL plugin have reported to mpnicd, as other commands show it. */
#ifndef MPCTL_JOBS_H
#define MPCTL_JOBS_H

#include "lib/rdma/jobs.h"

struct jobs_view {
	bool known;			/* a daemon takes reports */
	uint32_t plane_mask;		/* the planes that have any */
	struct jobs_totals planes[MPNIC_MAX_PLANES];
};

/* The processes that have a plane's RDMA port open through the plugin. */
struct jobs_processes {
	bool known;
	unsigned int count;
	struct jobs_process {
		uint32_t pid;		/* 0 outside the daemon's PID namespace */
		bool left;		/* the plane is drained, and it does without it */
	} process[JOBS_PROCESSES_MAX];
};

/* daemon is whether mpnic_published_read() found one that runs. */
void jobs_view(const struct mpnic_dev *dev, bool daemon, struct jobs_view *view);
void jobs_processes(const struct mpnic_dev *dev, unsigned int plane, struct jobs_processes *list);

/* Prints nothing if no job has reported. */
void jobs_text(const struct jobs_view *view);
/* Adds the key "jobs" to a plane's object. */
void jobs_json(struct json_object *obj, const struct jobs_view *view, unsigned int plane);
/* Sentences about a plane; empty if no job has reported on it. */
void jobs_describe(const struct jobs_view *view, unsigned int plane, char *buf, size_t size);

/* Whether NCCL, run as we are, would find the plugin and could load it. */
bool jobs_plugin_installed(void);

#endif
