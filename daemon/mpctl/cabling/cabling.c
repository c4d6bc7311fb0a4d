// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpctl/cabling/compare.h"
#include "mpctl/cabling/csv.h"
#include "mpctl/cabling/lldp.h"
#include "mpctl/cabling/wiring.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"

#define PROBES		3
#define PROBED_PEERS	32
#define TRIES		2

struct outcome {
	struct wiring heard;
	bool one_segment;
};

static bool any_fault(const struct findings *findings, size_t from)
{
	for (size_t i = from; i < findings->count; i++) {
		if (findings->list[i].severity != SEVERITY_NOTE)
			return true;
	}
	return false;
}

static struct outcome listen_once(struct mpnic_dev *dev, struct findings *findings)
{
	struct wiring wiring = {};
	bool one_segment;

	discover_surely(dev, false);
	if (!dev->peers)
		discover_nearby(dev);
	/* Sessions tell the peers' names and which of their ports are down, and cross routers. */
	for (int i = 0; i < PROBES; i++) {
		sleep_ms(WIRING_FRESH_MS / (PROBES + 1));
		mpnic_probe_sample(client(), dev->id, PROBED_PEERS);
	}
	sleep_ms(WIRING_FRESH_MS / (PROBES + 1));
	device_refresh(dev);
	peers_walk(dev, wiring_add, &wiring);
	one_segment = wiring_judge(dev, &wiring, findings);
	return (struct outcome){ wiring, one_segment };
}

/* Discovery is not repaired, so a fault has to show twice. */
static struct outcome examine(struct mpnic_dev *dev, struct findings *findings)
{
	size_t before = findings->count;
	struct outcome outcome = {};

	device_must_run(dev);
	for (int try = 0; try < TRIES && (!try || any_fault(findings, before)); try++) {
		findings->count = before;
		free(outcome.heard.witnesses);
		outcome = listen_once(dev, findings);
	}
	return outcome;
}

static void draw(const struct mpnic_dev *dev, const struct wiring *heard)
{
	for_each_plane(i, dev->plane_mask) {
		const struct witness *far = wiring_neighbour(heard, &dev->planes[i]);

		if (far)
			say("  %s (plane %u) --- %s (plane %s)", dev->planes[i].port_name, i,
			    far->name, format_planes(far->hears[i]).s);
	}
}

static const char *layout_text(const struct mpnic_dev *dev, struct outcome seen, bool noted)
{
	uint32_t direct = wiring_direct_planes(dev);

	if (direct)
		return direct == dev->plane_mask ? "every port is cabled straight to a host" :
		       "every port is on its own plane, or cabled straight to a host";
	if (seen.one_segment)
		return "all ports share one segment";
	return noted ? "every port that was checked is on its own plane" :
		       "every port is on its own plane";
}

/* Returns the words for a host that agrees with the plan. */
static const char *compare(const struct mpnic_dev *dev, const struct plan *plan,
			   struct json_object *lldp, struct findings *findings)
{
	const struct links *links = device_ports_here(dev) ? host_links() : NULL;
	struct comparison c = { plan, links, lldp, findings };
	uint32_t switched = plan_compare(&c, dev);

	if (switched == dev->plane_mask)
		return ", as planned";
	return switched ? ", as planned (the plan names only some ports' switches)" :
			  ", as planned (the plan names no switches)";
}

static void write_plan(FILE *out, struct devices all, struct json_object *lldp)
{
	fprintf(out, "host,%sport,plane,switch,switch_port\n",
		all.count > 1 ? "mpnic_device," : "");
	for_each_device(dev, all) {
		for_each_plane(i, dev->plane_mask) {
			struct lldp_neighbour n;
			bool known = lldp_find(lldp, dev->planes[i].port_name, &n);

			csv_put(out, dev->name, false);
			if (all.count > 1)
				csv_put(out, dev->ifname, false);
			csv_put(out, dev->planes[i].port_name, false);
			fprintf(out, "%u,", i);
			csv_put(out, known ? lldp_switch(&n) : "", false);
			csv_put(out, known ? lldp_switch_port(&n) : "", true);
		}
	}
}

/* A site's whole plan may be there, so nothing is overwritten. */
static void export(const char *path, struct devices all, struct json_object *lldp)
{
	FILE *out = path[0] ? fopen(path, "wxe") : stdout;

	if (!out)
		die(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
	if (!lldp)
		warning("lldpd does not answer, so the plan names no switches");
	write_plan(out, all, lldp);
	if (path[0] && fclose(out)) {
		int err = errno;

		unlink(path);
		die(EXIT_FAILED, "cannot write %s: %s", path, strerror(err));
	}
}

static void ports_json(struct json_object *list, const struct mpnic_dev *dev,
		       const struct wiring *heard, struct json_object *lldp)
{
	for_each_plane(i, dev->plane_mask) {
		const struct witness *far = wiring_neighbour(heard, &dev->planes[i]);
		struct json_object *obj = json_add_object(list, NULL);
		struct lldp_neighbour n;
		bool known = lldp_find(lldp, dev->planes[i].port_name, &n);

		json_add_text(obj, "host", dev->name);
		json_add_text(obj, "ifname", dev->ifname);
		json_add_text(obj, "port_name", dev->planes[i].port_name);
		json_add_number(obj, "plane", i);
		json_add_text(obj, "switch", known ? lldp_switch(&n) : NULL);
		json_add_text(obj, "switch_port", known ? lldp_switch_port(&n) : NULL);
		json_add_text(obj, "neighbour", far ? far->name : NULL);
		json_add_number_if(obj, "neighbour_plane", far,
				   far ? __builtin_ctz(far->hears[i]) : 0);
	}
}

static int run_cabling(const struct call *call)
{
	const char *expect = opt_text(call, "expect"), *export_to = opt_text(call, "export");
	struct json_object *lldp = NULL, *doc = NULL, *ports = NULL;
	static struct switches switches;
	struct findings findings = {};
	struct plan plan = {};
	struct devices all;
	int code;

	if (expect && !plan_load(&plan, expect))
		die(EXIT_USAGE, "%s: %s", expect, plan.error);
	all = devices_needed(call->argv[0]);
	if (expect || export_to)
		lldp = lldp_read(opt_text(call, "lldp-socket"));
	if (json_output) {
		doc = emit_document();
		ports = json_add_array(doc, "ports");
	}
	for_each_device(dev, all) {
		size_t before = findings.count;
		struct outcome seen = examine(dev, &findings);
		const char *planned = expect ? compare(dev, &plan, lldp, &findings) : "";

		if (ports)
			ports_json(ports, dev, &seen.heard, lldp);
		else if (!export_to && !any_fault(&findings, before))
			say("%s: %s%s; %zu peer%s heard.", dev->ifname,
			    layout_text(dev, seen, findings.count > before), planned,
			    seen.heard.count, plural(seen.heard.count));
		if (!ports && !export_to)
			draw(dev, &seen.heard);
		free(seen.heard.witnesses);
	}
	if (export_to && any_fault(&findings, 0)) {
		findings_warn(&findings);
		die(EXIT_FAILED, "no plan is written from a host whose cabling is in doubt");
	}
	if (export_to && (export_to[0] || !doc))
		export(export_to, all, lldp);
	/* Notes must not end up in the plan. */
	if (export_to && !doc) {
		findings_warn(&findings);
		findings = (struct findings){};
	}
	code = findings_report(&findings, doc);
	lldp_remember(all, lldp, &switches);
	json_object_put(lldp);
	plan_free(&plan);
	return code;
}

const struct command cmd_cabling = {
	.name = "cabling",
	.args = "[DEV]",
	.summary = "Find ports that are cabled to the wrong plane",
	.details = "Probes at once, and exits with 1 if a port is miscabled or cannot be checked.\n"
		   "A plan is a CSV file of at most 16 MiB, with the columns host, port, plane\n"
		   "and, to compare with what lldpd hears, switch and switch_port.",
	.max_args = 1,
	.opts = {
		{ "expect", "FILE", "also compare this host with the site's plan" },
		{ "export", "[FILE]", "print this host's part of the plan, or write a new file" },
		{ "lldp-socket", "FILE", "lldpd's control socket, if it is not the usual one" },
	},
	.run = run_cabling,
};
