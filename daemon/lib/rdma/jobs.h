/* SPDX-License-Identifier: GPL-2.0 */
/* What jobs with the NCCL plugin are told of a plane, and what they report of it. */
#ifndef MPNIC_LIB_JOBS_H
#define MPNIC_LIB_JOBS_H

#include <json.h>
#include <stdio.h>

#include "lib/rdma/jobs_abi.h"
#include "lib/rdma/rdma.h"

/* mpnicd's sum of the reports, in the run directory. */
#define JOBS_FILE		"jobs.json"
#define JOBS_FILE_VERSION	1
#define JOBS_PROCESSES_MAX	256
#define NET_SYSFS		"/sys/class/net"

/* Any user may have sent these, so they are shown and never believed. */
struct jobs_totals {
	/* Since the daemon started. */
	uint64_t sent, received, replayed;	/* bytes */
	uint64_t faults;
	/* Now. */
	uint64_t processes;
	uint64_t out;				/* connections */
	uint64_t tx_rate, rx_rate;		/* bit/s */
};

void jobs_totals_add_json(struct json_object *o, const struct jobs_totals *totals);
void jobs_totals_from_json(struct json_object *o, struct jobs_totals *totals);

/*
 * The RDMA port that jobs reach an interface's plane through, or NULL. Unlike rdma_link_of(), it
 * knows IPoIB, and looks below VLANs and the like. root is NET_SYSFS.
 */
const struct rdma_link *jobs_link_of(const char *root, const struct rdma_links *links,
				     uint32_t ifindex, const char *ifname);

/* Prints a plane's line of JOBS_PLANES_FILE. */
void jobs_print_plane(FILE *out, const char *ifname, unsigned int plane, const char *port_name,
		      const struct rdma_link *link, const char *hint);

#endif
