/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPCTL_MONITOR_H
#define MPCTL_MONITOR_H

#include "lib/netlink/client.h"

/* "plane 1 (p1) to h2: isolated, no answer" */
void event_describe(const struct mpnic_event *event, char *buf, size_t size);
/* "plane", "path" or "peer" */
const char *event_kind(const struct mpnic_event *event);

#define EVENTS_LOST	"events were lost; 'mpctl status' shows the present state"

/*
 * Hands fn the kernel's events of a device, or of all for NULL, and a NULL event
 * where some were lost. With a count of 0 it returns only if the output fails.
 */
int monitor_kernel(const struct mpnic_dev *dev, uint64_t count, mpnic_event_fn fn, void *arg);

#endif
