/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The job's environment. NCCL has by now added /etc/nccl.conf and ~/.nccl.conf to it. */
#ifndef MPNIC_NCCL_SETTINGS_H
#define MPNIC_NCCL_SETTINGS_H

#include "stripe/stripe.h"

/* Room for STRIPE_PORTS_MAX names, each with its port. */
#define SETTING_MAX	8192

/* Each text is empty if its variable is unset. */
struct settings {
	char devices[SETTING_MAX];	/* MPNIC_RDMA_DEVICES */
	char ifnames[SETTING_MAX];	/* NCCL_SOCKET_IFNAME */
	char root[SETTING_MAX];		/* NCCL_COMM_ID */
	int family;			/* NCCL_SOCKET_FAMILY, or AF_UNSPEC */
};

/* Also gives config its timeout, GID index, traffic class and service level. */
int settings_read(struct settings *settings, struct stripe_config *config);

#endif
