/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What mpnicd and the NCCL plugin tell each other, through the run directory. A container's
 * plugin may be older or newer than the host's daemon, so both forms only grow at their ends.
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
 */
#define JOBS_PLANES_FILE	"planes"
#define JOBS_PLANES_HEADING	"mpnic-planes 1\n"
#define JOBS_HINT_NONE		"none"
#define JOBS_HINT_FAULTY	"faulty"
#define JOBS_HINT_DRAINED	"drained"
/* It is written every 2 s; an older one is a dead daemon's. */
#define JOBS_PLANES_STALE_S	10

#endif
