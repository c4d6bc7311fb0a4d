/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Asks mpnic.ko for its devices' ports. That needs no privilege, and no daemon. */
#ifndef MPNIC_NCCL_MODULE_H
#define MPNIC_NCCL_MODULE_H

#include <net/if.h>

#include "stripe/stripe.h"

struct module_port {
	char ifname[IF_NAMESIZE];	/* of the mpnic device */
	uint32_t device_id;
	bool here;			/* the device is in this network namespace */
	/* These two are of the namespace that the device was made in. */
	char name[IF_NAMESIZE];
	uint32_t ifindex;
	uint8_t plane;
};

/* By device, then by plane. */
struct module_ports {
	unsigned int count;
	struct module_port ports[STRIPE_PORTS_MAX];
};

/* Finds none if the module is not loaded. Returns 0 or a negative errno, and logs nothing. */
int module_ports_read(struct module_ports *ports);

#endif
