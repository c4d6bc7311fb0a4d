/* SPDX-License-Identifier: GPL-2.0 */
/* One examination of a device. The health model says what fails, and these files find out why. */
#ifndef MPCTL_DOCTOR_H
#define MPCTL_DOCTOR_H

#include "mpctl/cli/findings.h"
#include "mpctl/diagnose/diagnose.h"

/* What the probes showed of one plane. */
struct plane_exam {
	bool suffers;			/* some peer, or every one, does not answer here */
	struct mpnic_node victim;	/* one such peer, if victim_at has a length */
	struct mpnic_addr victim_at;
	bool victim_hears;		/* our packets reach it */
	bool ipv4, ipv6;		/* the kinds of outer packets that it uses, or may */
	unsigned int on_link[2];	/* IPv4 and IPv6 paths that need a neighbour entry */
	struct mpnic_addr unrouted_to;	/* a peer without a route, if this has a length */
	bool mtu_fails;
	struct mpnic_node mtu_peer;
};

struct exam {
	const struct mpnic_dev *dev;
	const struct probe *probe;
	struct diagnosis diagnosis;
	bool answered;			/* by some peer */
	bool forwarded;			/* some path leads through a third host */
	uint32_t other_mtu;		/* of some peer whose device's differs */
	struct plane_exam planes[MPNIC_MAX_PLANES];
	struct findings *findings;
};

/* exam.c */
void exam_begin(struct exam *e, const struct probe *p, struct findings *findings);
/* Has the planes examined for this silent peer, rather than for any. */
void exam_focus(struct exam *e, const struct mpnic_peer *peer);
/* Looks on this host for what ails these planes. A silent one takes a second of probes. */
void exam_planes(const struct exam *e, uint32_t planes);
/* The first error that was found on the plane, or anywhere on the device for -1; or NULL. */
const struct finding *exam_error(const struct exam *e, int plane);
/* Pings the peer, or starts to connect to it, and does not wait. Returns a negative errno. */
int exam_nudge(const struct mpnic_dev *dev, const struct mpnic_node *node);
/* The port's address of the same kind as this one, or NULL. */
const struct mpnic_addr *port_address_for(const struct mpnic_plane *plane,
					  const struct mpnic_addr *to);

/* device.c: its state and its key. */
void device_examine(const struct exam *e);
void finding_fix_key(struct finding *f, const struct mpnic_dev *dev);

/* discovery.c: listed hosts, and addresses that lead to the ports. */
void discovery_examine(const struct exam *e);

/* duplicates.c: addresses of the device that another host holds too. */
void duplicates_examine(const struct exam *e);

/* networks.c: Accelerate=. */
void networks_examine(const struct exam *e);

/* pcie.c: "dir" is the card's, in sysfs. */
void pcie_examine(const struct mpnic_dev *dev, const struct mpnic_plane *plane, const char *dir,
		  struct findings *all);

/* routing.c: routes, rules and rp_filter. */
void routing_examine(const struct exam *e, const struct mpnic_plane *plane);

/* transit.c: forwarding and routes, where hosts are cabled to each other. */
void transit_examine(const struct exam *e);

/* drops.c: firewalls. */
void drops_examine(const struct exam *e, uint32_t planes);

/* stack.c: what costs speed or limits size: conntrack, the neighbour table, offloads. */
void stack_examine(const struct exam *e);

/* strangers.c: hosts that were heard and cannot be peers. Only the one that is meant, if any. */
struct stranger_query {
	const struct mpnic_addr *address;
	const struct mpnic_peer *peer;
};

void strangers_examine(const struct exam *e, struct stranger_query meant);

/* verdicts.c: all that the health model objects to, and that no finding so far explains. */
void verdicts_examine(const struct exam *e);

#endif
