/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's state, and the calls between its parts. Times are monotonic milliseconds. */
#ifndef MPNICD_DAEMON_H
#define MPNICD_DAEMON_H

#include <sys/queue.h>
#include <systemd/sd-event.h>

#include "lib/config/ports.h"
#include "lib/health/health.h"
#include "lib/health/published.h"
#include "lib/health/ruling.h"
#include "lib/health/survey.h"
#include "lib/netlink/client.h"
#include "lib/netlink/ethtool.h"
#include "mpnicd/config/drains.h"
#include "mpnicd/health/policy.h"
#include "mpnicd/health/prober.h"
#include "mpnicd/publish/log.h"
#include "mpnicd/rdma/roce.h"

#define ROUND_MS	250

/* A configuration file that is in force. */
struct setup {
	TAILQ_ENTRY(setup) entry;
	struct config *config;
	struct json_object *applied;	/* what it has done to the device; see applied.h */
	bool taken;			/* by the latest load */
	bool recalled;			/* from an earlier daemon, and so without its key */
	bool pending;			/* loaded, and not wholly applied yet */
	bool online;
	bool away;			/* its device was last seen in a container */
	uint64_t waiting_ms;		/* since when the first port alone holds it up, or 0 */
	uint32_t wanted;		/* the planes that it asks for */
};

struct plane {
	uint32_t port;			/* 0 while there is none */
	struct ruling ruling;
	uint64_t since_wall_ms;
	struct plane_facts facts;
	uint32_t carrier_changes;
	bool carrier_flaps;		/* the hold-down is for loss of carrier */
	uint64_t carrier_ms;		/* when it last had carrier */
	uint64_t flaps_total;
	struct port_counters counters;
	uint64_t counted_ms;
	int routes;
	uint64_t routes_ms;
	/* What the kernel was last told. */
	uint16_t weight;
	uint64_t hold_until;
	uint64_t leased_ms;
	bool spared, refused;
};

struct device {
	TAILQ_ENTRY(device) entry;
	struct daemon *daemon;
	struct mpnic_dev dev;
	char name[IF_NAMESIZE];		/* unique; see naming.c */
	struct setup *setup;		/* NULL if it has no file */
	uint32_t plane_mask;		/* with those that lack their port */
	struct plane planes[MPNIC_MAX_PLANES];
	struct mpnic_status status;	/* as of the latest round */
	struct assessment health;
	struct policy policy;
	struct survey survey;
	struct prober prober;
	struct roce roce;
};

TAILQ_HEAD(setup_list, setup);
TAILQ_HEAD(device_list, device);

struct daemon {
	sd_event *loop;
	struct mpnic_client *client;
	struct mpnic_events *events;	/* NULL while the module is missing */
	sd_event_source *events_source, *links_source;
	struct rtnl *rtnl;
	struct links links;
	struct setup_list setups;
	struct device_list devices;
	struct drains drains;
	char boot_id[40];
	uint64_t now;
	/* Work for the next round. */
	bool links_stale, devices_stale, reload_due, reconcile_due, publish_due, roce_stale;
	bool reconnect_due;
	uint64_t connected_ms, links_ms, devices_ms, reconciled_ms, saved_ms;
	uint64_t published_ms, metrics_ms, roce_ms;
	uint64_t link_overflows, path_overflows;
	unsigned int event_credit, events_unlogged;
	char status[256];
};

static inline const struct config_policy *device_policy(const struct device *d)
{
	return d->setup ? &d->setup->config->policy : &config_default_policy;
}

/* loop.c */
int daemon_run(void);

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

/* addresses.c: both return false if something is left to do. */
bool addresses_apply(struct daemon *dm, struct setup *setup, const struct mpnic_dev *dev);
bool peers_apply(struct daemon *dm, struct setup *setup, const struct mpnic_dev *dev);

/* device.c */
void devices_refresh(struct daemon *dm);
void devices_free(struct daemon *dm);
struct device *device_by_id(struct daemon *dm, uint32_t id);
struct device *device_by_name(struct daemon *dm, const char *name);
struct topic plane_topic(const struct device *d, unsigned int plane, const char *kind);

/* naming.c */
/* For a device that is new in the list. It may bring back the device's setup. */
void naming_adopt(struct device *d);
void naming_follow(struct device *d);
/* Whether the name means the same device after a reboot. */
bool naming_lasts(const struct device *d);

/* events.c */
void event_handle(const struct mpnic_event *event, void *daemon);
void events_init(struct daemon *dm);
void events_round(struct daemon *dm);

/* port.c */
uint64_t port_new_errors(const struct port_counters *old, const struct port_counters *new);
void port_round(struct device *d, unsigned int plane);
void port_testify(struct device *d, unsigned int plane, struct mpnic_port_evidence *port);

/* health.c */
void health_round(struct device *d);

/* rebalance.c: "stopped" is the planes that carry nothing, by this round's evidence alone. */
void rebalance_round(struct device *d, uint32_t stopped);

/* publish.c */
void publish(struct daemon *dm, bool running);

/* metrics.c */
void metrics_print(const struct daemon *dm, uint64_t wall_ms, FILE *out);

#endif
