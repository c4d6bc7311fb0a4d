// SPDX-License-Identifier: GPL-2.0
/* The command: the order of the checks, and those that concern the host as a whole. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/health/published.h"
#include "mpctl/cabling/lldp.h"
#include "mpctl/cabling/wiring.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/module.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/pinger.h"
#include "mpctl/doctor/doctor.h"
#include "mpctl/show/roce.h"

static void examine_daemon(struct findings *findings)
{
	struct json_object *root = NULL, *problem;
	static struct mpnic_published published;
	int err = mpnic_published_read(&(struct mpnic_dev){}, &published);
	char path[PATH_MAX];

	if ((err == -ENOENT || err == -ESTALE) && daemon_configured())
		finding_fix(finding_add(findings, "daemon", SEVERITY_ERROR, NULL, NULL,
					"mpnicd has a configuration in %s, and is not running",
					mpnic_config_dir()),
			    "systemctl enable --now mpnicd; if that fails: journalctl -u mpnicd");
	else if (err == -ESTALE)
		finding_fix(finding_add(findings, "daemon", SEVERITY_NOTE, NULL, NULL,
					"mpnicd has stopped; failover goes on without it"),
			    "systemctl restart mpnicd");
	else if (err == -EPROTO)
		finding_fix(finding_add(findings, "daemon", SEVERITY_WARNING, NULL, NULL,
					"mpnicd's verdicts are damaged, or of another version"),
			    "systemctl restart mpnicd");
	if (err && err != -ENODEV)
		return;
	snprintf(path, sizeof(path), "%s/" MPNIC_VERDICTS_FILE, mpnic_run_dir());
	json_load(path, MPNIC_PUBLISHED_VERSION, &root);
	for (size_t i = 0; (problem = json_element(root, "problems", i)); i++)
		finding_fix(finding_add(findings, "daemon", SEVERITY_WARNING, NULL, NULL,
					"mpnicd reports: %s", json_object_get_string(problem)),
			    "mend that, then run: mpnicd --check && systemctl reload mpnicd");
	json_object_put(root);
}

static void examine_version(const char *loaded, struct findings *findings)
{
	if (!module_examine(loaded, findings) && strcmp(loaded, MPNIC_VERSION) != 0)
		finding_fix(finding_add(findings, "version", SEVERITY_WARNING, NULL, NULL,
					"the loaded module is version %s, and mpctl is %s", loaded,
					MPNIC_VERSION),
			    "install mpnic-dkms and mpnic-tools from one release");
}

/* A host's only working port may be its last cable to a neighbour, of any number. */
static bool is_last_port(const struct exam *e, const struct mpnic_plane *plane)
{
	return e->answered == 1 &&
	       health_of_host(&e->diagnosis.status, 0).carrying == BIT(plane->index);
}

static bool hears_other_plane(const struct exam *e, const struct mpnic_plane *now,
			      const struct mpnic_plane *before)
{
	return now->hears_own || (!now->has_neighbour && !is_last_port(e, now) &&
				  now->stats[MPNIC_A_PLANE_STATS_RX_WRONG_PLANE] !=
				  before->stats[MPNIC_A_PLANE_STATS_RX_WRONG_PLANE]);
}

static void examine_path_mtu(const struct exam *e, const struct mpnic_plane *plane)
{
	uint32_t sizes[MPNIC_MAX_PLANES], needed = e->dev->mtu + MPNIC_OVERHEAD;
	static struct pinger p;
	struct finding *f;

	p.dev = e->dev;
	p.peer.node = e->planes[plane->index].mtu_peer;
	if (!pinger_read(&p))
		return;
	pinger_largest(&p, BIT(plane->index), sizes);
	if (sizes[plane->index] >= needed)
		return;
	f = finding_add(e->findings, "mtu", SEVERITY_ERROR, e->dev, plane,
			"from port %s, only packets of up to %u bytes reach %s, and the MTU along plane %u must be %u",
			plane->port_name, sizes[plane->index],
			format_peer(p.peer.name, &p.peer.node).s, plane->index, needed);
	finding_fix(f, "raise the MTU to %u on the switches of plane %u and on the peer's port",
		    needed, plane->index);
}

/* Causes come first, so that a verdict is given only where none was found. */
static void examine(const struct exam *e, const struct mpnic_dev *before)
{
	const struct mpnic_dev *dev = e->dev;
	struct roce_view roce;

	device_examine(e);
	networks_examine(e);
	exam_planes(e, dev->plane_mask);
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_plane *plane = &dev->planes[i];

		if (!exam_error(e, i) && e->planes[i].mtu_fails)
			examine_path_mtu(e, plane);
		if (!exam_error(e, i) && hears_other_plane(e, plane, &before->planes[i]) &&
		    !wiring_is_one_segment(dev))
			finding_fix(finding_add(e->findings, "cabling", SEVERITY_ERROR, dev, plane,
						"port %s hears packets of another plane",
						plane->port_name),
				    "see: mpctl cabling %s", dev->ifname);
	}
	strangers_examine(e, (struct stranger_query){});
	verdicts_examine(e);
	discovery_examine(e);
	duplicates_examine(e);
	if (device_ports_here(dev)) {
		transit_examine(e);
		stack_examine(e);
	}
	roce_view(dev, &roce);
	roce_examine(dev, roce.soft, e->findings);
}

static void examine_devices(struct devices all, const char *name, struct findings *findings)
{
	struct mpnic_dev *before = must(calloc(all.count, sizeof(*before)));
	static struct switches switches;
	static struct exam exam;
	char absent[512] = "";
	struct probe *probes;

	examine_version(all.dev->version, findings);
	if (!name && configured_absent(all, NULL, absent, sizeof(absent)))
		finding_fix(finding_add(findings, "device", SEVERITY_ERROR, NULL, NULL, "%s",
					absent),
			    "see why mpnicd does not make it: journalctl -u mpnicd");
	memcpy(before, all.dev, all.count * sizeof(*before));
	probes = probe_run(all, NULL, PROBE_PATIENT);
	for (size_t i = 0; i < all.count; i++) {
		exam_begin(&exam, &probes[i], findings);
		examine(&exam, &before[i]);
	}
	lldp_recall(all, NULL, &switches);
	free(probes);
	free(before);
}

static int run_doctor(const struct call *call)
{
	struct findings findings = {};
	struct mpnic_dev *devs;
	size_t count;
	int err = mpnic_dev_list(client(), &devs, &count);

	free(devs);
	if (err == -ENOPKG)
		finding_fix(finding_add(&findings, "module", SEVERITY_ERROR, NULL, NULL,
					"the mpnic module is not loaded and could not be"),
			    "%s", module_fix());
	else if (!err && !count && !call->argc)
		finding_fix(finding_add(&findings, "device", SEVERITY_ERROR, NULL, NULL,
					"there is no mpnic device"),
			    "%s", daemon_configured() ?
			    "see why mpnicd makes none: journalctl -u mpnicd" :
			    "mpctl create mp0 PORT...");
	else
		examine_devices(devices_needed(call->argv[0]), call->argv[0], &findings);
	examine_daemon(&findings);
	if (!findings.count && !json_output)
		say("Nothing is wrong.");
	return findings_report(&findings, json_output ? emit_document() : NULL);
}

const struct command cmd_doctor = {
	.name = "doctor",
	.args = "[DEV]",
	.summary = "Check the host's set-up, and print the fix for each problem",
	.details = "Gives the cause of all that 'mpctl check' objects to. It also checks the\n"
		   "module, ports, PCIe links, MTUs, routes and rules, firewall, conntrack,\n"
		   "neighbour table, offloads, addresses, keys and daemon. It changes no setting,\n"
		   "and exits with 1 on an error or a warning, but not on a note.",
	.max_args = 1,
	.run = run_doctor,
};
