/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_PORT_H
#define MPNIC_DEV_PORT_H

#include "dev/device.h"

int mpnic_ports_init(void);
void mpnic_ports_exit(void);

/* These need RTNL. */
struct net_device *mpnic_port_find(const struct mpnic *mp,
				   const struct nlattr *attr,
				   struct netlink_ext_ack *extack);
bool mpnic_port_addresses(struct net_device *port,
			  struct mpnic_addresses *addresses);
bool mpnic_port_borrow(struct net_device *port, struct mpnic_addresses *addresses);
u32 mpnic_port_speed(struct net_device *port);

#endif
