/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_PLANE_H
#define MPNIC_DEV_PLANE_H

#include <linux/rtnetlink.h>

#include "dev/device.h"

#define MPNIC_ODDITIES	(MPNIC_ODDITY_IDENTITY + 1)

/* A host that was heard, and cannot be a peer. */
struct mpnic_stranger {
	ktime_t heard_at;		/* 0 if there was none */
	struct in6_addr address;
	u8 node[MPNIC_NODE_LEN];	/* all zeroes if it did not say */
	u32 value;			/* its wire version or fabric id */
};

/* A port in use by a device. Found under RCU, changed under RTNL and mpnic_mutex. */
struct mpnic_plane {
	struct hlist_node by_port;	/* in the socket's table */
	struct mpnic *mp;
	struct mpnic_port port;
	netdevice_tracker tracker;
	u8 index;
	bool unnumbered;		/* the port has no address that a router would pass on */
	u32 speed;			/* Mbit/s; 0 if unknown */

	/* Evidence for user space, written on receiving. */
	unsigned long hears_own;
	spinlock_t stranger_lock;	/* the next */
	struct mpnic_stranger strangers[MPNIC_ODDITIES];	/* the latest of each */

	bool drained;
	time64_t drain_time;
	char drain_user[MPNIC_NAME_LEN + 1];
	char drain_note[MPNIC_NOTE_LEN + 1];
	u16 weight;
	ktime_t lease_until;		/* 0 if there is none */
	ktime_t hold_until;		/* likewise */
	char hold_note[MPNIC_NOTE_LEN + 1];

	/* As last announced; what the peers' paths show is not in it. */
	enum mpnic_reason reason;
	struct rcu_head rcu;
};

/* Needs RTNL, mpnic_mutex or RCU. */
static inline struct mpnic_plane *mpnic_plane_at(const struct mpnic *mp, unsigned int index)
{
	struct mpnic_port *port;

	port = rcu_dereference_check(mp->underlay.ports[index],
				     lockdep_rtnl_is_held() || lockdep_is_held(&mpnic_mutex));
	return port ? container_of(port, struct mpnic_plane, port) : NULL;
}

/* The first plane whose number is @index or higher. */
static inline struct mpnic_plane *mpnic_plane_from(const struct mpnic *mp, unsigned int index)
{
	struct mpnic_plane *plane = NULL;

	while (!plane && index < MPNIC_MAX_PLANES)
		plane = mpnic_plane_at(mp, index++);
	return plane;
}

#define mpnic_for_each_plane(plane, mp)					\
	for ((plane) = mpnic_plane_from(mp, 0); (plane);		\
	     (plane) = mpnic_plane_from(mp, (plane)->index + 1))

/* These need RTNL, and take mpnic_mutex. */
struct mpnic_plane *mpnic_plane_alloc(struct mpnic *mp, struct net_device *port,
				      unsigned int index);
void mpnic_plane_attach(struct mpnic_plane *plane);
void mpnic_plane_detach(struct mpnic_plane *plane);
void mpnic_planes_refresh(struct mpnic *mp);
void mpnic_planes_work(struct work_struct *work);

/* What keeps the plane out of use on this host, as of now. Needs no lock. */
enum mpnic_reason mpnic_plane_reason(const struct mpnic_plane *plane);

#endif
