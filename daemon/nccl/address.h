/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The address at which peers reach this process to set up connections. */
#ifndef MPNIC_NCCL_ADDRESS_H
#define MPNIC_NCCL_ADDRESS_H

#include <ifaddrs.h>

#include "nccl/module.h"
#include "nccl/settings.h"

/* By NCCL_SOCKET_IFNAME, else on an mpnic device, else as NCCL chooses for itself. */
int address_choose(const struct ifaddrs *all, const struct settings *settings,
		   const struct module_ports *module, union stripe_address *address);

#endif
