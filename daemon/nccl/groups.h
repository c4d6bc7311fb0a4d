/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A group is what NCCL sees as one device. */
#ifndef MPNIC_NCCL_GROUPS_H
#define MPNIC_NCCL_GROUPS_H

#include "lib/rdma/nccl_abi.h"
#include "nccl/planes.h"
#include "nccl/sysfs.h"

/* NCCL keeps no more of it. */
#define GROUP_NAME_MAX	256

struct group {
	struct stripe_group members;
	char name[GROUP_NAME_MAX];
	struct pci_place place;		/* of its first near port */
};

struct groups {
	unsigned int count;
	struct group groups[STRIPE_PORTS_MAX];
};

/*
 * The ports of a set that are equally near to the same GPUs are a group, and the set's other
 * ports stand by for it. With "whole", each set is one group.
 */
void groups_make(const char *sysfs, const struct planes *planes, bool whole, struct groups *groups);

/* info has an entry for each port. The properties point into the group. */
void group_describe(const struct groups *groups, unsigned int index, const struct planes *planes,
		    const struct stripe_port_info *info, bool peer_memory,
		    struct nccl_properties_v12 *properties);

#endif
