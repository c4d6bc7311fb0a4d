// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/survey.h"
#include "mpctl/show/status.h"

#define PLANES_NAMED	3

/* The exit codes of monitoring plugins. */
enum health {
	HEALTH_OK,
	HEALTH_DEGRADED,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN,
};

static const struct {
	const char *name;
	const char *label;
	enum colour colour;
	int gravity;
} healths[] = {
	[HEALTH_OK] = { "healthy", "HEALTHY", COLOUR_GOOD, 0 },
	[HEALTH_DEGRADED] = { "degraded", "DEGRADED", COLOUR_WARN, 1 },
	/* Degraded promises that the other planes work. */
	[HEALTH_UNKNOWN] = { "unknown", "UNKNOWN", COLOUR_WARN, 2 },
	[HEALTH_CRITICAL] = { "critical", "CRITICAL", COLOUR_BAD, 3 },
};

struct result {
	enum health health;
	char line[1024];
	uint32_t good;
	uint32_t bad;
};

static void worsen(struct result *r, enum health health)
{
	if (healths[health].gravity > healths[r->health].gravity)
		r->health = health;
}

static int report(enum health health, const char *line, struct json_object *doc)
{
	if (!json_output) {
		put(healths[health].colour, "%s", healths[health].label);
		say(": %s", line);
		return health;
	}
	if (!doc) {
		doc = emit_document();
		json_add_array(doc, "devices");
	}
	json_add_text(doc, "health", healths[health].name);
	json_add_number(doc, "exit_code", health);
	json_add_text(doc, "message", line);
	emit_print(doc);
	return health;
}

static int check_failed(const char *message)
{
	return report(HEALTH_UNKNOWN, message, NULL);
}

static void name_plane(struct result *r, const struct mpnic_dev *dev, const struct diagnosis *d,
		       unsigned int i)
{
	const struct mpnic_plane *plane = &dev->planes[i];
	char reason[384];

	if (!(dev->plane_mask & BIT(i))) {
		str_append(r->line, sizeof(r->line), "; plane %u has no port", i);
		return;
	}
	status_reason(plane, &d->verdicts[i], reason, sizeof(reason));
	str_append(r->line, sizeof(r->line), "; plane %u (%s) %s%s%s", i, plane->port_name,
		   plane->state == MPNIC_STATE_UP ? "impaired" : mpnic_state_name(plane->state),
		   reason[0] ? ": " : "", reason);
}

/* Sorts the planes into good and bad, and returns those that still carry data. */
static uint32_t sort_planes(struct result *r, const struct mpnic_dev *dev,
			    const struct diagnosis *d)
{
	uint32_t usable = 0;

	for_each_plane(i, d->plane_mask) {
		const struct mpnic_verdict *v = &d->verdicts[i];
		bool up = (dev->plane_mask & BIT(i)) && dev->planes[i].state == MPNIC_STATE_UP;

		if (!up || verdict_is_wide(v))
			r->bad |= BIT(i);
		else if (d->answered)
			r->good |= BIT(i);
		if (up && !(verdict_is_wide(v) && v->symptom >= MPNIC_SYMPTOM_MTU))
			usable |= BIT(i);
	}
	return usable;
}

static void judge(struct result *r, const struct survey *s, const struct diagnosis *d,
		  int min_planes)
{
	const struct mpnic_dev *dev = s->dev;
	int total = __builtin_popcount(d->plane_mask), named = 0, bad;

	if (mpnic_dev_lacks_key(dev)) {
		r->health = HEALTH_CRITICAL;
		snprintf(r->line, sizeof(r->line),
			 "%s has no key, so it admits no peer; see: mpctl doctor", dev->ifname);
		return;
	}
	if (!dev->running) {
		r->health = HEALTH_CRITICAL;
		snprintf(r->line, sizeof(r->line), "%s is down", dev->ifname);
		return;
	}
	if (!sort_planes(r, dev, d))
		worsen(r, HEALTH_CRITICAL);
	bad = __builtin_popcount(r->bad);
	if (bad)
		worsen(r, total - bad < min_planes ? HEALTH_CRITICAL : HEALTH_DEGRADED);
	if (d->answered) {
		snprintf(r->line, sizeof(r->line), "%s has %d of %d planes healthy", dev->ifname,
			 total - bad, total);
	} else {
		worsen(r, HEALTH_UNKNOWN);
		snprintf(r->line, sizeof(r->line), "%s has no fresh evidence: %s", dev->ifname,
			 s->limited ? "probes were rate-limited" :
			 s->count ? "no peer answered" : "no peer was found");
	}
	if (total - bad < min_planes) {
		worsen(r, HEALTH_CRITICAL);
		str_append(r->line, sizeof(r->line), ", and needs %d", min_planes);
	}
	for_each_plane(i, r->bad) {
		if (named++ < PLANES_NAMED)
			name_plane(r, dev, d, i);
	}
	if (bad > PLANES_NAMED)
		str_append(r->line, sizeof(r->line), "; and %d more", bad - PLANES_NAMED);
}

static void device_json(struct json_object *obj, const struct mpnic_dev *dev,
			const struct result *r, const struct diagnosis *d)
{
	json_add_text(obj, "ifname", dev->ifname);
	json_add_text(obj, "health", healths[r->health].name);
	json_add_planes(obj, "good_planes", r->good);
	json_add_planes(obj, "bad_planes", r->bad);
	json_add_number(obj, "peers_answered", d->answered);
}

/* Says what the configuration asks for and the host lacks. */
static bool lacks_device(const char *name, struct result *r)
{
	struct devices all;
	int err = mpnic_dev_list(client(), &all.dev, &all.count);

	if (err == -ENOPKG && daemon_configured())
		snprintf(r->line, sizeof(r->line),
			 "mpnic is configured, but its module is not loaded and could not be");
	else if (!err && !configured_absent(all, name, r->line, sizeof(r->line)) && !all.count &&
		 daemon_configured())
		snprintf(r->line, sizeof(r->line), "mpnic is configured, but there is no device");
	free(all.dev);
	return r->line[0];
}

static int run_check(const struct call *call)
{
	int min_planes = (int)opt_uint(call, "min-planes", 1, MPNIC_MAX_PLANES, 0);
	struct json_object *doc, *devices = NULL;
	bool daemon_missing = false;
	static struct diagnosis d;
	struct result host = {};
	struct survey *surveys;
	struct devices all;

	if (lacks_device(call->argv[0], &host))
		return report(HEALTH_CRITICAL, host.line, NULL);
	all = devices_named(call->argv[0]);
	if (!all.count)
		return report(HEALTH_UNKNOWN, "there is no mpnic device", NULL);
	surveys = survey_run(all, NULL);
	doc = json_output ? emit_document() : NULL;
	if (doc)
		devices = json_add_array(doc, "devices");
	for (size_t i = 0; i < all.count; i++) {
		struct result r = {};

		diagnose(&all.dev[i], &surveys[i], &d);
		judge(&r, &surveys[i], &d, min_planes);
		worsen(&host, r.health);
		str_append(host.line, sizeof(host.line), "%s%s", i ? "; " : "", r.line);
		daemon_missing |= d.daemon == -ENOENT || d.daemon == -ESTALE;
		if (devices)
			device_json(json_add_object(devices, NULL), &all.dev[i], &r, &d);
	}
	free(surveys);
	if (daemon_missing && daemon_configured()) {
		worsen(&host, HEALTH_DEGRADED);
		str_append(host.line, sizeof(host.line), "; mpnicd is configured but not running");
	}
	return report(host.health, host.line, doc);
}

const struct command cmd_check = {
	.name = "check",
	.args = "[DEV]",
	.summary = "Probe, then give one line and a monitoring exit code",
	.details = "Exits with 0 if healthy, 1 if degraded, 2 if critical, and 3 if unknown: no\n"
		   "peer answered, or the check itself failed. A fault at the ports of only\n"
		   "some peers does not count against this host.",
	.max_args = 1,
	.opts = {
		{ "min-planes", "N", "be critical with fewer healthy planes than this" },
	},
	.run = run_check,
	.failed = check_failed,
};
