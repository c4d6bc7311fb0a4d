/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What mpnicd and the NCCL plugin tell each other, through the run directory. A container's
 * plugin may be older or newer than the host's daemon, so each form has a version.
 */
#ifndef MPNIC_LIB_JOBS_ABI_H
#define MPNIC_LIB_JOBS_ABI_H

#include <stdint.h>

#define JOBS_RUN_DIR		"/run/mpnic"
#define JOBS_RUN_DIR_VARIABLE	"MPNIC_RUN_DIR"

/*
 * Text, replaced whole. After the heading, a line for each plane that has an RDMA device:
 *
 *	DEVICE PLANE INTERFACE RDMA-DEVICE RDMA-PORT HINT
 *
 * Readers ignore further words, and take a hint that they do not know for none.
 */
#define JOBS_PLANES_FILE	"planes"
#define JOBS_PLANES_HEADING	"mpnic-planes 1\n"
#define JOBS_HINT_NONE		"none"
#define JOBS_HINT_FAULTY	"faulty"
#define JOBS_HINT_DRAINED	"drained"
/* mpnicd writes it every 2 s. In an older one only drains count, which mpctl keeps current. */
#define JOBS_PLANES_STALE_S	10

/* SOCK_SEQPACKET. A process stays connected while it has the plugin open. */
#define JOBS_SOCKET		"jobs.sock"
#define JOBS_REPORT_VERSION	1
#define JOBS_PORTS_MAX		64
#define JOBS_NAME_MAX		64
/* The most that a report may add. A job keeps the rest for its next one. */
#define JOBS_BYTES_MAX		(1ULL << 40)
#define JOBS_FAULTS_MAX		(1U << 16)

/* The first four are what was added since the last report, so that nobody counts them twice. */
struct jobs_port_report {
	uint64_t sent, received, replayed;	/* bytes */
	uint32_t faults;
	uint32_t out;			/* connections that lack the plane, after a fault */
	char device[JOBS_NAME_MAX];
	uint8_t number;
	uint8_t left;			/* it is drained, and the job does without it */
	uint8_t reserved[6];
};

/* The message ends after the last port. */
struct jobs_report {
	uint32_t version;
	uint32_t span_ms;		/* since the last report */
	struct jobs_port_report ports[JOBS_PORTS_MAX];
};

#endif
