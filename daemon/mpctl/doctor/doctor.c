// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/health/published.h"
#include "lib/netlink/names.h"
#include "mpctl/cabling/wiring.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/module.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/pinger.h"
#include "mpctl/doctor/doctor.h"
#include "mpctl/show/roce.h"

/* A host of another wire version that has been silent this long may be gone. */
#define FOREIGN_RECENT_MS	(10 * 60 * 1000)

static bool is_link_local(const struct mpnic_addr *addr)
{
	return addr->len == 16 && addr->bytes[0] == 0xfe && (addr->bytes[1] & 0xc0) == 0x80;
}

struct gathering {
	struct exam *exam;
	struct mpnic_addr any[MPNIC_MAX_PLANES][2];
};

static int gather(const struct mpnic_peer *peer, void *arg)
{
	struct gathering *g = arg;
	struct mpnic_sighting s;
	bool fresh = probe_sighting(g->exam->probe, peer, &s);

	for_each_plane(i, peer->path_mask) {
		enum mpnic_symptom symptom = fresh ? s.paths[i].symptom : MPNIC_SYMPTOM_NONE;
		const struct mpnic_addr *addr = &peer->paths[i].address;
		struct plane_exam *p = &g->exam->planes[i];
		bool ipv6 = addr->len == 16;

		if (!addr->len)
			continue;
		p->on_link[ipv6]++;
		g->any[i][ipv6] = *addr;
		if (!fresh)
			continue;
		*(ipv6 ? &p->ipv6 : &p->ipv4) = true;
		p->suffers |= symptom == MPNIC_SYMPTOM_NO_ANSWER;
		if (!ipv6 && (!p->peer_ipv4.len || symptom))
			p->peer_ipv4 = *addr;
		if (symptom == MPNIC_SYMPTOM_NO_ROUTE) {
			p->unrouted = true;
			p->unrouted_to = *addr;
		} else if (symptom == MPNIC_SYMPTOM_MTU) {
			p->mtu_fails = true;
			p->mtu_peer = peer->node;
		}
	}
	return 0;
}

static void gather_planes(struct exam *e)
{
	struct gathering g = { .exam = e };

	peers_walk(e->dev, gather, &g);
	for_each_plane(i, e->dev->plane_mask) {
		const struct mpnic_plane *plane = &e->dev->planes[i];
		struct plane_exam *p = &e->planes[i];

		/* Peers behind a router share its neighbour entry. */
		for (int ipv6 = 0; ipv6 < 2; ipv6++) {
			if (p->on_link[ipv6] && !is_link_local(&g.any[i][ipv6]) &&
			    route_lookup(host_rtnl(), &g.any[i][ipv6], NULL, 0).gateway.len)
				p->on_link[ipv6] = 1;
		}
		if (e->answered)
			continue;
		p->suffers = e->dev->running;
		for (unsigned int a = 0; a < plane->n_addresses; a++)
			*(plane->addresses[a].len == 16 ? &p->ipv6 : &p->ipv4) = true;
	}
}

static bool explained(const struct exam *e, int plane)
{
	for (size_t i = 0; i < e->findings->count; i++) {
		const struct finding *f = &e->findings->list[i];

		if (f->severity == SEVERITY_ERROR && !strcmp(f->ifname, e->dev->ifname) &&
		    (plane < 0 || f->plane == plane))
			return true;
	}
	return false;
}

/* On a device that has a file, a reload may undo "mpctl set". */
static void fix_key(struct finding *f, const struct mpnic_dev *dev)
{
	const struct config *config = configured(dev);
	const char *file = config ? config_key_file(config) : mpnic_default_key_file();

	finding_fix(f, "give every host the same %s ('mpctl key new' makes one), ", file);
	if (config && config->keys.open)
		str_append(f->fix, sizeof(f->fix), "remove NoKey= from %s, ", config->path);
	if (config && (config->n_ports || config->key_file[0] || config->keys.open))
		str_append(f->fix, sizeof(f->fix), "then run: systemctl reload mpnicd");
	else
		str_append(f->fix, sizeof(f->fix), "then run: mpctl set %s --key-file %s",
			   dev->ifname, file);
}

static void examine_device(const struct exam *e)
{
	const struct mpnic_dev *dev = e->dev;

	if (!dev->running)
		finding_fix(finding_add(e->findings, "device", SEVERITY_ERROR, dev, NULL,
					"the device is down"),
			    "ip link set %s up", dev->ifname);
	if (!dev->moved && !device_has_address(dev))
		finding_fix(finding_add(e->findings, "device", SEVERITY_NOTE, dev, NULL,
					"the device has no address"),
			    "ip addr add ADDRESS/LENGTH dev %s", dev->ifname);
	if (mpnic_dev_lacks_key(dev))
		fix_key(finding_add(e->findings, "no-key", SEVERITY_ERROR, dev, NULL,
				    "the device has no key, so it admits no peer"), dev);
	if (dev->open)
		fix_key(finding_add(e->findings, "empty-key", SEVERITY_NOTE, dev, NULL,
				    "the device is open to anyone who can send UDP on a plane"),
			dev);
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

static uint64_t rise(const struct exam *e, unsigned int plane, int attr)
{
	return e->dev->planes[plane].stats[attr] - e->before.planes[plane].stats[attr];
}

/* Old counts matter only while no peer answers. */
static uint64_t strays(const struct exam *e, unsigned int plane, int attr)
{
	return e->answered ? rise(e, plane, attr) : e->dev->planes[plane].stats[attr];
}

static void examine_strangers(const struct exam *e)
{
	enum severity severity = e->answered ? SEVERITY_WARNING : SEVERITY_ERROR;
	const struct mpnic_plane *wrong_fabric = NULL, *wrong_key = NULL;
	const struct mpnic_dev *dev = e->dev;

	for_each_plane(i, dev->plane_mask) {
		if (!wrong_fabric && strays(e, i, MPNIC_A_PLANE_STATS_RX_WRONG_FABRIC))
			wrong_fabric = &dev->planes[i];
		if (!wrong_key && strays(e, i, MPNIC_A_PLANE_STATS_RX_WRONG_KEY))
			wrong_key = &dev->planes[i];
	}
	if (wrong_fabric)
		finding_fix(finding_add(e->findings, "fabric-id", severity, dev, wrong_fabric,
					"port %s has heard packets of fabric id %u, and this device has %u",
					wrong_fabric->port_name, wrong_fabric->foreign_fabric_id,
					dev->fabric_id),
			    "%s", configured(dev) ?
			    "set the same FabricId= on every host, reload, and delete the device" :
			    "make the device with the same --fabric-id on every host");
	if (wrong_key && !mpnic_dev_lacks_key(dev))
		fix_key(finding_add(e->findings, "key", severity, dev, wrong_key,
				    "port %s has heard packets under %s", wrong_key->port_name,
				    dev->open ? "a key, and this device has none" :
				    "another key than this device's"), dev);
}

struct sender_search {
	const struct mpnic_plane *plane;
	char name[MPNIC_NAME_LEN + 1];
	bool upgraded;
};

/* A host that was a peer before it changed its version is known by name. */
static int match_sender(const struct mpnic_peer *peer, void *arg)
{
	struct sender_search *s = arg;
	const struct mpnic_stranger *sender = &s->plane->strangers[MPNIC_ODDITY_VERSION];
	unsigned int i = s->plane->index;

	if (sender->has_node ? !memcmp(&peer->node, &sender->node, sizeof(peer->node)) :
	    peer->path_mask & BIT(i) &&
	    !memcmp(&peer->paths[i].address, &sender->address, sizeof(sender->address))) {
		str_copy(s->name, peer->name, sizeof(s->name));
		s->upgraded = peer->state == MPNIC_PEER_STATE_UP && peer->heard_ms < sender->heard_ms;
	}
	return 0;
}

static void examine_foreign_sender(const struct exam *e, const struct mpnic_plane *plane)
{
	const struct mpnic_stranger *sender = &plane->strangers[MPNIC_ODDITY_VERSION];
	enum severity severity = e->answered ? SEVERITY_WARNING : SEVERITY_ERROR;
	char address[MPNIC_ADDR_STRLEN], node[MPNIC_NODE_STRLEN];
	struct sender_search s = { .plane = plane };
	const struct mpnic_dev *dev = e->dev;

	peers_walk(dev, match_sender, &s);
	if (s.upgraded)
		return;
	if (!s.name[0] && sender->has_node)
		snprintf(s.name, sizeof(s.name), "node %s", mpnic_node_format(&sender->node, node));
	finding_fix(finding_add(e->findings, "wire-version", severity, dev, plane,
				"%s at %s on plane %u (%s) sent wire version %u, %s ago, and this host speaks only %u",
				s.name[0] ? s.name : "the host",
				mpnic_addr_format(&sender->address, address), plane->index,
				plane->port_name, sender->value, format_span(sender->heard_ms).s,
				dev->wire_version),
		    "upgrade mpnic on %s host, and reload its module",
		    sender->value < dev->wire_version ? "that" : "this");
}

static bool is_recent(const struct exam *e, const struct mpnic_stranger *sender)
{
	return sender->seen && (!e->answered || sender->heard_ms < FOREIGN_RECENT_MS);
}

/* A host sends on every plane, and is named once if its packets say who it is. */
static void examine_wire_versions(const struct exam *e)
{
	const struct mpnic_plane *planes = e->dev->planes;
	uint32_t named = 0;

	for_each_plane(i, e->dev->plane_mask) {
		const struct mpnic_stranger *sender = &planes[i].strangers[MPNIC_ODDITY_VERSION];
		bool again = false;

		for_each_plane(j, sender->has_node ? named : 0)
			again |= !memcmp(&sender->node, &planes[j].strangers[MPNIC_ODDITY_VERSION].node, MPNIC_NODE_LEN);
		if (again || !is_recent(e, sender))
			continue;
		named |= BIT(i);
		examine_foreign_sender(e, &planes[i]);
	}
}

static void examine_plane(const struct exam *e, const struct mpnic_plane *plane)
{
	const struct mpnic_verdict *v = &e->diagnosis.status.planes[plane->index].verdict;
	const struct plane_exam *p = &e->planes[plane->index];
	char text[MPNIC_ADDR_STRLEN];

	if (explained(e, plane->index))
		return;
	if (p->unrouted)
		finding_fix(finding_add(e->findings, "route", SEVERITY_ERROR, e->dev, plane,
					"no route leads to the peer at %s through port %s",
					mpnic_addr_format(&p->unrouted_to, text), plane->port_name),
			    "ip route add NETWORK/LENGTH via ROUTER dev %s", plane->port_name);
	else if (p->mtu_fails)
		examine_path_mtu(e, plane);
	else if (!wiring_is_one_segment(e->dev) &&
		 (plane->hears_own || rise(e, plane->index, MPNIC_A_PLANE_STATS_RX_WRONG_PLANE)))
		finding_fix(finding_add(e->findings, "cabling", SEVERITY_ERROR, e->dev, plane,
					"port %s hears packets of another plane", plane->port_name),
			    "see: mpctl cabling %s", e->dev->ifname);
	if (!explained(e, plane->index) && verdict_costs_plane(v) && v->symptom >= MPNIC_SYMPTOM_LOSS)
		finding_fix(finding_add(e->findings, "plane", SEVERITY_ERROR, e->dev, plane,
					"plane %u: %s", plane->index, v->summary),
			    "see: mpctl why %s %u", e->dev->ifname, plane->index);
}

static void examine(struct exam *e)
{
	const struct mpnic_dev *dev = e->dev;

	diagnose(dev, e->probe, &e->diagnosis);
	e->answered = e->diagnosis.status.reach.answering;
	gather_planes(e);
	examine_device(e);
	if (device_ports_here(dev)) {
		ports_examine(dev, dev->plane_mask, e->findings);
		stack_examine(e);
	}
	examine_strangers(e);
	examine_wire_versions(e);
	for_each_plane(i, dev->plane_mask)
		examine_plane(e, &dev->planes[i]);
	if (!e->answered && !explained(e, -1))
		finding_fix(finding_add(e->findings, "peers", SEVERITY_WARNING, dev, NULL,
					"no peer answers on any port"),
			    "check that another host's device is up, with fabric id %u, UDP port %u and the same key; on routed planes, check each port's routes and ping that host once",
			    dev->fabric_id, dev->udp_port);
}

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

static void examine_devices(struct devices all, struct findings *findings)
{
	struct exam *exams = must(calloc(all.count + 1, sizeof(*exams)));
	struct probe *probes;

	examine_version(all.dev->version, findings);
	for (size_t i = 0; i < all.count; i++)
		exams[i].before = all.dev[i];
	probes = probe_run(all, NULL);
	for (size_t i = 0; i < all.count; i++) {
		struct roce_view roce;

		exams[i].dev = &all.dev[i];
		exams[i].probe = &probes[i];
		exams[i].findings = findings;
		examine(&exams[i]);
		roce_view(&all.dev[i], &roce);
		roce_examine(&all.dev[i], roce.soft, findings);
	}
	free(probes);
	free(exams);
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
		examine_devices(devices_needed(call->argv[0]), &findings);
	examine_daemon(&findings);
	if (!findings.count && !json_output)
		say("Nothing is wrong.");
	return findings_report(&findings, json_output ? emit_document() : NULL);
}

const struct command cmd_doctor = {
	.name = "doctor",
	.args = "[DEV]",
	.summary = "Check the host's set-up, and print the fix for each problem",
	.details = "Checks the module, ports, MTU along each plane, routes, rp_filter, firewall,\n"
		   "conntrack, neighbour table, offloads, fabric id, key, wire version and daemon.\n"
		   "It changes nothing, and exits with 1 on an error or a warning, but not on a\n"
		   "note.",
	.max_args = 1,
	.run = run_doctor,
};
