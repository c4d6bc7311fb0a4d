/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_DEV_SOCKET_H
#define MPNIC_DEV_SOCKET_H

#include "dev/plane.h"

/* One UDP port of one namespace, shared by its devices. Changed under RTNL. */
struct mpnic_socket {
	struct sock *ipv4;
	struct sock *ipv6;		/* NULL if IPv6 was off at boot */
	DECLARE_HASHTABLE(planes, 6);	/* by port, under RCU */
	struct list_head vrfs;		/* further sockets, for ports that are in one */
	struct net *net;
	__be16 port;
	unsigned int users;
	struct list_head list;
	struct rcu_head rcu;
};

struct mpnic_socket *mpnic_socket_get(struct net *net, __be16 port);
void mpnic_socket_put(struct mpnic_socket *socket);
void mpnic_socket_follow_vrfs(struct mpnic_socket *socket);
void mpnic_sockets_offload(struct net_device *dev, bool add);

static inline void mpnic_socket_add_plane(struct mpnic_plane *plane)
{
	hash_add_rcu(plane->mp->socket->planes, &plane->by_port,
		     plane->port.dev->ifindex);
}

static inline void mpnic_socket_del_plane(struct mpnic_plane *plane)
{
	hash_del_rcu(&plane->by_port);
}

#endif
