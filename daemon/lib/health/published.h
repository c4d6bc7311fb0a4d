/* SPDX-License-Identifier: GPL-2.0 */
/* The files that mpnicd publishes for anyone to read. mpnicd(8) gives their form. */
#ifndef MPNIC_LIB_PUBLISHED_H
#define MPNIC_LIB_PUBLISHED_H

#include <json.h>
#include <limits.h>

#include "lib/config/config.h"
#include "lib/health/verdict.h"
#include "lib/rdma/report.h"

#define MPNIC_PUBLISHED_VERSION	1
#define MPNIC_VERDICTS_FILE	"verdicts.json"
/* By the device's name: the settings in force, in the form of mpnic.conf(5). */
#define MPNIC_SETTINGS_FILE	"applied-%s.conf"
/* The running daemon holds it, and only root can open it. */
#define MPNIC_LOCK_FILE		"lock"
#define MPNIC_HISTORY_FILE	"history.jsonl"
#define MPNIC_OLD_HISTORY_FILE	"history.1.jsonl"
/* The verdicts are written every 2 s; older ones than this are a dead daemon's. */
#define MPNIC_STALE_MS		10000

/* /run/mpnic, unless MPNIC_RUN_DIR is set. */
const char *mpnic_run_dir(void);

struct mpnic_published {
	uint32_t plane_mask;		/* includes configured planes that lack their port */
	uint64_t since_ms[MPNIC_MAX_PLANES];	/* wall clock */
	struct mpnic_reach reach;
	uint64_t reach_since_ms;
	struct mpnic_verdict verdicts[MPNIC_MAX_PLANES];
	struct rdma_report rdma[MPNIC_MAX_PLANES];
};

/*
 * The daemon's verdicts on a device. -ENOENT if no daemon has written any,
 * -ESTALE if it has stopped, -ENODEV if it does not know the device, -EPROTO
 * for another version or a damaged file.
 */
int mpnic_published_read(const struct mpnic_dev *dev, struct mpnic_published *out);

struct mpnic_identity {
	char name[IF_NAMESIZE];
	char file[PATH_MAX];		/* its configuration, or empty */
	bool live;			/* the daemon still runs */
};

/* What the latest daemon, running or not, knew a device as. False if it did not know it. */
bool mpnic_published_identity(const struct mpnic_dev *dev, struct mpnic_identity *out);

/* The settings in force for a device that has a file, less the key. May be NULL. */
struct config *mpnic_published_settings(const struct mpnic_identity *identity);

#endif
