// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/diagnose.h"
#include "mpctl/show/status.h"

#define PLANES_NAMED	3
#define LINE_MAX_LEN	1024

static int report(enum health health, const char *line, struct json_object *doc)
{
	static const char *const labels[HEALTH_COUNT] = {
		[HEALTH_OK] = "HEALTHY",
		[HEALTH_DEGRADED] = "DEGRADED",
		[HEALTH_CRITICAL] = "CRITICAL",
		[HEALTH_UNKNOWN] = "UNKNOWN",
	};

	if (!json_output) {
		put(health_colour(health), "%s", labels[health]);
		say(": %s", line);
		return health;
	}
	if (!doc) {
		doc = emit_document();
		json_add_array(doc, "devices");
	}
	json_add_text(doc, "health", health_name(health));
	json_add_number(doc, "exit_code", health);
	json_add_text(doc, "message", line);
	emit_print(doc);
	return health;
}

static int check_failed(const char *message)
{
	return report(HEALTH_UNKNOWN, message, NULL);
}

static void name_plane(char *line, const struct mpnic_dev *dev, const struct mpnic_status *s,
		       unsigned int i)
{
	enum standing standing = health_of_plane(s, i);
	char reason[384];

	if (standing == STANDING_MISSING)
		return str_append(line, LINE_MAX_LEN, "; plane %u has no port", i);
	status_reason(&dev->planes[i], &s->planes[i].verdict, reason, sizeof(reason));
	str_append(line, LINE_MAX_LEN, "; plane %u (%s) %s%s%s", i, dev->planes[i].port_name,
		   standing_name(standing), reason[0] ? ": " : "", reason);
}

static void describe(char *line, const struct probe *p, const struct mpnic_status *s,
		     const struct assessment *a, int min_planes)
{
	int bad = __builtin_popcount(a->bad), named = 0;

	str_append(line, LINE_MAX_LEN, "%s%s ", line[0] ? "; " : "", s->ifname);
	health_describe(s, a, line, LINE_MAX_LEN);
	if (a->cause == CAUSE_NO_KEY || (a->cause == CAUSE_REACH && a->health == HEALTH_CRITICAL))
		return str_append(line, LINE_MAX_LEN, "; see: mpctl doctor");
	if (a->cause == CAUSE_DEVICE_DOWN)
		return;
	if (a->cause == CAUSE_NO_EVIDENCE && p->limited)
		str_append(line, LINE_MAX_LEN, "; probes were rate-limited");
	if (a->health == HEALTH_CRITICAL && min_planes)
		str_append(line, LINE_MAX_LEN, ", and needs %d", min_planes);
	for_each_plane(i, a->bad) {
		if (named++ < PLANES_NAMED)
			name_plane(line, p->dev, s, i);
	}
	if (bad > PLANES_NAMED)
		str_append(line, LINE_MAX_LEN, "; and %d more", bad - PLANES_NAMED);
}

static void device_json(struct json_object *obj, const struct mpnic_status *s,
			const struct assessment *a)
{
	json_add_text(obj, "ifname", s->ifname);
	status_add_health(obj, s, a);
	json_add_planes(obj, "good_planes", a->good);
	json_add_planes(obj, "bad_planes", a->bad);
	json_add_number(obj, "peers_answered", s->reach.answering);
}

/* Says what the configuration asks for and the host lacks. */
static bool lacks_device(const char *name, char *line)
{
	struct devices all;
	int err = mpnic_dev_list(client(), &all.dev, &all.count);

	if (err == -ENOPKG && daemon_configured())
		snprintf(line, LINE_MAX_LEN,
			 "mpnic is configured, but its module is not loaded and could not be");
	else if (!err && !configured_absent(all, name, line, LINE_MAX_LEN) && !all.count &&
		 daemon_configured())
		snprintf(line, LINE_MAX_LEN, "mpnic is configured, but there is no device");
	free(all.dev);
	return line[0];
}

static int run_check(const struct call *call)
{
	int min_planes = (int)opt_uint(call, "min-planes", 1, MPNIC_MAX_PLANES, 0);
	struct json_object *doc, *devices = NULL;
	enum health health = HEALTH_OK;
	char line[LINE_MAX_LEN] = "";
	static struct diagnosis d;
	struct probe *probes;
	struct devices all;

	if (lacks_device(call->argv[0], line))
		return report(HEALTH_CRITICAL, line, NULL);
	all = devices_named(call->argv[0]);
	if (!all.count)
		return report(HEALTH_UNKNOWN, "there is no mpnic device", NULL);
	probes = probe_run(all, NULL, PROBE_BRIEF);
	doc = json_output ? emit_document() : NULL;
	if (doc)
		devices = json_add_array(doc, "devices");
	for (const struct probe *p = probes; p->dev; p++) {
		struct assessment a;

		diagnose(p->dev, p, &d);
		a = health_of_host(&d.status, min_planes);
		health = health_worse(health, a.health);
		describe(line, p, &d.status, &a, min_planes);
		if (devices)
			device_json(json_add_object(devices, NULL), &d.status, &a);
	}
	free(probes);
	return report(health, line, doc);
}

const struct command cmd_check = {
	.name = "check",
	.args = "[DEV]",
	.summary = "Probe, then give one line and a monitoring exit code",
	.details = "Exits with 0 if healthy, 1 if degraded, 2 if critical, and 3 if unknown: the\n"
		   "host has never had a peer, or the check itself failed. A fault at the ports\n"
		   "of only some peers does not count against this host.",
	.max_args = 1,
	.opts = {
		{ "min-planes", "N", "be critical with fewer healthy planes than this" },
	},
	.run = run_check,
	.failed = check_failed,
};
