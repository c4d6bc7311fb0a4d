/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPCTL_STATUS_H
#define MPCTL_STATUS_H

#include <stddef.h>

#include "lib/health/verdict.h"
#include "mpctl/cli/lookup.h"

int status_show(struct devices all);
/* What "status -j" prints. The caller frees it. */
struct json_object *status_document(struct devices all);

/* How a command that changed the device ends: silent, or with its status as JSON. */
int status_changed(struct mpnic_dev *dev);

struct capacity {
	unsigned int planes;
	unsigned int planes_up;
	uint64_t total;		/* Mbit/s; 0 if no port tells its speed */
	uint64_t left;
};

/* missing, here and below, is the configured planes that lack their port. */
struct capacity status_capacity(const struct mpnic_dev *dev, uint32_t missing);
/* "3 of 4 planes up, 1200 of 1600 Gbit/s" */
void status_summary(const struct mpnic_dev *dev, uint32_t missing, char *buf, size_t size);
/* Why a plane is not simply up; may be empty. The verdict may be NULL. */
void status_reason(const struct mpnic_plane *plane, const struct mpnic_verdict *v, char *buf,
		   size_t size);

#endif
