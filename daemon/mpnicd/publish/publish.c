// SPDX-License-Identifier: GPL-2.0
/* The verdicts, the metrics, the "online" flag and systemd's status line. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "lib/health/published.h"
#include "lib/netlink/names.h"
#include "lib/util/clock.h"
#include "lib/util/files.h"
#include "lib/util/json.h"
#include "lib/util/text.h"
#include "mpnicd/daemon.h"

#define METRICS_FILE	"mpnic.prom"
#define ONLINE_FILE	"online"
#define METRICS_MS	5000

static void add_plane(struct json_object *o, const struct device *d, unsigned int index)
{
	const struct mpnic_plane *now = &d->dev.planes[index];
	bool present = d->dev.plane_mask & BIT(index);

	json_add_number(o, "plane", index);
	json_add_text(o, "port_name", present ? now->port_name : "");
	json_add_text(o, "state", mpnic_state_name(health_plane_state(&d->status, index)));
	json_add_number(o, "weight", present ? d->policy.planes[index].weight : 0);
	json_add_number(o, "hold_ms", present ? d->policy.planes[index].hold_ms : 0);
	json_add_number(o, "since_ms", d->planes[index].since_wall_ms);
	json_object_object_add(o, "verdict",
			       mpnic_verdict_to_json(&d->planes[index].ruling.verdict));
	json_object_object_add(o, "rdma_probes", rdma_report_to_json(&d->roce.ports[index].report));
}

static int write_verdicts(const struct daemon *dm, bool running)
{
	struct json_object *root = json_object_new_object(), *list;
	char node[MPNIC_NODE_STRLEN];
	const struct device *d;
	int err;

	json_add_number(root, "version", MPNIC_PUBLISHED_VERSION);
	json_add_number(root, "time_ms", realtime_ms());
	json_add_number(root, "monotonic_ms", dm->now);
	json_add_number(root, "pid", getpid());
	json_object_object_add(root, "running", json_object_new_boolean(running));
	json_add_number(root, "loaded_monotonic_ms", dm->loaded_ms);
	list = json_add_array(root, "config_faults");
	for (unsigned int i = 0; i < problems_count(); i++)
		if (problem_owner(i) == PROBLEM_CONFIG)
			json_add_text(list, NULL, problem_text(i));
	list = json_add_array(root, "problems");
	for (unsigned int i = 0; i < problems_count(); i++)
		json_object_array_add(list, json_object_new_string(problem_text(i)));

	list = json_add_array(root, "devices");
	TAILQ_FOREACH(d, &dm->devices, entry) {
		struct json_object *o = json_add_object(list, NULL), *planes;

		json_add_text(o, "ifname", d->name);
		json_add_text(o, "file", d->setup ? d->setup->config->path : "");
		json_add_number(o, "id", d->dev.id);
		json_add_text(o, "node", mpnic_node_format(&d->dev.node, node));
		json_add_text(o, "health", health_name(d->health.health));
		json_add_number(o, "since_ms", d->status.reach_since_ms);
		json_add(o, "reach", mpnic_reach_to_json(&d->status.reach));
		planes = json_add_array(o, "planes");
		for_each_plane(i, d->plane_mask)
			add_plane(json_add_object(planes, NULL), d, i);
	}
	err = file_replace_json(mpnic_run_dir(), MPNIC_VERDICTS_FILE, root, false);
	json_object_put(root);
	return err;
}

static int write_metrics(const struct daemon *dm)
{
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	int err;

	if (!out)
		return -errno;
	metrics_print(dm, realtime_ms(), out);
	err = fclose(out) ? -errno : file_replace(mpnic_run_dir(), METRICS_FILE, text, len, false);
	free(text);
	return err;
}

/* By the kernel's own state: the network is online before any peer is. */
static unsigned int count_up(const struct device *d)
{
	unsigned int up = 0;

	for_each_plane(i, d->dev.plane_mask)
		up += d->dev.planes[i].state == MPNIC_STATE_UP;
	return up;
}

/* A host that is online stays so while a new daemon checks its addresses again. */
static bool is_online(const struct daemon *dm, bool was_online)
{
	const struct setup *setup;
	const struct device *d;

	if (dm->file_unused)
		return false;
	TAILQ_FOREACH(setup, &dm->setups, entry) {
		if (!setup->online)
			return false;
	}
	TAILQ_FOREACH(d, &dm->devices, entry) {
		if (d->duplicates.found)
			return false;
		if (d->setup && d->setup->config->n_ports &&
		    (!d->dev.running || !count_up(d) || (d->duplicates.unchecked && !was_online)))
			return false;
	}
	return true;
}

static int flag_online(const struct daemon *dm)
{
	char path[PATH_MAX];
	bool was_online = !access(path_join(path, mpnic_run_dir(), ONLINE_FILE), F_OK);

	if (!is_online(dm, was_online)) {
		unlink(path);
		return 0;
	}
	return was_online ? 0 : file_replace(mpnic_run_dir(), ONLINE_FILE, "", 0, false);
}

static void update_status(struct daemon *dm)
{
	char raw[sizeof(dm->status)] = "", status[sizeof(dm->status)];
	const struct device *d;

	TAILQ_FOREACH(d, &dm->devices, entry) {
		str_append(raw, sizeof(raw), "%s%s: %d of %d planes up, %s", *raw ? "; " : "",
			   d->name, __builtin_popcount(d->health.carrying),
			   __builtin_popcount(d->plane_mask), health_name(d->health.health));
		if (d->status.reach.trouble)
			str_append(raw, sizeof(raw), ", %s", d->status.reach.summary);
		for_each_plane(i, d->plane_mask) {
			const struct mpnic_verdict *v = &d->planes[i].ruling.verdict;

			if (v->symptom)
				str_append(raw, sizeof(raw), ", plane %u %s (%s)", i,
					   mpnic_symptom_name(v->symptom),
					   mpnic_blame_name(v->blame));
		}
	}
	if (!*raw)
		str_copy(raw, "No devices", sizeof(raw));
	if (problems_count())
		str_append(raw, sizeof(raw), "; %s", problem_text(0));
	if (strcmp(text_escape(status, sizeof(status), raw), dm->status))
		sd_notifyf(0, "STATUS=%s", status);
	str_copy(dm->status, status, sizeof(dm->status));
}

void publish(struct daemon *dm, bool running)
{
	int err = flag_online(dm);

	if (dm->publish_due || dm->now - dm->metrics_ms >= METRICS_MS ||
	    problems_of(PROBLEM_PUBLISH)) {
		dm->metrics_ms = dm->now;
		err = write_metrics(dm) ?: err;
	}
	err = write_verdicts(dm, running) ?: err;
	if (err)
		problem(PROBLEM_PUBLISH, "cannot publish verdicts and metrics in %s: %s",
			mpnic_run_dir(), strerror(-err));
	problems_settle(PROBLEM_PUBLISH);
	update_status(dm);
	dm->published_ms = dm->now;
	dm->publish_due = false;
}
