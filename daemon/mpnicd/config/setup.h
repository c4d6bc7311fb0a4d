/* SPDX-License-Identifier: GPL-2.0 */
/* The configuration files in force, and the calls that make devices match them. */
#ifndef MPNICD_SETUP_H
#define MPNICD_SETUP_H

#include <sys/queue.h>

#include "lib/config/ports.h"
#include "lib/health/published.h"

struct daemon;
struct device;

/* A configuration file that is in force. */
struct setup {
	TAILQ_ENTRY(setup) entry;
	struct config *config;
	struct json_object *applied;	/* what it has done to the device; see applied.h */
	struct claim *claims;		/* only during a load */
	bool taken;			/* by the latest load */
	bool recalled;			/* from an earlier daemon, and so without its key */
	bool pending;			/* loaded, and not wholly applied yet */
	bool online;
	bool away;			/* its device was last seen in a container */
	uint64_t waiting_ms;		/* since when the first port alone holds it up, or 0 */
	uint32_t wanted;		/* the planes that it asks for */
};

TAILQ_HEAD(setup_list, setup);

/* setup.c: a file with a fault leaves its device as it was. */
void setups_load(struct daemon *dm);
/* What an earlier daemon had in force, to stand until the file is found sound. */
struct setup *setup_recall(struct daemon *dm, const struct mpnic_identity *identity);
void setups_free(struct daemon *dm);
/* For --check and --print. Returns the exit code. */
int setups_check(char *const *paths, int n_paths, bool print);

/* reconcile.c */
void reconcile(struct daemon *dm);
/* That nothing differs which only a new device could change. */
bool reconcile_is_possible(const struct config *config, const struct mpnic_dev *dev,
			   struct config_error *error);
/* That a changed Ports= leaves the device enough ports to run on. */
bool reconcile_keeps_ports(const struct config *config, struct json_object *applied,
			   const struct device *d, struct config_error *error);

/* mtu.c: returns false on failure. */
bool mtu_apply(struct device *d, struct setup *setup);
/* What a device without MTU= should change to from its present one. */
uint32_t mtu_of_ports(const struct mpnic_dev *dev);

/* derived.c: that DerivedAddress= does not give every host the same. */
bool derived_check(struct daemon *dm, const struct config *config, const struct layout *layout,
		   struct config_error *error);

/* addresses.c: both return false if something is left to do. */
bool addresses_apply(struct daemon *dm, struct setup *setup, const struct mpnic_dev *dev);
bool peers_apply(struct daemon *dm, struct setup *setup, const struct mpnic_dev *dev);

/* routers.c */
void routers_round(struct device *d);

/* naming.c */
/* For a device that is new in the list. It may bring back the device's setup. */
void naming_adopt(struct device *d);
void naming_follow(struct device *d);
/* Gives the interface its device's name back, and returns whether it could. */
bool naming_restore(struct device *d);
/* Whether the name means the same device after a reboot. */
bool naming_lasts(const struct device *d);

/* hostname.c: peers know a device by the host's name, unless it was given another. */
void hostname_follow(struct daemon *dm);

#endif
