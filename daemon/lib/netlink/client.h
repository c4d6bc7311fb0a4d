/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Typed client of the mpnic netlink family.
 *
 * Calls return 0 or a negative errno; mpnic_error() then has a sentence.
 * -ENOPKG means that the module is not loaded. The family is looked up on
 * demand, so a client outlives a reload of the module. A callback must not use
 * the client that calls it; a result other than 0 ends the walk and is returned.
 */
#ifndef MPNIC_LIB_CLIENT_H
#define MPNIC_LIB_CLIENT_H

#include <stddef.h>

#include "lib/netlink/types.h"

struct mpnic_client;

/* NULL and errno on failure. */
struct mpnic_client *mpnic_open(void);
void mpnic_close(struct mpnic_client *c);
/* Why the latest call failed: the kernel's own words if it gave any. */
const char *mpnic_error(const struct mpnic_client *c);

/* Saves a look-up a call, for those whose events socket tells them of an unload. */
void mpnic_pin_family(struct mpnic_client *c, bool pinned);

struct mpnic_create {
	const char *ifname;
	const uint32_t *ports;	/* ifindexes in plane order; 0 leaves a gap */
	unsigned int n_ports;
	uint32_t mtu;		/* 0, here and below, is the default */
	uint32_t fabric_id;
	uint16_t udp_port;
	uint8_t host_bits;
	uint32_t give_up_ms;
	const struct mpnic_keys *keys;	/* NULL admits nobody */
};

/* On failure *bad_port is the position of the port at fault, or -1. */
int mpnic_create(struct mpnic_client *c, const struct mpnic_create *req, int *bad_port);
int mpnic_delete(struct mpnic_client *c, uint32_t ifindex);

int mpnic_dev_get(struct mpnic_client *c, uint32_t id, struct mpnic_dev *dev);
/* All devices that this namespace sees. The caller frees *devs. */
int mpnic_dev_list(struct mpnic_client *c, struct mpnic_dev **devs, size_t *count);

struct mpnic_acceleration {
	unsigned int n_networks;
	struct prefix networks[MPNIC_MAX_NETWORKS];
	unsigned int n_routers;
	struct mpnic_addr routers[MPNIC_MAX_ROUTERS];
};

/* NULL or 0 leaves a setting as it is. */
struct mpnic_dev_change {
	const struct mpnic_acceleration *acceleration;
	const struct mpnic_keys *keys;
	uint32_t give_up_ms;
	const uint8_t *host_bits;
	const char *name;
	const void *info;
	size_t info_len;
};

int mpnic_dev_set(struct mpnic_client *c, uint32_t id, const struct mpnic_dev_change *change);

/* Zeroes and NULLs are not sent, except where a set_ flag asks for it. */
struct mpnic_plane_change {
	bool set_drain;
	bool drain;
	const char *drain_note;
	const char *drain_user;
	uint64_t drain_time;
	bool force;
	bool set_weight;
	uint16_t weight;
	bool set_hold;
	uint32_t hold_ms;
	const char *hold_note;
	uint32_t lease_ms;
};

/* A negative index takes the lowest free number; change may be NULL. */
int mpnic_plane_add(struct mpnic_client *c, uint32_t id, int index, uint32_t port,
		    const struct mpnic_plane_change *change);
int mpnic_plane_del(struct mpnic_client *c, uint32_t id, unsigned int index, bool force);
int mpnic_plane_set(struct mpnic_client *c, uint32_t id, unsigned int index,
		    const struct mpnic_plane_change *change);

/* The peer lasts for the call only, and paths outside path_mask hold garbage. */
typedef int (*mpnic_peer_fn)(const struct mpnic_peer *peer, void *arg);

int mpnic_peer_get(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node,
		   struct mpnic_peer *peer);
int mpnic_peer_walk(struct mpnic_client *c, uint32_t id, mpnic_peer_fn fn, void *arg);

int mpnic_listed_add(struct mpnic_client *c, uint32_t id, const struct mpnic_addr *addr);
int mpnic_listed_del(struct mpnic_client *c, uint32_t id, const struct mpnic_addr *addr);
/* The caller frees *list. */
int mpnic_listed_list(struct mpnic_client *c, uint32_t id, struct mpnic_listed **list,
		      size_t *count);

/* source and ifindex are as the host's routes choose them; they may be empty and 0. */
int mpnic_detour_get(struct mpnic_client *c, uint32_t id, const struct mpnic_addr *addr,
		     const struct mpnic_addr *source, uint32_t ifindex,
		     struct mpnic_detour *detour);

/* These return at once. echo.h has the pings that are counted. */
int mpnic_probe_sample(struct mpnic_client *c, uint32_t id, unsigned int peers);
/* Asks one peer for its current name and info. */
int mpnic_probe_hello(struct mpnic_client *c, uint32_t id, const struct mpnic_node *node);
/* One in 2^shift hosts answers. */
int mpnic_discover(struct mpnic_client *c, uint32_t id, unsigned int shift);

struct mpnic_events;

typedef void (*mpnic_event_fn)(const struct mpnic_event *event, void *arg);

/* A socket of its own, which must be opened again after a reload of the module. */
int mpnic_events_open(struct mpnic_client *c, struct mpnic_events **events);
void mpnic_events_close(struct mpnic_events *events);
int mpnic_events_fd(const struct mpnic_events *events);
/*
 * Handles a bounded batch of waiting events and never blocks; fn may use the
 * client. -ENOBUFS says that events were lost: the socket has been emptied and
 * still works, and the caller should dump again. -ENOPKG says that the module
 * was unloaded.
 */
int mpnic_events_read(struct mpnic_events *events, mpnic_event_fn fn, void *arg);

#endif
