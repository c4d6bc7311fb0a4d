/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_TRANSPORT_INLET_H
#define MPNIC_TRANSPORT_INLET_H

#include "lib/stats.h"

#define MPNIC_INLET_FULL	256

struct mpnic_inlet;

/* The queues through which a device's frames enter the stack. */
struct mpnic_inlets {
	struct mpnic_inlet *of;
	unsigned int count;		/* a power of two */
	/* Moves a diverted frame to its interface, or consumes it and returns false. */
	bool (*undivert)(struct sk_buff *skb);
};

int mpnic_inlets_create(struct mpnic_inlets *inlets, struct net_device *dev,
			struct mpnic_stats __percpu *stats, unsigned int count);
void mpnic_inlets_destroy(struct mpnic_inlets *inlets);
void mpnic_inlets_start(struct mpnic_inlets *inlets);
void mpnic_inlets_stop(struct mpnic_inlets *inlets);

/* Any @index will do; the same one always gives the same inlet. */
struct mpnic_inlet *mpnic_inlet_pick(const struct mpnic_inlets *inlets, unsigned int index);
/* From 0; at MPNIC_INLET_FULL or more, nothing that can be refused may be put. */
unsigned int mpnic_inlet_level(const struct mpnic_inlet *inlet);
/* Takes a frame that begins at its Ethernet header. An idle inlet starts on this CPU or,
 * if that @lags, on its own. Needs bottom halves off.
 */
void mpnic_inlet_put(struct mpnic_inlet *inlet, struct sk_buff *skb, bool lags);

#endif
