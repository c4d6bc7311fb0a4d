/* SPDX-License-Identifier: GPL-2.0 */
/* The hosts of a job, from their "status -j", and the planes that all of them can use. */
#ifndef MPCTL_JOB_H
#define MPCTL_JOB_H

#include "lib/rdma/rdma.h"
#include "lib/util/json.h"

struct job_port {
	char name[IF_NAMESIZE];
	char device[RDMA_NAME_MAX];
	uint32_t number;
	int gid_index;
	int traffic_class;	/* 0 if it is not set */
	const char *fault;	/* why RDMA jobs should avoid it, or NULL */
};

struct job_host {
	char name[256];
	bool is_us;
	char ifname[IF_NAMESIZE];
	uint32_t plane_mask;
	uint32_t carrying;	/* planes on which the device works */
	uint32_t with_rdma;
	uint32_t healthy;	/* for RDMA */
	struct job_port ports[MPNIC_MAX_PLANES];
};

struct job {
	const char *device;	/* NULL if each host must have just one */
	const char *us;		/* the host whose names are wanted */
	struct job_host *hosts;
	size_t count;
};

/* All of these die rather than leave a host out. */
void job_add(struct job *job, const char *label, struct json_object *status);
void job_read(struct job *job, const char *path);
/* The planes that are healthy for RDMA everywhere. Warns of each that is left out. */
uint32_t job_rdma_planes(const struct job *job);
void job_must_carry(const struct job *job);
/* Our host; if it is not in the job, any, provided that all have the same names. */
const struct job_host *job_host(const struct job *job, uint32_t planes);

#endif
