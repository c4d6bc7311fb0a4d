/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A link's ARP, neighbour discovery and mpnic control packets, as tcpdump sees them: on the wire's
 * side of tc and netfilter. No user's data is let through.
 */
#ifndef MPCTL_TAP_H
#define MPCTL_TAP_H

#include "lib/netlink/types.h"

enum tapped_kind {
	TAPPED_OTHER,
	TAPPED_CONTROL,		/* to this address, which has no length if it is a group's */
	TAPPED_QUESTION,	/* who has this address? */
	TAPPED_ANSWER,		/* the sender has */
};

struct tapped {
	enum tapped_kind kind;
	bool outgoing, ipv6;
	struct mpnic_addr address;
	struct mpnic_node sender;
};

/* With the control packets of this device, if any. Negative without CAP_NET_RAW. */
int tap_open(uint32_t ifindex, const struct mpnic_dev *dev);
/* Never waits. False if there is no packet. */
bool tap_next(int fd, struct tapped *packet);
/* Whether packets came faster than they were read. */
bool tap_overflowed(int fd);

#endif
