/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEVICE_H
#define MPNIC_DEVICE_H

#include <linux/hashtable.h>
#include <linux/percpu_counter.h>
#include <linux/ratelimit.h>
#include <linux/rhashtable.h>
#include <linux/siphash.h>
#include <linux/xarray.h>

#include "base.h"

struct mpnic_inlet;
struct mpnic_plane;
struct mpnic_socket;

/* Counters are indexed by their netlink attribute. */
#define MPNIC_STAT(name)	MPNIC_A_DEV_STATS_##name
#define MPNIC_PLANE_STAT(name)	MPNIC_A_PLANE_STATS_##name
/* The first attribute is the pad. */
#define MPNIC_FIRST_STAT	2

struct mpnic_stats {
	u64 dev[MPNIC_A_DEV_STATS_MAX + 1];
	u64 plane[MPNIC_MAX_PLANES][MPNIC_A_PLANE_STATS_MAX + 1];
};

/* What the data path needs to know of the planes, mostly as bitmaps. */
struct mpnic_view {
	u32 generation;		/* moves with each change below */
	u32 mtu;		/* of the device */
	u32 present;
	u32 carrier;
	u32 narrow;		/* the port's MTU is too small */
	u32 drained;
	u32 held;
	u32 spare;		/* weight 0 */
	u16 weight[MPNIC_MAX_PLANES];
	u8 kinds[MPNIC_MAX_PLANES];	/* of the port's addresses */
};

/* RTNL guards whatever no other lock is named for. */
struct mpnic {
	struct net_device *dev;
	struct net *net;		/* of the ports and the socket */
	struct mpnic_socket *socket;
	struct mpnic_stats __percpu *stats;
	struct mpnic_inlet *inlets;
	unsigned int inlet_count;
	bool running;			/* peers exist only meanwhile */
	u32 id;
	u32 fabric_id;
	__be16 udp_port;
	u8 node[MPNIC_NODE_LEN] __aligned(2);
	bool node_fixed;
	bool reading_speed;
	u32 boot;			/* new each time the device goes up */
	siphash_key_t key;
	siphash_key_t cookie_secret;
	u8 host_bits;			/* as set, or 0 */
	u8 last_host_bits[MPNIC_KINDS];	/* for when the device has moved */
	/* Moves when addresses or anything else that a hello tells do. */
	u32 hello_generation;

	struct mpnic_plane __rcu *planes[MPNIC_MAX_PLANES];
	struct mpnic_view view;

	struct rhashtable by_session;
	struct rhashtable by_node;
	struct rhashtable by_mac;

	/* Nothing below is written for each packet. */
	spinlock_t view_lock;		/* writes to view; name and info */
	char name[MPNIC_NAME_LEN + 1];
	u8 info[MPNIC_INFO_LEN];
	u8 info_len;
	struct delayed_work plane_work;

	spinlock_t table_lock;		/* writes to the tables and counts */
	struct xarray peers;
	u32 next_peer_index;
	unsigned int peer_count;
	unsigned int mac_count;
	bool crowded;			/* a peer was refused */
	struct list_head reaped;	/* peers that await their end */
	struct delayed_work reap_work;

	struct xarray listed;
	DECLARE_HASHTABLE(listed_by_address, 8);

	struct sk_buff_head flood_queue;
	struct work_struct flood_work;
	u32 flood_number;		/* flood_work's own */

	struct ratelimit_state reset_limit;
	struct ratelimit_state probe_limit;
	struct ratelimit_state discover_limit;
	unsigned long probe_cursor;
	unsigned long listed_cursor;

	struct percpu_counter tx_held;
	struct percpu_counter rx_held;
	struct list_head list;		/* in mpnic_devices */
};

extern struct list_head mpnic_devices;
extern struct rtnl_link_ops mpnic_link_ops;
extern const struct ethtool_ops mpnic_ethtool_ops;

static inline void mpnic_add(struct mpnic *mp, int stat, u64 n)
{
	this_cpu_add(mp->stats->dev[stat], n);
}

static inline void mpnic_count(struct mpnic *mp, int stat)
{
	mpnic_add(mp, stat, 1);
}

static inline void mpnic_drop(struct mpnic *mp, struct sk_buff *skb, int stat)
{
	mpnic_count(mp, stat);
	kfree_skb(skb);
}

static inline void mpnic_plane_add(struct mpnic *mp, unsigned int plane,
				   int stat, u64 n)
{
	this_cpu_add(mp->stats->plane[plane][stat], n);
}

static inline void mpnic_plane_count(struct mpnic *mp, unsigned int plane,
				     int stat)
{
	mpnic_plane_add(mp, plane, stat, 1);
}

bool mpnic_is_device(const struct net_device *dev);
u64 mpnic_stat(const struct mpnic *mp, int stat);
u64 mpnic_plane_stat(const struct mpnic *mp, unsigned int plane, int stat);
void mpnic_device_take_identity(struct mpnic *mp,
				const struct net_device *port);
void mpnic_device_setup(struct net_device *dev);
void mpnic_link_net_exit(struct net *net);

#endif
