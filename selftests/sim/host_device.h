/* SPDX-License-Identifier: GPL-2.0 */
/* The module's objects in a host, for code that has to reach into them. */
#ifndef SIM_HOST_DEVICE_H
#define SIM_HOST_DEVICE_H

#include "dev/socket.h"
#include "discovery/traffic.h"
#include "host.h"

struct mpnic_inlet {
	struct host *host;
	unsigned int index;
};

struct host_device {
	struct mpnic mp;
	struct mpnic_socket socket;
	struct sock sock;

	struct host *host;
	struct host_config config;
	struct net_device dev, port_devs[HOST_MAX_PLANES];
	struct mpnic_plane planes[HOST_MAX_PLANES];
	struct mpnic_inlet inlets[HOST_MAX_INLETS];
};

/* Comes before the module's code runs for @host. */
void host_enter(struct host *host);
/* NULL unless they have met. */
struct mpnic_peer *host_peer(const struct host *host, const struct host *other);

#endif
