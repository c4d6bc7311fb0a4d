// SPDX-License-Identifier: GPL-2.0
/* plane add, plane del, drain and undrain */
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpctl/change/jobs.h"
#include "mpctl/change/routes.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/findings.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/show/status.h"

#define QUIET_MS		500
#define QUIET_POLL_MS		50
#define WAIT_DEFAULT_MS		10000
#define SENDERS_NAMED		4

static const char *user_name(void)
{
	static char name[MPNIC_NAME_LEN + 1];
	const char *sudo_user = getenv("SUDO_USER");
	const struct passwd *pw = sudo_user ? NULL : getpwuid(getuid());

	if (sudo_user || pw)
		str_copy(name, pw ? pw->pw_name : sudo_user, sizeof(name));
	else
		snprintf(name, sizeof(name), "uid %u", getuid());
	return name;
}

static int run_plane_add(const struct call *call)
{
	int index = opt_text(call, "index") ?
		    (int)opt_uint(call, "index", 0, MPNIC_MAX_PLANES - 1, 0) : -1;
	struct mpnic_dev *dev = device_named(call->argv[0]);
	uint32_t port = port_named(call->argv[1]), before = dev->plane_mask;
	struct mpnic_plane_change change = {};
	struct findings findings = {};

	if (opt_text(call, "drained")) {
		change.set_drain = true;
		change.drain = true;
		change.drain_user = user_name();
	}
	or_die(mpnic_plane_add(client(), dev->id, index, port, &change),
	       "cannot add port %s to %s", call->argv[1], dev->ifname);
	jobs_tell();
	device_refresh(dev);
	ports_examine(dev, dev->plane_mask & ~before, &findings);
	findings_warn(&findings);
	return status_changed(dev);
}

const struct command cmd_plane_add = {
	.name = "plane add",
	.args = "DEV PORT",
	.summary = "Add a port to a device, as a new plane",
	.details = "A plane must have the same number on every host.",
	.min_args = 2,
	.max_args = 2,
	.opts = {
		{ "index", "N", "the plane's number (default: the lowest that is free)" },
		{ "drained", NULL, "keep traffic off it until it is undrained" },
	},
	.run = run_plane_add,
};

static void plane_or_die(int err, const char *verb, const struct mpnic_dev *dev,
			 const struct mpnic_plane *plane)
{
	if (err == -EBUSY)
		die(EXIT_FAILED,
		    "plane %u (%s) is the last usable plane of %s; add --force to %s it and stop all traffic",
		    plane->index, plane->port_name, dev->ifname, verb);
	or_die(err, "cannot %s plane %u (%s) of %s", verb, plane->index, plane->port_name,
	       dev->ifname);
}

static int run_plane_del(const struct call *call)
{
	struct mpnic_dev *dev = device_named(call->argv[0]);
	const struct mpnic_plane *plane = plane_named(dev, call->argv[1]);
	const struct config *config = configured(dev);

	plane_or_die(mpnic_plane_del(client(), dev->id, plane->index, opt_text(call, "force")),
		     "remove", dev, plane);
	jobs_tell();
	if (config && config->n_ports)
		configured_warn(config, "attach the file's ports again", "Ports=");
	return status_changed(dev);
}

const struct command cmd_plane_del = {
	.name = "plane del",
	.args = "DEV PLANE",
	.summary = "Remove a plane from a device",
	.details = "PLANE is a number or a port's name. The other planes keep their numbers.",
	.min_args = 2,
	.max_args = 2,
	.opts = {
		{ "force", NULL, "remove even the last usable plane" },
	},
	.run = run_plane_del,
};

struct busy_peers {
	unsigned int plane;
	unsigned int senders;
	unsigned int unacked;
	char sender_names[SENDERS_NAMED * (MPNIC_NAME_LEN + 3)];
	struct word unacked_name;
};

static int note_busy_peer(const struct mpnic_peer *peer, void *arg)
{
	struct busy_peers *busy = arg;
	const struct mpnic_path *path = &peer->paths[busy->plane];

	if (!(peer->path_mask & BIT(busy->plane)))
		return 0;
	if (path->rx_idle_ms < QUIET_MS && busy->senders++ < SENDERS_NAMED)
		str_append(busy->sender_names, sizeof(busy->sender_names), "%s%s",
			   busy->senders > 1 ? ", " : "", format_peer(peer->name, &peer->node).s);
	if (path->in_flight && !busy->unacked++)
		busy->unacked_name = format_peer(peer->name, &peer->node);
	return 0;
}

static noreturn void not_quiet(const struct mpnic_plane *plane, const char *cause)
{
	die(EXIT_TIMEOUT, "plane %u (%s) is drained but not quiet: %s", plane->index,
	    plane->port_name, cause);
}

static noreturn void still_busy(const struct mpnic_plane *plane, const struct busy_peers *busy)
{
	char cause[512] = "";

	if (busy->senders > SENDERS_NAMED)
		snprintf(cause, sizeof(cause), "%s and %u more peers still send on it",
			 busy->sender_names, busy->senders - SENDERS_NAMED);
	else if (busy->senders)
		snprintf(cause, sizeof(cause), "%s still send%s on it", busy->sender_names,
			 busy->senders == 1 ? "s" : "");
	else if (busy->unacked)
		snprintf(cause, sizeof(cause), "%s has not acknowledged all that was sent on it",
			 busy->unacked_name.s);
	else
		snprintf(cause, sizeof(cause), "it carried data in the last %d ms", QUIET_MS);
	not_quiet(plane, cause);
}

static uint64_t segments(const struct mpnic_plane *plane)
{
	return plane->stats[MPNIC_A_PLANE_STATS_TX_SEGMENTS] +
	       plane->stats[MPNIC_A_PLANE_STATS_RX_SEGMENTS];
}

static void wait_quiet(struct mpnic_dev *dev, unsigned int index, bool has_jobs,
		       uint64_t timeout_ms)
{
	const struct mpnic_plane *plane = &dev->planes[index];
	uint64_t start = monotonic_ms(), moved = start, seen = segments(plane);

	for (;;) {
		struct busy_peers busy = { .plane = index };
		char cause[640];
		bool still, late;
		uint64_t now;

		sleep_ms(QUIET_POLL_MS);
		now = monotonic_ms();
		device_refresh(dev);
		if (!plane->drain)
			die(EXIT_FAILED, "plane %u was undrained or removed meanwhile", index);
		if (segments(plane) != seen) {
			seen = segments(plane);
			moved = now;
		}
		still = now >= moved + QUIET_MS;
		late = now >= start + timeout_ms + QUIET_MS;
		if (!still && !late)
			continue;
		if (has_jobs && jobs_linger(dev, index, cause, sizeof(cause))) {
			if (late)
				not_quiet(plane, cause);
			continue;
		}
		peers_walk(dev, note_busy_peer, &busy);
		if (still && !busy.unacked)
			return;
		if (late)
			still_busy(plane, &busy);
	}
}

static int run_drain(const struct call *call)
{
	uint64_t timeout_ms = opt_duration(call, "timeout", WAIT_DEFAULT_MS);
	struct mpnic_plane_change change = {
		.set_drain = true,
		.drain = true,
		.drain_note = opt_text(call, "reason"),
		.drain_user = user_name(),
		.force = opt_text(call, "force"),
	};
	const struct mpnic_plane *plane;
	struct mpnic_dev *dev;
	bool has_jobs;

	if (change.drain_note && strlen(change.drain_note) > MPNIC_NOTE_LEN)
		die(EXIT_USAGE, "--reason takes at most %d bytes, and this one has %zu",
		    MPNIC_NOTE_LEN, strlen(change.drain_note));
	dev = device_named(call->argv[0]);
	plane = plane_named(dev, call->argv[1]);
	/* Draining again, say to wait, keeps the record of who did it, when and why. */
	if (plane->drain && !change.drain_note) {
		change.drain_note = plane->drain_note;
		change.drain_user = plane->drain_user;
		change.drain_time = plane->drain_time;
	}
	plane_or_die(mpnic_plane_set(client(), dev->id, plane->index, &change), "drain", dev,
		     plane);
	jobs_tell();
	routes_warn_staying(dev, plane);
	has_jobs = jobs_warn_staying(dev, plane->index);
	if (opt_text(call, "wait") || opt_text(call, "timeout")) {
		wait_quiet(dev, plane->index, has_jobs, timeout_ms);
		if (has_jobs)
			jobs_warn_flowing(dev, plane->index);
	}
	return status_changed(dev);
}

const struct command cmd_drain = {
	.name = "drain",
	.args = "DEV PLANE",
	.summary = "Move traffic off a plane, both ways, losing nothing",
	.details = "PLANE is a number or a port's name. Jobs with the NCCL plugin leave it too;\n"
		   "other RDMA and other routes stay, and get a warning. If --wait runs out of time\n"
		   "it names the peers or jobs that still send and exits with 6; the plane stays\n"
		   "drained.",
	.min_args = 2,
	.max_args = 2,
	.opts = {
		{ "reason", "TEXT", "why; 'status' and 'why' show it" },
		{ "wait", NULL, "return only when the plane is quiet in both directions" },
		{ "timeout", "TIME", "wait, for at most this long (default: 10s)" },
		{ "force", NULL, "drain even the last usable plane" },
	},
	.run = run_drain,
};

static int run_undrain(const struct call *call)
{
	struct mpnic_dev *dev = device_named(call->argv[0]);
	const struct mpnic_plane *plane = plane_named(dev, call->argv[1]);
	struct mpnic_plane_change change = { .set_drain = true };

	plane_or_die(mpnic_plane_set(client(), dev->id, plane->index, &change), "undrain", dev,
		     plane);
	jobs_tell();
	device_refresh(dev);
	if (plane->state != MPNIC_STATE_UP && plane->reason != MPNIC_REASON_DRAIN)
		warning("plane %u (%s) is undrained, but not in use: %s", plane->index,
			plane->port_name, reason_text(plane->reason));
	return status_changed(dev);
}

const struct command cmd_undrain = {
	.name = "undrain",
	.args = "DEV PLANE",
	.summary = "Put a drained plane back in use",
	.details = "PLANE is a number or a port's name.",
	.min_args = 2,
	.max_args = 2,
	.run = run_undrain,
};
