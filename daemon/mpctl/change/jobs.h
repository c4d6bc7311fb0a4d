/* SPDX-License-Identifier: GPL-2.0 */
/* What a drain means for RDMA on the plane's port: jobs with the plugin leave, and others stay. */
#ifndef MPCTL_CHANGE_JOBS_H
#define MPCTL_CHANGE_JOBS_H

#include "lib/rdma/rdma.h"
#include "mpctl/show/jobs.h"

/* Tells jobs of the planes and their drains, unless mpnicd runs and so does that. */
void jobs_tell(void);

struct port_users {
	struct rdma_users staying;	/* have RDMA besides the plugin's */
	struct rdma_users leaving;	/* have the plugin, and have not left yet */
	unsigned int with_plugin;
};

/*
 * Sorts those that the kernel shows to be connected by what they report. Anyone can report, so
 * a process that the kernel does not show counts for nothing. Pure.
 */
void jobs_sort_users(const struct rdma_users *connected, const struct jobs_processes *reports,
		     struct port_users *users);

/* Warns of RDMA that stays on a drained plane. Returns whether jobs have it through the plugin. */
bool jobs_warn_staying(const struct mpnic_dev *dev, unsigned int plane);
/* Whether jobs with the plugin have yet to leave; if so, cause is a clause that names them. */
bool jobs_linger(const struct mpnic_dev *dev, unsigned int plane, char *cause, size_t size);
/* Once they have left: warns if RDMA still flows, and another program has the device. */
void jobs_warn_flowing(const struct mpnic_dev *dev, unsigned int plane);

#endif
