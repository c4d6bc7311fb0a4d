/* SPDX-License-Identifier: GPL-2.0 */
/* From the names that a user types to the kernel's objects. All die on failure. */
#ifndef MPCTL_LOOKUP_H
#define MPCTL_LOOKUP_H

#include "lib/netlink/client.h"
#include "lib/util/nearest.h"
#include "mpctl/cli/cli.h"

struct mpnic_client *client(void);
/* Forgets the client, for a child that must not share its parent's socket. */
void client_reset(void);

/* If a call of the client failed, dies with what was tried and the cause. */
__printf(2, 3) void or_die(int err, const char *fmt, ...);

struct devices {
	struct mpnic_dev *dev;
	size_t count;
};

#define for_each_device(d, all) \
	for (struct mpnic_dev *(d) = (all).dev; (d) && (d) < (all).dev + (all).count; (d)++)

/* The named device, or all of them, if any, for NULL. They last until exit. */
struct devices devices_named(const char *name);
/* The same, but there is at least one. */
struct devices devices_needed(const char *name);
/* The named device, or the only one for NULL. */
struct mpnic_dev *device_named(const char *name);
/* For "[DEV] [WHAT]": the devices meant, and WHAT or NULL. */
struct devices devices_and_subject(const struct call *call, const char **subject);
void device_refresh(struct mpnic_dev *dev);
void device_must_run(const struct mpnic_dev *dev);
/* Whether the device's ports have their names and numbers in this namespace. */
bool device_ports_here(const struct mpnic_dev *dev);

/* By number, or by any name of the port: here and for devices, altnames count too. */
const struct mpnic_plane *plane_match(const struct mpnic_dev *dev, const char *name);
const struct mpnic_plane *plane_named(const struct mpnic_dev *dev, const char *name);
uint32_t port_named(const char *name);

/* By host name, node id, MAC or a port's address. Other names are offered to near. */
bool peer_match(const struct mpnic_dev *dev, const char *name, struct mpnic_peer *peer,
		struct nearest *near);
/* The same on any of the devices; returns the one that knows the peer. */
struct mpnic_dev *peer_named(struct devices all, const char *name, struct mpnic_peer *peer);
noreturn void peer_unknown(const char *name, const struct nearest *near);
void peers_walk(const struct mpnic_dev *dev, mpnic_peer_fn fn, void *arg);

#endif
