/* SPDX-License-Identifier: GPL-2.0 */
/* An engine on each simulated host, and its log. */
#ifndef STRIPE_NODE_H
#define STRIPE_NODE_H

#include "model/fabric.h"
#include "stripe/stripe.h"

#define LINES_KEPT	32

struct node {
	struct host *host;
	struct stripe_config config;
	struct stripe *engine;
	/* By plane, and not by port. */
	unsigned int planes, near;
	unsigned int warnings;
	char lines[LINES_KEPT][1024];
};

extern struct node *nodes;

/* A fabric of 100 Gbit/s with no faults, which the caller may change before nodes_build(). */
void fabric_plain(unsigned int hosts, unsigned int planes);
/* The benchmark's: 8 planes of 400 Gbit/s, a round trip of 10 us, and 1 ms per command. */
void fabric_of_gpu_hosts(unsigned int hosts);
/* The caller may change the NICs and nodes before they are opened. */
void nodes_build(void);
int node_open(struct node *node);
void nodes_open(void);
void nodes_close(void);

struct stripe_group node_group(const struct node *node);
void node_hint(struct node *node, unsigned int plane, enum stripe_hint hint);
struct stripe_port_stats node_stats(const struct node *node, unsigned int plane);
/* The last warning that has this text, or NULL. */
const char *node_warning(const struct node *node, const char *text);

static inline unsigned int all_planes(void)
{
	return (1U << fabric.planes) - 1;
}

/* The first plane of the mask from this one on, or fabric.planes. */
static inline unsigned int next_plane(unsigned int mask, unsigned int from)
{
	return __builtin_ctz((mask | 1U << fabric.planes) >> from << from);
}

#define for_each_plane(plane, mask) \
	for (unsigned int plane = next_plane(mask, 0); (plane) < fabric.planes; \
	     (plane) = next_plane(mask, (plane) + 1))

#endif
