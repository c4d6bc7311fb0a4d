/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_LIB_STATS_H
#define MPNIC_LIB_STATS_H

#include "lib/base.h"

/* Counters are indexed by their netlink attribute. */
#define MPNIC_STAT(name)	MPNIC_A_DEV_STATS_##name
#define MPNIC_PLANE_STAT(name)	MPNIC_A_PLANE_STATS_##name
/* The first attribute is the pad. */
#define MPNIC_FIRST_STAT	2

struct mpnic_stats {
	u64 dev[MPNIC_A_DEV_STATS_MAX + 1];
	u64 plane[MPNIC_MAX_PLANES][MPNIC_A_PLANE_STATS_MAX + 1];
};

static inline void mpnic_add(struct mpnic_stats __percpu *stats, int stat, u64 n)
{
	this_cpu_add(stats->dev[stat], n);
}

static inline void mpnic_count(struct mpnic_stats __percpu *stats, int stat)
{
	mpnic_add(stats, stat, 1);
}

static inline void mpnic_plane_add(struct mpnic_stats __percpu *stats, unsigned int plane,
				   int stat, u64 n)
{
	this_cpu_add(stats->plane[plane][stat], n);
}

static inline void mpnic_plane_count(struct mpnic_stats __percpu *stats, unsigned int plane,
				     int stat)
{
	mpnic_plane_add(stats, plane, stat, 1);
}

enum skb_drop_reason mpnic_drop_reason(int stat);

/* Inline, so that dropwatch shows the caller. */
static __always_inline void mpnic_drop(struct mpnic_stats __percpu *stats, struct sk_buff *skb,
				       int stat)
{
	mpnic_count(stats, stat);
	kfree_skb_reason(skb, mpnic_drop_reason(stat));
}

u64 mpnic_stat(struct mpnic_stats __percpu *stats, int stat);
u64 mpnic_plane_stat(struct mpnic_stats __percpu *stats, unsigned int plane, int stat);

#endif
