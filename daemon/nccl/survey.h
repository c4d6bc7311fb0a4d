/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef MPNIC_NCCL_SURVEY_H
#define MPNIC_NCCL_SURVEY_H

#include "nccl/groups.h"

#define SYSFS	"/sys"

/* What the job's environment and this host make of the plugin. */
struct survey {
	struct stripe_config config;
	struct planes planes;
	struct groups groups;
};

/* Returns 0, or a negative errno after logging the cause and the cure. */
int survey_host(struct survey *survey);

#endif
