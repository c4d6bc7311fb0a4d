/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPCTL_DOCTOR_H
#define MPCTL_DOCTOR_H

#include "mpctl/cli/findings.h"
#include "mpctl/diagnose/diagnose.h"

/* What the probes showed of one plane. */
struct plane_exam {
	bool suffers;			/* some peer, or every one, does not answer here */
	bool ipv4, ipv6;		/* the kinds of outer packets that it uses, or may */
	struct mpnic_addr peer_ipv4;	/* of some peer; preferably one that suffers */
	unsigned int on_link[2];	/* IPv4 and IPv6 paths that need a neighbour entry */
	bool unrouted;
	struct mpnic_addr unrouted_to;
	bool mtu_fails;
	struct mpnic_node mtu_peer;
};

struct exam {
	const struct mpnic_dev *dev;
	struct mpnic_dev before;	/* the counters from before the probes */
	const struct probe *probe;
	struct diagnosis diagnosis;
	bool answered;			/* by some peer */
	struct plane_exam planes[MPNIC_MAX_PLANES];
	struct findings *findings;
};

/* The host's network stack: rp_filter, firewall, conntrack, neighbours, offloads. */
void stack_examine(const struct exam *e);

#endif
