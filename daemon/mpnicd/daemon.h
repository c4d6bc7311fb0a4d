/* SPDX-License-Identifier: GPL-2.0 */
/* The daemon's state, and the calls between its parts. Times are monotonic milliseconds. */
#ifndef MPNICD_DAEMON_H
#define MPNICD_DAEMON_H

#include <sys/queue.h>
#include <systemd/sd-event.h>

#include "lib/health/health.h"
#include "lib/health/published.h"
#include "lib/health/ruling.h"
#include "lib/health/survey.h"
#include "lib/netlink/client.h"
#include "lib/netlink/ethtool.h"
#include "mpnicd/config/drains.h"
#include "mpnicd/config/duplicates.h"
#include "mpnicd/config/setup.h"
#include "mpnicd/health/policy.h"
#include "mpnicd/health/prober.h"
#include "mpnicd/publish/log.h"
#include "mpnicd/rdma/jobs.h"
#include "mpnicd/rdma/roce.h"

#define ROUND_MS	250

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
	struct jobs_device jobs;
	struct duplicates duplicates;
	struct mpnic_acceleration acceleration;	/* as routers.c last set it */
	uint64_t routers_ms;
};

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
	struct jobs jobs;
	bool file_unused;		/* one is faulty, with no earlier form in force */
	uint64_t loaded_ms;		/* when the latest load of the files began */
	int arp_fd;			/* or a negative errno */
	char host_name[MPNIC_NAME_LEN + 1];	/* as the devices were last given it */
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
int daemon_run(int arp_fd);

/* reload.c: has the running daemon reload, and returns the exit code. */
int reload_request(void);

/* device.c */
void devices_refresh(struct daemon *dm);
void devices_free(struct daemon *dm);
struct device *device_by_id(struct daemon *dm, uint32_t id);
struct device *device_by_name(struct daemon *dm, const char *name);
struct topic plane_topic(const struct device *d, unsigned int plane, const char *kind);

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
