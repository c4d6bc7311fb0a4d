/* SPDX-License-Identifier: GPL-2.0 */
/* The simulated hosts, and the planes between them. Times are in ns, rates in
 * Mbit/s, and chances in millionths.
 */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "histogram.h"
#include "host.h"
#include "port.h"
#include "ring.h"
#include "stack.h"
#include "switch.h"

struct settings {
	s64 seed, hosts, planes, mtu;
	s64 cpus, speed, shared_cpus, channels, drift;
	s64 rate, queues, qdisc, limit, xps, tso, gro, moderation;
	s64 delay, skew, jitter, switch_rate, buffer, ecn;
	s64 routes, route_rate, route_skew;
	s64 verify;
};

struct node {
	struct host host;
	struct stack stack;
	struct port ports[HOST_MAX_PLANES];
	struct egress egress[HOST_MAX_PLANES];	/* of the switches, towards those */
	struct ring *rings;			/* for each port, settings.queues */
};

/* What the planes saw. */
struct tally {
	struct histogram queued;		/* of segments, in ports and switches */
	struct histogram switched;		/* in switches alone */
	u64 wire_bytes;
	u64 port_drops, switch_drops, ring_drops, marks;
};

struct world {
	struct settings settings;
	struct node *nodes;
	struct route routes[HOST_MAX_PLANES][MAX_ROUTES];
	struct page *page;
	struct tally tally;
	/* If set, it sees each packet that leaves a host. */
	void (*tap)(struct node *from, const struct outer *outer, struct sk_buff *skb);
};

extern struct world world;
extern const struct settings default_settings;

#define node_of(h)		container_of(h, struct node, host)
#define for_each_node(at) \
	for (struct node *(at) = world.nodes; (at) < world.nodes + world.settings.hosts; (at)++)

void world_create(const struct settings *settings);
/* Runs until the two know each other. Returns false if they never do. */
bool world_connect(struct node *from, struct node *to);
/* Returns how many bytes the module has leaked. */
long world_destroy(void);
/* Sums a counter over all hosts, by its name in host.c. */
u64 world_counter(const char *name);

#endif
