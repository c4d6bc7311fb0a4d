/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPCTL_STATUS_H
#define MPCTL_STATUS_H

#include <stddef.h>

#include "lib/health/health.h"
#include "mpctl/cli/lookup.h"

int status_show(struct devices all);
/* What "status -j" prints. The caller frees it. */
struct json_object *status_document(struct devices all, bool probe);

/* How a command that changed the device ends: silent, or with its status as JSON. */
int status_changed(struct mpnic_dev *dev);

/* "3 of 4 planes up, 1200 of 1600 Gbit/s" */
void status_summary(const struct mpnic_status *s, char *buf, size_t size);
/* Adds "health", "cause", "since" and "reach" to a device's object. */
void status_add_health(struct json_object *obj, const struct mpnic_status *s,
		       const struct assessment *a);
/* Why a plane is not simply up; may be empty. The verdict may be NULL. */
void status_reason(const struct mpnic_plane *plane, const struct mpnic_verdict *v, char *buf,
		   size_t size);

#endif
