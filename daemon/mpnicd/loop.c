// SPDX-License-Identifier: GPL-2.0
/*
 * The event loop. Sockets only mark what is stale, and a round four times a
 * second does the work, so no storm of events can make the daemon spin.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-id128.h>

#include "mpnicd/daemon.h"
#include "mpnicd/health/lldp.h"
#include "mpnicd/publish/history.h"

/* Looking for a missing module makes the kernel run modprobe. */
#define CONNECT_MS	5000
#define DEVICES_MS	1000
#define RETRY_MS	5000
#define PUBLISH_MS	2000
/* A snapshot of a host with thousands of links is taken the more rarely. */
#define LINKS_PER_MS	1

static const struct topic about_daemon = { .kind = "daemon" };

static void paths_overflowed(struct daemon *dm)
{
	struct device *d;

	dm->path_overflows++;
	dm->links_stale = true;
	/* The news that the module was unloaded may be among what was lost. */
	dm->reconnect_due = true;
	TAILQ_FOREACH(d, &dm->devices, entry) {
		d->prober.roster.stale = true;
	}
}

static void disconnect_module(struct daemon *dm)
{
	dm->events_source = sd_event_source_disable_unref(dm->events_source);
	mpnic_events_close(dm->events);
	dm->events = NULL;
	mpnic_pin_family(dm->client, false);
}

static int on_events(sd_event_source *source, int fd, uint32_t revents, void *arg)
{
	struct daemon *dm = arg;
	int err = mpnic_events_read(dm->events, event_handle, dm);

	if (err == -ENOBUFS) {
		paths_overflowed(dm);
	} else if (err) {
		disconnect_module(dm);
		devices_refresh(dm);
		/* Whoever unloaded it gets a moment to load another. */
		dm->connected_ms = monotonic_ms();
	}
	return 0;
}

/* The socket then rests until the next round. */
static int on_links(sd_event_source *source, int fd, uint32_t revents, void *arg)
{
	struct daemon *dm = arg;

	if (rtnl_drain(dm->rtnl))
		dm->link_overflows++;
	dm->links_stale = true;
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static void connect_module(struct daemon *dm)
{
	int err;

	disconnect_module(dm);
	err = mpnic_events_open(dm->client, &dm->events);
	dm->connected_ms = dm->now;
	dm->reconnect_due = false;
	if (err == -ENOPKG) {
		problem(PROBLEM_MODULE,
			"the mpnic module is not loaded; install it and run 'modprobe mpnic'");
	} else if (err) {
		problem(PROBLEM_MODULE, "cannot listen to the module: %s", mpnic_error(dm->client));
	} else if (sd_event_add_io(dm->loop, &dm->events_source, mpnic_events_fd(dm->events),
				   EPOLLIN, on_events, dm) < 0) {
		disconnect_module(dm);
	} else {
		mpnic_pin_family(dm->client, true);
		dm->devices_stale = true;
		dm->reconcile_due = true;
	}
	problems_settle(PROBLEM_MODULE);
}

static bool needs_bus_addresses(const struct daemon *dm)
{
	const struct setup *setup;

	TAILQ_FOREACH(setup, &dm->setups, entry) {
		for (unsigned int i = 0; i < setup->config->n_ports; i++)
			if (setup->config->ports[i].kind == PORT_PCI)
				return true;
	}
	return false;
}

static void refresh_links(struct daemon *dm, bool with_bus)
{
	dm->links_ms = dm->now;
	dm->links_stale = links_refresh(dm->rtnl, &dm->links, with_bus);
	dm->devices_stale = true;
	dm->reconcile_due = true;
}

static bool is_due(const struct daemon *dm, uint64_t last, uint64_t interval)
{
	return dm->now - last + ROUND_MS / 2 >= interval;
}

static void run_round(struct daemon *dm)
{
	unsigned int problems = problems_count();
	struct device *d;

	dm->now = monotonic_ms();
	if (dm->reconnect_due || (!dm->events && is_due(dm, dm->connected_ms, CONNECT_MS)))
		connect_module(dm);
	if (dm->links_stale && is_due(dm, dm->links_ms, dm->links.count / LINKS_PER_MS))
		refresh_links(dm, needs_bus_addresses(dm));
	sd_event_source_set_enabled(dm->links_source, SD_EVENT_ON);
	if (dm->devices_stale || is_due(dm, dm->devices_ms, DEVICES_MS))
		devices_refresh(dm);

	if (dm->reload_due) {
		refresh_links(dm, true);
		setups_load(dm);
		devices_refresh(dm);
	}
	if (problems_of(PROBLEM_DEVICES) && is_due(dm, dm->reconciled_ms, RETRY_MS))
		dm->reconcile_due = true;
	if (dm->events && dm->reconcile_due) {
		dm->reconcile_due = false;
		dm->reconciled_ms = dm->now;
		reconcile(dm);
		if (dm->devices_stale)
			devices_refresh(dm);
		dm->publish_due = true;
	}

	duplicates_round(dm);
	roce_scan(dm);
	TAILQ_FOREACH(d, &dm->devices, entry) {
		routers_round(d);
		health_round(d);
	}
	problems_settle(PROBLEM_POLICY);
	hints_round(dm);
	jobs_round(dm);
	problems_settle(PROBLEM_JOBS);
	events_round(dm);
	lldp_round(dm);
	if ((dm->drains.dirty && !dm->drains.failed) || is_due(dm, dm->saved_ms, RETRY_MS)) {
		dm->saved_ms = dm->now;
		drains_save(&dm->drains);
	}
	/* On a full disk, the drains get whatever room comes free. */
	if (!dm->drains.failed)
		history_save(dm->now, false);
	dm->publish_due |= problems != problems_count();
	if (dm->publish_due || is_due(dm, dm->published_ms, PUBLISH_MS))
		publish(dm, true);
}

static int on_round(sd_event_source *timer, uint64_t usec, void *arg)
{
	run_round(arg);
	sd_event_source_set_time_relative(timer, ROUND_MS * 1000);
	return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

/* The files are checked against the host as it is now. */
static void load(struct daemon *dm)
{
	dm->now = monotonic_ms();
	if (!dm->events)
		connect_module(dm);
	refresh_links(dm, true);
	devices_refresh(dm);
	setups_load(dm);
	dm->publish_due = true;
	dm->roce_stale = true;
	run_round(dm);
	sd_notify(0, "READY=1");
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *info, void *arg)
{
	sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%llu", monotonic_ms() * 1000ULL + 999);
	load(arg);
	log_event(LOG_NOTICE, &(struct topic){ .kind = "config" }, "Reloaded the configuration%s.",
		  problems_of(PROBLEM_CONFIG) ? ", except for the files with faults" : "");
	return 0;
}

static int add_sources(struct daemon *dm)
{
	int err = sd_event_default(&dm->loop);

	if (err >= 0)
		err = sd_event_add_signal(dm->loop, NULL, SIGHUP, on_reload, dm);
	if (err >= 0)
		err = sd_event_add_signal(dm->loop, NULL, SIGTERM, NULL, NULL);
	if (err >= 0)
		err = sd_event_add_signal(dm->loop, NULL, SIGINT, NULL, NULL);
	if (err >= 0)
		err = sd_event_add_io(dm->loop, &dm->links_source, rtnl_fd(dm->rtnl), EPOLLIN,
				      on_links, dm);
	if (err >= 0)
		err = sd_event_add_time_relative(dm->loop, NULL, CLOCK_MONOTONIC, ROUND_MS * 1000,
						 1000, on_round, dm);
	return err < 0 ? err : sd_event_set_watchdog(dm->loop, true);
}

/* Devices, weights and hold-downs stay; the last two lapse unless a new daemon takes them up. */
static void stop(struct daemon *dm)
{
	sd_notify(0, "STOPPING=1");
	dm->now = monotonic_ms();
	devices_refresh(dm);
	drains_save(&dm->drains);
	publish(dm, false);
	log_event(LOG_NOTICE, &about_daemon, "Stopped; the devices keep running.");
	history_save(dm->now, true);
}

int daemon_run(int arp_fd)
{
	struct daemon dm = { .client = mpnic_open(), .rtnl = rtnl_open(), .arp_fd = arp_fd };
	int err = dm.client && dm.rtnl ? add_sources(&dm) : -errno;
	sd_id128_t boot = {};

	TAILQ_INIT(&dm.setups);
	TAILQ_INIT(&dm.devices);
	if (err >= 0) {
		log_event(LOG_NOTICE, &about_daemon, "Started, version " MPNIC_VERSION ".");
		sd_id128_get_boot(&boot);
		sd_id128_to_string(boot, dm.boot_id);
		srandom(boot.qwords[0] ^ monotonic_ms());
		events_init(&dm);
		drains_load(&dm.drains);
		load(&dm);
		err = sd_event_loop(dm.loop);
		stop(&dm);
		disconnect_module(&dm);
	}
	if (err < 0)
		log_event(LOG_ERR, &about_daemon, "Cannot run: %s.", strerror(-err));

	setups_free(&dm);
	devices_free(&dm);
	jobs_free(&dm.jobs);
	drains_free(&dm.drains);
	links_free(&dm.links);
	sd_event_source_disable_unref(dm.links_source);
	sd_event_unref(dm.loop);
	rtnl_close(dm.rtnl);
	mpnic_close(dm.client);
	return err < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
