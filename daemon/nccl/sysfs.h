/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What sysfs shows of RDMA devices and GPUs. root is "/sys", except in tests. */
#ifndef MPNIC_NCCL_SYSFS_H
#define MPNIC_NCCL_SYSFS_H

#include <limits.h>

#include "stripe/stripe.h"

#define SYSFS_GPUS_MAX	64
#define SYSFS_PATH_MAX	512

bool sysfs_is_soft(const char *root, const char *device);
/* False for iWARP and EFA, which cannot write with immediate data over a reliable connection. */
bool sysfs_is_channel_adapter(const char *root, const char *device);
bool sysfs_has_port(const char *root, const char *device, unsigned int number);
uint32_t sysfs_mbps(const char *root, const struct stripe_port *port);
/* Fills in the device and port that carry an interface's RDMA, if there are any. */
bool sysfs_port_of(const char *root, const char *ifname, struct stripe_port *port);
/* Whether plain verbs can register GPU memory. */
bool sysfs_has_peer_memory(const char *root);

struct pci_place {
	char path[SYSFS_PATH_MAX];	/* empty for what is not on PCI */
	int node;			/* NUMA, or negative */
};

void sysfs_place(const char *root, const char *device, struct pci_place *place);
/* Returns their number. */
unsigned int sysfs_gpus(const char *root, struct pci_place gpus[SYSFS_GPUS_MAX]);

#endif
