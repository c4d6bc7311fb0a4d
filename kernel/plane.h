/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_PLANE_H
#define MPNIC_PLANE_H

#include "device.h"

/* A port in use by a device. Found under RCU, changed under RTNL. */
struct mpnic_plane {
	struct hlist_node by_port;	/* in the socket's table */
	struct mpnic *mp;
	struct net_device *port;
	netdevice_tracker tracker;
	u8 index;

	seqlock_t address_lock;
	struct mpnic_addresses addresses;

	/* Evidence for user space, written unlocked on receiving. */
	unsigned long hears_own;
	u32 foreign_fabric_id;

	bool drained;
	time64_t drain_time;
	char drain_user[MPNIC_NAME_LEN + 1];
	char drain_note[MPNIC_NOTE_LEN + 1];

	u16 weight;
	ktime_t lease_until;		/* 0 if there is none */
	ktime_t hold_until;		/* likewise */
	char hold_note[MPNIC_NOTE_LEN + 1];

	/* As last announced; what the peers' paths show is not in it. */
	enum mpnic_state state;
	enum mpnic_reason reason;
	struct rcu_head rcu;
};

/* The first plane whose number is @index or higher; needs RTNL or RCU. */
static inline struct mpnic_plane *mpnic_plane_from(const struct mpnic *mp,
						   unsigned int index)
{
	struct mpnic_plane *plane = NULL;

	while (!plane && index < MPNIC_MAX_PLANES)
		plane = rcu_dereference_rtnl(mp->planes[index++]);
	return plane;
}

#define mpnic_for_each_plane(plane, mp)					\
	for ((plane) = mpnic_plane_from(mp, 0); (plane);		\
	     (plane) = mpnic_plane_from(mp, (plane)->index + 1))

/* These need RTNL. */
struct mpnic_plane *mpnic_plane_alloc(struct mpnic *mp, struct net_device *port,
				      unsigned int index);
void mpnic_plane_attach(struct mpnic_plane *plane);
void mpnic_plane_detach(struct mpnic_plane *plane);
void mpnic_planes_refresh(struct mpnic *mp);
void mpnic_planes_work(struct work_struct *work);

/* These need RCU, with bottom halves off. */
void mpnic_plane_addresses(const struct mpnic_plane *plane,
			   struct mpnic_addresses *addresses);
bool mpnic_plane_has_carrier(const struct mpnic *mp, unsigned int index);
void mpnic_planes_poll_carrier(struct mpnic *mp);

#endif
