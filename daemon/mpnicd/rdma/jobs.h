/* SPDX-License-Identifier: GPL-2.0 */
/* Jobs with the NCCL plugin: the hints that they get, and the reports that they send. */
#ifndef MPNICD_JOBS_H
#define MPNICD_JOBS_H

#include <poll.h>

#include "lib/rdma/jobs.h"

/* So that one user cannot take every place. A host has a process per GPU. */
#define JOBS_PER_USER_MAX	64

struct daemon;
struct device;

/* A plane keeps the name of an RDMA device that has gone, since jobs wait for it to return. */
struct jobs_plane {
	char port_name[IF_NAMESIZE];
	struct rdma_link link;
	struct jobs_totals totals;
};

struct jobs_device {
	uint32_t present;		/* planes that have an RDMA device */
	uint32_t named;			/* or that had one */
	uint32_t reported;		/* planes that a job has reported on */
	struct jobs_plane planes[MPNIC_MAX_PLANES];
};

struct jobs {
	bool listening;
	unsigned int count;
	struct pollfd fds[1 + JOBS_PROCESSES_MAX];	/* the listener, then the processes */
	struct process *processes[JOBS_PROCESSES_MAX];
	uint64_t refused;		/* connections and reports */
	uint64_t saved_ms;
	bool saved_any;			/* the file has a plane in it */
	char *hints;			/* the text that was last published */
	uint64_t hints_ms;
};

/* hints.c: takes each new list of the RDMA devices. */
void hints_follow(struct device *d, const struct rdma_links *links);
/* Call it each round, once the planes are judged. */
void hints_round(struct daemon *dm);

/* jobs.c: call it after that. */
void jobs_round(struct daemon *dm);
void jobs_free(struct jobs *jobs);

#endif
