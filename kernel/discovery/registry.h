/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DISCOVERY_REGISTRY_H
#define MPNIC_DISCOVERY_REGISTRY_H

#include <linux/mutex.h>
#include <linux/rhashtable.h>

#include "lib/base.h"

/* An address has several owners while it moves, or if VLANs share it. */
#define MPNIC_MAX_OWNERS	8

/* What hosts have announced to this one. The relay's work alone writes. RCU would let a
 * peer that keeps changing its addresses pile up old records.
 */
struct mpnic_registry {
	struct mutex lock;		/* @by_key */
	struct rhltable by_key;
	struct rhashtable by_node;
	struct list_head by_age;	/* the oldest first */
	u32 size;			/* in keys */
	ktime_t heard_at;		/* the latest announcement; or 0 */
};

struct mpnic_owners {
	unsigned int count;
	u64 nodes[MPNIC_MAX_OWNERS];
};

int mpnic_registry_init(struct mpnic_registry *registry);
void mpnic_registry_destroy(struct mpnic_registry *registry);

/* The writer's. */
int mpnic_registry_update(struct mpnic_registry *registry, u64 node,
			  const struct mpnic_wire_announce *announce, u32 keys, ktime_t now);
void mpnic_registry_expire(struct mpnic_registry *registry, ktime_t now);

bool mpnic_registry_is_used(const struct mpnic_registry *registry, ktime_t now);
/* May sleep. */
void mpnic_registry_find(struct mpnic_registry *registry, u32 key, ktime_t now,
			 struct mpnic_owners *owners);

#endif
