/* SPDX-License-Identifier: GPL-2.0 */
/* The hosts of a job, from their "status -j", and the planes that all of them can use. */
#ifndef MPCTL_JOB_H
#define MPCTL_JOB_H

#include "lib/health/health.h"
#include "mpctl/fleet/agreement.h"

struct job_port {
	char name[IF_NAMESIZE];
	char device[RDMA_NAME_MAX];
	uint32_t number;
	int traffic_class;	/* 0 if it is not set */
	const char *fault;	/* why RDMA jobs should avoid it, or NULL */
};

struct job_host {
	char name[256];
	bool is_us;
	char ifname[IF_NAMESIZE];
	uint64_t time;
	struct assessment health;
	char trouble[256];	/* follows the device's name, if it is critical */
	struct terms terms;
	uint32_t plane_mask;
	uint32_t with_rdma;
	uint32_t healthy;	/* for RDMA */
	bool has_plugin;	/* for NCCL */
	bool knows_other_rdma, has_other_rdma;
	char other_rdma[OTHER_RDMA_LEN];
	struct job_port ports[MPNIC_MAX_PLANES];
};

struct job {
	const char *device;	/* NULL if each host must have just one */
	const char *us;		/* the host whose names are wanted */
	struct job_host *hosts;
	size_t count;
};

#define for_each_host(h, job) \
	for (const struct job_host *(h) = (job)->hosts; (h) < (job)->hosts + (job)->count; (h)++)

/* All of these die rather than leave a host out. */
void job_add(struct job *job, const char *label, struct json_object *status);
void job_read(struct job *job, char *const *paths, const char *expected);
/* The planes that are healthy for RDMA everywhere. Warns of each that is left out. */
uint32_t job_rdma_planes(const struct job *job);
/* For the plugin: dies unless every two hosts share a healthy plane. Warns of the bad ones. */
void job_must_share_planes(const struct job *job);
/* Dies if a host is critical or cannot talk to the others, and warns of weak evidence. */
void job_must_work(const struct job *job);
/* Our host; if it is not in the job, any, provided that all have the same names. */
const struct job_host *job_host(const struct job *job, uint32_t planes);

#endif
