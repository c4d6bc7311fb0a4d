/* SPDX-License-Identifier: GPL-2.0 */
/* This host's end of the planes, as the data path sees it. */
#ifndef MPNIC_PATH_UNDERLAY_H
#define MPNIC_PATH_UNDERLAY_H

#include <linux/ratelimit.h>

#include "lib/keyring.h"
#include "lib/stats.h"

/* Rounds of a search for routes, a second: enough for eight peers on four planes at once. */
#define MPNIC_SEARCHES_PER_SECOND	2000

struct mpnic_origin;
struct mpnic_path;
struct mpnic_paths;

/* The interface that is cabled to a plane. Found under RCU. */
struct mpnic_port {
	struct net_device *dev;
	seqlock_t address_lock;
	struct mpnic_addresses addresses;
};

/* What the data path needs to know of the planes, mostly as bitmaps. */
struct mpnic_view {
	u32 generation;		/* moves with each change below */
	u32 mtu;		/* of the device */
	u32 speed;		/* Mbit/s of the fastest port; 0 if unknown */
	u32 present;
	u32 carrier;
	u32 narrow;		/* the port's MTU is too small */
	u32 drained;
	u32 held;
	u32 spare;		/* weight 0 */
	u32 unnumbered;		/* all but the port's link-local address is borrowed */
	u16 weight[MPNIC_MAX_PLANES];
	u8 kinds[MPNIC_MAX_PLANES];	/* of the port's addresses */
};

/* Who is heard on each port's own link. Written under the view's lock. */
struct mpnic_links {
	u64 node[MPNIC_MAX_PLANES];	/* of the first host; or 0 */
	u32 boot[MPNIC_MAX_PLANES];
	struct in6_addr address[MPNIC_MAX_PLANES];	/* that it was first heard from */
	u32 shared;			/* a second host was heard */
	u32 replugged;			/* the port has been without carrier since */
	u32 direct;			/* the port is a cable to that host, and no switch */
};

/* The answer to a requested ping; uapi/mpnic.yaml explains the fields. */
struct mpnic_echo {
	u32 ticket;
	u32 rtt_ns;		/* 0 if it came by way of another plane */
	bool tally;		/* the rest is set */
	u32 reached;
	u32 reached_stamp;
	u32 returned;
	u32 returned_stamp;
};

/* Told of each change of state, under the paths' lock and RCU. */
struct mpnic_observer {
	void (*peer)(const struct mpnic_paths *paths);
	void (*path)(const struct mpnic_paths *paths, const struct mpnic_path *path);
	void (*echo)(const struct mpnic_paths *paths, const struct mpnic_path *path,
		     const struct mpnic_echo *echo);
};

struct mpnic_underlay {
	struct net_device *dev;
	struct net *net;		/* of the ports and the sockets */
	struct sock *ipv4;
	struct sock *ipv6;		/* NULL if IPv6 was off at boot */
	struct mpnic_stats __percpu *stats;
	struct mpnic_keyring __rcu *keyring;
	const struct mpnic_observer *observer;
	u32 fabric_id;
	__be16 udp_port;
	u32 give_up_ms;			/* how long a frame is kept */
	u32 address_generation;		/* moves when a port's addresses do */
	struct mpnic_port __rcu *ports[MPNIC_MAX_PLANES];
	struct mpnic_view view;
	struct mpnic_links links;

	spinlock_t view_lock;		/* writes to view and links */
	struct ratelimit_state search_limit;
	struct delayed_work work;	/* the device's; run when a carrier has changed */
};

static inline s64 mpnic_give_up_ns(const struct mpnic_underlay *underlay)
{
	return (s64)READ_ONCE(underlay->give_up_ms) * NSEC_PER_MSEC;
}

static inline bool mpnic_port_has_carrier(const struct mpnic_port *port)
{
	return port && netif_running(port->dev) && netif_carrier_ok(port->dev);
}

static inline bool mpnic_is_direct(const struct mpnic_underlay *underlay, unsigned int plane)
{
	return READ_ONCE(underlay->links.direct) & BIT(plane);
}

static inline u64 mpnic_neighbour(const struct mpnic_underlay *underlay, unsigned int plane)
{
	return READ_ONCE(underlay->links.node[plane]);
}

/* All need RCU; all but the first also need bottom halves off. */
void mpnic_port_read_addresses(const struct mpnic_port *port, struct mpnic_addresses *addresses);
bool mpnic_underlay_hear(struct mpnic_underlay *underlay, const struct mpnic_origin *from,
			 u64 node, u32 boot);
void mpnic_underlay_poll_carrier(struct mpnic_underlay *underlay);
void mpnic_underlay_publish(struct mpnic_underlay *underlay, struct mpnic_view *view);

#endif
