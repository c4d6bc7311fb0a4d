/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which RDMA ports a job uses, and the plane of each. */
#ifndef MPNIC_NCCL_PLANES_H
#define MPNIC_NCCL_PLANES_H

#include "nccl/hints.h"
#include "nccl/module.h"

struct host {
	const char *sysfs;
	/* The RDMA devices that libibverbs offers, and then NULL. sysfs may show more. */
	const char *const *devices;
	struct module_ports module;
	struct hints_planes published;
	const char *only;	/* the mpnic device to find planes on, or NULL for all */
};

/* A set holds ports of one fabric, one per plane: an mpnic device, or a list that a user gave. */
struct planes {
	unsigned int count;
	struct stripe_port ports[STRIPE_PORTS_MAX];
	uint8_t set[STRIPE_PORTS_MAX];	/* never falls */
};

/* From the text of MPNIC_RDMA_DEVICES. */
int planes_parse(const struct host *host, const char *text, struct planes *planes);
/* Whether that text is instead the name of an mpnic device. */
bool planes_have_device(const struct host *host, const char *text);
/* From the module or, where a network namespace hides its devices, from mpnicd's file. */
int planes_find(const struct host *host, struct planes *planes);

#endif
