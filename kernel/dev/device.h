/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_DEVICE_H
#define MPNIC_DEV_DEVICE_H

#include "dev/accel.h"
#include "dev/flow.h"
#include "discovery/flood.h"

struct mpnic_plane;
struct mpnic_socket;

/* A pod that waits for echoes. Also read without a lock. */
struct mpnic_prober {
	const struct net *net;		/* holds no reference */
	unsigned long at;		/* jiffies */
};

/* What a device's identity comes from, from the least lasting to the most. */
enum mpnic_anchor {
	MPNIC_ANCHOR_NONE,		/* it has had no port */
	MPNIC_ANCHOR_CHANCE,
	MPNIC_ANCHOR_FLEETING,		/* a port's random address */
	MPNIC_ANCHOR_SLOT,		/* the machine's UUID, and a port's place on its bus */
	MPNIC_ANCHOR_ADDRESS,
};

/* A device is its layers. RTNL guards whatever no other lock is named for. */
struct mpnic {
	bool running;			/* peers exist only meanwhile */
	struct mpnic_underlay underlay;
	struct mpnic_transport transport;
	struct mpnic_directory directory;
	struct mpnic_flooder flooder;
	struct mpnic_fragments fragments;
	struct mpnic_accel accel;
	struct mpnic_socket *socket;
	void (*plane_changed)(const struct mpnic_plane *plane);

	u32 id;
	enum mpnic_anchor anchor;
	u32 greeted;			/* planes whose links know of us */
	bool reading_speed;
	bool speeds_stale;
	struct list_head list;		/* in mpnic_devices */

	/* Under mpnic_mutex alone. */
	struct ratelimit_state probe_limit;
	struct ratelimit_state discover_limit;
	unsigned long probe_cursor;
	unsigned long listed_cursor;
	struct mpnic_prober probers[16];
};

/* Taken inside RTNL to change the list of devices, their planes, their settings or
 * @running, so that netlink can read those without RTNL. The list also allows RCU.
 */
extern struct mutex mpnic_mutex;
extern struct list_head mpnic_devices;
extern const struct ethtool_ops mpnic_ethtool_ops;

bool mpnic_is_device(const struct net_device *dev);
void mpnic_device_take_identity(struct mpnic *mp, const struct net_device *port);
void mpnic_device_send(struct mpnic *mp, struct mpnic_peer *peer, struct sk_buff *skb);
void mpnic_device_setup(struct net_device *dev);

#endif
