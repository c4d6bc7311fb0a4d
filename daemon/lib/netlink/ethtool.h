/* SPDX-License-Identifier: GPL-2.0 */
/* A port's standard error and pause counters, through ethtool's netlink family. */
#ifndef MPNIC_LIB_ETHTOOL_H
#define MPNIC_LIB_ETHTOOL_H

#include "lib/netlink/client.h"

enum port_counter {
	PORT_CRC_ERRORS,
	PORT_FEC_CORRECTED,
	PORT_FEC_UNCORRECTABLE,
	PORT_RX_PAUSE,
	PORT_TX_PAUSE,
	PORT_COUNTERS
};

struct port_counters {
	uint32_t present;	/* a bit for each that the driver has */
	uint64_t values[PORT_COUNTERS];
};

struct nlmsghdr;

/* What the driver lacks or refuses is left out. */
void ethtool_read(struct mpnic_client *c, uint32_t ifindex, struct port_counters *counters);
/* Adds what one reply holds to a struct port_counters. */
int ethtool_parse(const struct nlmsghdr *msg, void *counters);

#endif
