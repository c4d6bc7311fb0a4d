// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "mpctl/cabling/lldp.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/discover.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/account.h"
#include "mpctl/diagnose/obstacle.h"
#include "mpctl/diagnose/pinger.h"
#include "mpctl/diagnose/way.h"
#include "mpctl/show/status.h"

/* Says how a peer is, and sets the planes that fail towards it. */
static enum health describe_peer(struct exam *e, const struct mpnic_peer *peer,
				 uint32_t *troubled, struct obstacle *o, char *buf, size_t size)
{
	const struct probe *p = e->probe;
	struct word name = format_peer(peer->name, &peer->node);
	struct mpnic_sighting sighting;
	bool answering = probe_sighting(p, peer, &sighting), all_well = true;
	uint32_t planes = p->dev->plane_mask & ~peer->elsewhere;
	enum health health = health_of_peer(&sighting, planes, troubled);

	if (!answering) {
		snprintf(buf, size, "%s answers on no plane", name.s);
		if (peer->heard_ms != MPNIC_NEVER)
			str_append(buf, size, ", and was last heard %s ago",
				   format_span(peer->heard_ms).s);
		obstacle_to_peer(e, peer, o);
		str_append(buf, size, ".");
		return health;
	}
	snprintf(buf, size, "%s answers", name.s);
	for_each_plane(i, planes) {
		const struct mpnic_path_sighting *seen = &sighting.paths[i];
		enum mpnic_reason reason = peer->path_mask & BIT(i) ? peer->paths[i].reason :
								      MPNIC_REASON_NO_PLANE;
		char brief[128] = "no answer yet";

		if (*troubled & BIT(i))
			mpnic_verdict_brief(&(struct mpnic_verdict){
				.symptom = seen->symptom ?: MPNIC_SYMPTOM_LOSS,
			}, brief, sizeof(brief));
		else if (!reason && seen->tested)
			continue;
		str_append(buf, size, "%s plane %u (%s): %s", all_well ? ", but on" : ";", i,
			   p->dev->planes[i].port_name, reason ? reason_text(reason) : brief);
		if (seen->direction)
			str_append(buf, size, ", %s", direction_text(seen->direction));
		all_well = false;
	}
	if (all_well)
		str_append(buf, size, " well on every plane%s",
			   peer->elsewhere ? " that leads to it" : "");
	str_append(buf, size, ".");
	return health;
}

/* That no peer answered is said once, not for each plane. */
static uint32_t remarkable_planes(const struct mpnic_status *s)
{
	uint32_t planes = 0;

	for_each_plane(i, s->plane_mask) {
		enum standing standing = health_of_plane(s, i);

		if (s->reach.answering ? standing != STANDING_GOOD :
		    standing != STANDING_UNPROVEN &&
		    (s->planes[i].verdict.symptom != MPNIC_SYMPTOM_NO_ANSWER ||
		     standing == STANDING_DRAINED))
			planes |= BIT(i);
	}
	return planes;
}

static void describe_device(const struct mpnic_status *s, const struct assessment *a, char *buf,
			    size_t size)
{
	snprintf(buf, size, "%s. It ", health_name(a->health));
	buf[0] = toupper(buf[0]);
	health_describe(s, a, buf, size);
	if (s->reach.answering)
		str_append(buf, size, "; %u peer%s answered", s->reach.answering,
			   plural(s->reach.answering));
	if (a->cause == CAUSE_REACH && a->since_ms)
		str_append(buf, size, ". Since %s", format_since(a->since_ms).s);
	if (a->cause == CAUSE_DEVICE_DOWN)
		str_append(buf, size, ". Next: ip link set %s up", s->ifname);
	else if (!s->reach.answering || a->cause == CAUSE_REACH)
		str_append(buf, size, ". Next: mpctl doctor");
	else
		str_append(buf, size, ".");
}

/* What was asked about. With neither planes, a peer nor an address, it is the whole device. */
struct subject {
	const char *name;
	uint32_t planes;
	const struct mpnic_peer *peer;
	struct mpnic_addr address;	/* of a host's device; it may be no peer's */
	struct way way;			/* in its place, to one on another interface */
};

/* Returns the planes to give an account of. */
static uint32_t examine_device(const struct exam *e, bool all)
{
	const struct mpnic_status *s = &e->diagnosis.status;
	uint32_t suspect = 0, planes = remarkable_planes(s);

	for_each_plane(i, s->plane_mask)
		suspect |= !e->answered || health_plane_has_fault(s, i) ? BIT(i) : 0;
	exam_planes(e, suspect);
	for_each_plane(i, suspect)
		planes |= account_cause(e, i) ? BIT(i) : 0;
	for_each_plane(i, s->plane_mask & e->diagnosis.jobs.plane_mask)
		planes |= e->diagnosis.jobs.planes[i].out ? BIT(i) : 0;
	return all ? s->plane_mask : planes;
}

static void explain(const struct probe *p, const struct subject *what,
		    const struct switches *switches, struct json_object *devices)
{
	enum health peer_health = HEALTH_UNKNOWN;
	struct json_object *list = NULL;
	const struct mpnic_dev *dev = p->dev;
	uint32_t planes = what->planes;
	struct findings findings = {};
	struct obstacle obstacle = {};
	char summary[2 * sizeof(obstacle.text)] = "";
	char text[MPNIC_ADDR_STRLEN];
	struct assessment a;
	static struct exam e;

	exam_begin(&e, p, &findings);
	a = health_of_host(&e.diagnosis.status, 0);
	if (what->way.dev)
		way_describe(&what->way,
			     what->peer ? format_peer(what->peer->name, &what->peer->node).s :
					  "a peer", summary, sizeof(summary));
	if (what->peer) {
		str_append(summary, sizeof(summary), "%s", what->way.dev ? " " : "");
		peer_health = describe_peer(&e, what->peer, &planes, &obstacle,
					    summary + strlen(summary),
					    sizeof(summary) - strlen(summary));
		if (!obstacle.kind && what->address.len)
			obstacle_in_routes(dev, &what->address, &obstacle);
	} else if (what->address.len) {
		mpnic_addr_format(&what->address, text);
		snprintf(summary, sizeof(summary), strcmp(text, what->name) ?
			 "There is no peer at %s (%s)." : "There is no peer at %s.", text,
			 what->name);
		obstacle_to_address(&e, &what->address, &obstacle);
	} else if (!what->way.dev) {
		describe_device(&e.diagnosis.status, &a, summary, sizeof(summary));
	}
	if (obstacle.kind)
		str_append(summary, sizeof(summary), " %s", obstacle.text);
	if (what->name)
		exam_planes(&e, planes);
	else
		planes = examine_device(&e, devices);

	if (devices) {
		struct json_object *obj = json_add_object(devices, NULL);

		json_add_text(obj, "ifname", dev->ifname);
		status_add_health(obj, &e.diagnosis.status, &a);
		json_add_text(obj, "summary", summary);
		json_add_node(obj, "node", what->peer ? &what->peer->node : NULL);
		json_add_text(obj, "peer_health", what->peer ? health_name(peer_health) : NULL);
		json_add_text(obj, "obstacle", obstacle.kind);
		json_add_text(obj, "way", way_name(&what->way));
		list = json_add_array(obj, "planes");
	} else if (!what->planes) {
		snprintf(text, sizeof(text), "%s: ", dev->ifname);
		paragraph(text, summary);
	}
	for_each_plane(i, planes) {
		if (!devices && !what->planes)
			putchar('\n');
		account_give(&e, i, switches,
			     what->name || health_of_plane(&e.diagnosis.status, i) != STANDING_GOOD,
			     list);
	}
	free(findings.list);
}

static bool has_port_at(const struct mpnic_peer *peer, const struct mpnic_addr *addr)
{
	for_each_plane(i, peer->path_mask)
		if (mpnic_addr_equal(&peer->paths[i].address, addr))
			return true;
	return false;
}

/* A name may lead to a peer by way of its address, and an address by way of its name. */
static struct mpnic_dev *find_host(struct devices all, struct subject *what,
				   struct mpnic_peer *peer, struct nearest *near)
{
	struct mpnic_dev *dev = discover_peer(all, what->name, peer, near);
	bool typed = mpnic_addr_parse(what->name, &what->address);
	struct nearest none = { .word = "" };
	char other[256];

	if (dev && typed && has_port_at(peer, &what->address))
		what->address.len = 0;
	if (!dev && !typed && !hosts_address(all, what->name, &what->address))
		return NULL;
	if (!dev && !typed)
		dev = discover_peer(all, mpnic_addr_format(&what->address, other), peer, &none);
	what->peer = dev ? peer : NULL;
	if (dev)
		return dev;
	dev = device_towards(all, &what->address);
	/* A silent peer's neighbour entry is soon gone. */
	if (hosts_name(&what->address, other, sizeof(other)) &&
	    peer_match(dev, other, peer, &none) && peer->state != MPNIC_PEER_STATE_UP)
		what->peer = peer;
	return dev;
}

static struct mpnic_dev *find_accelerated(struct devices all, struct subject *what,
					  struct mpnic_peer *peer)
{
	struct nearest none = { .word = "" };
	struct way *way = &what->way;
	struct mpnic_addr addr;

	if ((!mpnic_addr_parse(what->name, &addr) && !hosts_address(all, what->name, &addr)) ||
	    !way_inside(all, &addr, way))
		return NULL;
	if (way->detour.has_node ?
	    !mpnic_peer_get(client(), way->dev->id, &way->detour.node, peer) :
	    peer_match(way->dev, what->name, peer, &none))
		what->peer = peer;
	return way->dev;
}

/* Narrows the devices to the one that has the subject. */
static void find_subject(struct devices *all, struct subject *what, struct mpnic_peer *peer)
{
	struct nearest near = { .word = what->name };
	const char *name = what->name;
	struct mpnic_dev *found;
	uint64_t number;

	if (parse_uint(name, UINT32_MAX, &number)) {
		if (all->count > 1)
			die(EXIT_USAGE, "there are %zu devices; name one, as in: mpctl why %s %s",
			    all->count, all->dev->ifname, name);
		if (number >= MPNIC_MAX_PLANES ||
		    !(configured_missing_planes(all->dev) & BIT(number)))
			number = plane_named(all->dev, name)->index;
		what->planes = BIT(number);
		return;
	}
	for_each_device(dev, *all) {
		const struct mpnic_plane *plane = plane_match(dev, name);

		if (plane) {
			*all = (struct devices){ dev, 1 };
			what->planes = BIT(plane->index);
			return;
		}
		nearest_offer(&near, dev->ifname);
		for_each_plane(i, dev->plane_mask)
			nearest_offer(&near, dev->planes[i].port_name);
	}
	found = find_accelerated(*all, what, peer) ?: find_host(*all, what, peer, &near);
	if (what->address.len && !what->peer && way_outside(*all, &what->address, &what->way)) {
		found = what->way.dev;
		what->address.len = 0;
	}
	if (!found)
		die(EXIT_NOT_FOUND, "there is no device, plane or peer '%s'; did you mean '%s'?",
		    name, near.best);
	*all = (struct devices){ found, 1 };
}

static int run_why(const struct call *call)
{
	struct json_object *doc = NULL, *devices = NULL;
	static struct switches switches;
	static struct pinger pinger;
	struct subject what = {};
	struct probe *probes;
	struct devices all;
	bool no_peer;

	if (!call->argc)
		devices_needed(NULL);
	all = devices_and_subject(call, &what.name);
	if (what.name)
		find_subject(&all, &what, &pinger.peer);
	no_peer = what.address.len && !what.peer;
	probes = probe_run(all, what.peer, PROBE_PATIENT);
	pinger.dev = all.dev;
	if (what.peer)
		pinger_read(&pinger);
	lldp_recall(all, opt_text(call, "lldp-socket"), &switches);
	if (json_output) {
		doc = emit_document();
		devices = json_add_array(doc, "devices");
	}
	for (size_t i = 0; i < all.count; i++) {
		if (i && !doc)
			putchar('\n');
		explain(&probes[i], &what, &switches, devices);
	}
	/* As for any name that is no peer's. */
	if (doc && no_peer) {
		json_add_text(doc, "error", json_text(json_element(doc, "devices", 0), "summary"));
		json_add_number(doc, "exit_code", EXIT_NOT_FOUND);
	}
	if (doc)
		emit_print(doc);
	free(probes);
	return no_peer ? EXIT_NOT_FOUND : EXIT_OK;
}

const struct command cmd_why = {
	.name = "why",
	.args = "[DEV] [PLANE|PEER]",
	.summary = "Say what is at fault, on what evidence, since when, and what to do",
	.details = "Probes a few peers first, and adds what mpnicd knows if it runs. With no\n"
		   "plane or peer it explains every plane that is not healthy. For an address, or\n"
		   "a name in /etc/hosts, that is no peer's, it says what is in the way, and exits\n"
		   "with 3. With Accelerate=, it says which way traffic to the address goes.",
	.max_args = 2,
	.opts = {
		{ "lldp-socket", "FILE", "lldpd's control socket, if it is not the usual one" },
	},
	.run = run_why,
};
