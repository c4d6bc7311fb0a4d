/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPCTL_MONITOR_H
#define MPCTL_MONITOR_H

#include "lib/client.h"

/* "plane 1 (p1) to h2: isolated, no answer" */
void event_describe(const struct mpnic_event *event, char *buf, size_t size);
/* Prints the kernel's events of a device, or all for NULL; count 0 never returns. */
int monitor_kernel(const struct mpnic_dev *dev, uint64_t count);

#endif
