// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "lib/config/config.h"
#include "lib/config/networks.h"
#include "lib/health/published.h"
#include "lib/netlink/names.h"
#include "mpctl/cli/configured.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/module.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/diagnose.h"
#include "mpctl/show/roce.h"
#include "mpctl/show/status.h"

/* Shares come from this long a look at the counters, if they move by enough segments. */
#define SHARE_WINDOW_MS		30
#define SHARE_MIN_SEGMENTS	8

struct view {
	const struct mpnic_dev *dev;
	bool live;			/* shares are of the present, not of all time */
	double share[MPNIC_MAX_PLANES];	/* negative if there was no traffic */
	struct diagnosis diagnosis;
	struct roce_view roce;
};

struct capacity {
	unsigned int planes;
	unsigned int planes_up;
	uint64_t total;		/* Mbit/s; 0 if no port tells its speed */
	uint64_t left;
};

static struct capacity capacity_of(const struct mpnic_status *s)
{
	struct capacity c = {};
	uint32_t fastest = 0;

	for_each_plane(i, s->plane_mask)
		fastest = MAX(fastest, s->planes[i].speed);
	for_each_plane(i, s->plane_mask) {
		/* A port without carrier has no speed; it is taken to be like the rest. */
		uint32_t speed = s->planes[i].speed ?: fastest;

		c.planes++;
		c.total += speed;
		if (health_plane_state(s, i) == MPNIC_STATE_UP) {
			c.planes_up++;
			c.left += speed;
		}
	}
	return c;
}

void status_summary(const struct mpnic_status *s, char *buf, size_t size)
{
	struct capacity c = capacity_of(s);

	snprintf(buf, size, "%u of %u plane%s up", c.planes_up, c.planes, plural(c.planes));
	if (c.total)
		str_append(buf, size, ", %g of %g Gbit/s", (double)c.left / 1e3,
			   (double)c.total / 1e3);
}

void status_reason(const struct mpnic_plane *plane, const struct mpnic_verdict *v, char *buf,
		   size_t size)
{
	buf[0] = '\0';
	if (v && v->symptom)
		mpnic_verdict_brief(v, buf, size);
	else if (plane->reason != MPNIC_REASON_DRAIN && plane->reason != MPNIC_REASON_HELD)
		str_copy(buf, reason_text(plane->reason), size);

	if (plane->drain) {
		str_append(buf, size, "%s%s%s%s%s", buf[0] ? "; drained " : "",
			   plane->drain_user[0] ? "by " : "", plane->drain_user,
			   plane->drain_note[0] && plane->drain_user[0] ? ": " : "",
			   plane->drain_note);
	} else if (plane->hold_ms) {
		str_copy(buf, plane->hold_note[0] ? plane->hold_note : "held out by mpnicd", size);
		str_append(buf, size, " (%s left)", format_span(plane->hold_ms).s);
	} else if (plane->state == MPNIC_STATE_UP) {
		if (!buf[0] && plane->failed_peers)
			str_append(buf, size, "fails to %u of %u peers", plane->failed_peers,
				   plane->active_peers);
		if (plane->weight < MPNIC_MAX_WEIGHT)
			str_append(buf, size, "%sweight %u%%", buf[0] ? "; " : "",
				   plane->weight * 100 / MPNIC_MAX_WEIGHT);
	}
}

static uint64_t carried(const struct mpnic_plane *plane, bool bytes)
{
	if (bytes)
		return plane->stats[MPNIC_A_PLANE_STATS_TX_BYTES] +
		       plane->stats[MPNIC_A_PLANE_STATS_RX_BYTES];
	return plane->stats[MPNIC_A_PLANE_STATS_TX_SEGMENTS] +
	       plane->stats[MPNIC_A_PLANE_STATS_RX_SEGMENTS];
}

static uint64_t carried_since(const struct mpnic_plane *now, const struct mpnic_plane *before,
			      bool bytes)
{
	return carried(now, bytes) - MIN(carried(now, bytes), carried(before, bytes));
}

static void measure_shares(struct view *v, const struct mpnic_dev *before)
{
	const struct mpnic_dev *dev = v->dev;
	uint64_t segments = 0;
	double sum = 0;

	for_each_plane(i, dev->plane_mask)
		segments += carried_since(&dev->planes[i], &before->planes[i], false);
	v->live = segments >= (uint64_t)SHARE_MIN_SEGMENTS * __builtin_popcount(dev->plane_mask);
	for_each_plane(i, dev->plane_mask) {
		const struct mpnic_plane *plane = &dev->planes[i];

		v->share[i] = (double)(v->live ? carried_since(plane, &before->planes[i], true) :
				       carried(plane, true));
		sum += v->share[i];
	}
	for_each_plane(i, dev->plane_mask)
		v->share[i] = sum > 0 ? v->share[i] / sum : -1;
}

static bool has_active_peers(const struct mpnic_dev *dev)
{
	for_each_plane(i, dev->plane_mask) {
		if (dev->planes[i].active_peers)
			return true;
	}
	return false;
}

static void stats_json(struct json_object *to, const uint64_t *stats, unsigned int count,
		       const char *(*name)(unsigned int attr))
{
	struct json_object *obj = json_add_object(to, "stats");

	for (unsigned int i = 0; i < count; i++) {
		if (name(i))
			json_add_number(obj, name(i), stats[i]);
	}
}

static void foreign_json(struct json_object *plane, const struct mpnic_stranger *sender)
{
	struct json_object *obj;

	if (!sender->seen) {
		json_add_null(plane, "foreign_sender");
		return;
	}
	obj = json_add_object(plane, "foreign_sender");
	json_add_number(obj, "wire_version", sender->value);
	json_add_addr(obj, "address", &sender->address);
	if (sender->has_node)
		json_add_node(obj, "node", &sender->node);
	else
		json_add_null(obj, "node");
	json_add_number(obj, "heard_ms", sender->heard_ms);
}

static void keys_json(struct json_object *obj, const struct mpnic_dev *dev)
{
	char text[MPNIC_FINGERPRINT_STRLEN];
	struct json_object *list;

	json_add_flag(obj, "has_key", dev->has_key);
	json_add_flag(obj, "open", dev->open);
	list = json_add_array(obj, "key_fingerprints");
	for (unsigned int i = 0; i < dev->n_fingerprints; i++)
		json_add_text(list, NULL, mpnic_fingerprint_format(&dev->fingerprints[i], text));
}

static void networks_json(struct json_object *obj, const struct mpnic_dev *dev)
{
	struct json_object *list = json_add_array(obj, "accelerate");
	char text[PREFIX_STRLEN];

	for (unsigned int i = 0; i < dev->n_networks; i++)
		json_add_text(list, NULL, prefix_format(&dev->networks[i], text));
}

static void plane_json(struct json_object *obj, const struct view *v, const struct mpnic_plane *p)
{
	const struct mpnic_status *s = &v->diagnosis.status;
	const struct plane_status *judged = &s->planes[p->index];
	enum mpnic_state state = health_plane_state(s, p->index);
	struct json_object *addresses;

	json_add_number(obj, "plane", p->index);
	json_add_number(obj, "port_ifindex", p->port);
	json_add_text(obj, "port_name", p->port_name);
	json_add_text(obj, "state", mpnic_state_name(state));
	json_add_text(obj, "reason", mpnic_reason_name(health_plane_reason(s, p->index)));
	json_add_text(obj, "standing", standing_name(health_of_plane(s, p->index)));
	json_add_number_if(obj, "since", judged->since_ms, judged->since_ms / 1000);
	json_add_number_if(obj, "speed", p->speed, p->speed);
	json_add_number(obj, "mtu", p->mtu);
	addresses = json_add_array(obj, "addresses");
	for (unsigned int i = 0; i < p->n_addresses; i++)
		json_add_addr(addresses, NULL, &p->addresses[i]);
	json_add_flag(obj, "drain", p->drain);
	json_add_text(obj, "drain_reason", p->drain ? p->drain_note : NULL);
	json_add_text(obj, "drain_user", p->drain ? p->drain_user : NULL);
	json_add_number_if(obj, "drain_time", p->drain, p->drain_time);
	json_add_number(obj, "weight", p->weight);
	json_add_number(obj, "hold_ms", p->hold_ms);
	json_add_text(obj, "hold_reason", p->hold_ms ? p->hold_note : NULL);
	json_add_number(obj, "lease_ms", p->lease_ms);
	json_add_number(obj, "active_peers", p->active_peers);
	json_add_number(obj, "failed_peers", p->failed_peers);
	json_add_number_if(obj, "rtt_ns", p->rtt_ns, p->rtt_ns);
	json_add_number_if(obj, "loss_ppm", p->active_peers, p->loss_ppm);
	json_add_number(obj, "hears_own", p->hears_own);
	json_add_number_if(obj, "foreign_fabric_id", p->has_foreign_fabric_id,
			   p->foreign_fabric_id);
	foreign_json(obj, &p->strangers[MPNIC_ODDITY_VERSION]);
	if (v->share[p->index] < 0)
		json_add_null(obj, "share");
	else
		json_add_real(obj, "share", v->share[p->index]);
	if (judged->verdict.symptom || judged->verdict.tested ||
	    (v->diagnosis.from_daemon & BIT(p->index)))
		json_add(obj, "verdict", mpnic_verdict_to_json(&judged->verdict));
	else
		json_add_null(obj, "verdict");
	roce_json(obj, &v->roce, p);
	jobs_json(obj, &v->diagnosis.jobs, p->index);
	stats_json(obj, p->stats, ARRAY_SIZE(p->stats), mpnic_plane_stat_name);
}

void status_add_health(struct json_object *obj, const struct mpnic_status *s,
		       const struct assessment *a)
{
	json_add_text(obj, "health", health_name(a->health));
	json_add_text(obj, "cause", cause_name(s, a->cause));
	json_add_number_if(obj, "since", a->since_ms, a->since_ms / 1000);
	json_add(obj, "reach", mpnic_reach_to_json(&s->reach));
}

static void device_json(struct json_object *obj, const struct view *v)
{
	const struct mpnic_dev *dev = v->dev;
	const struct mpnic_status *s = &v->diagnosis.status;
	struct assessment a = health_of_host(s, 0);
	struct capacity c = capacity_of(s);
	struct json_object *planes;

	json_add_number(obj, "id", dev->id);
	json_add_text(obj, "ifname", dev->ifname);
	json_add_number(obj, "ifindex", dev->ifindex);
	json_add_flag(obj, "moved", dev->moved);
	json_add_flag(obj, "running", dev->running);
	status_add_health(obj, s, &a);
	json_add_number(obj, "mtu", dev->mtu);
	json_add_node(obj, "mac", &dev->mac);
	json_add_node(obj, "node", &dev->node);
	json_add_number(obj, "fabric_id", dev->fabric_id);
	json_add_number(obj, "udp_port", dev->udp_port);
	keys_json(obj, dev);
	json_add_number_if(obj, "hold_ms", dev->give_up_ms, dev->give_up_ms);
	json_add_number(obj, "host_bits", dev->host_bits);
	networks_json(obj, dev);
	json_add_text(obj, "name", dev->name);
	json_add_text(obj, "version", dev->version);
	json_add_number(obj, "wire_version", dev->wire_version);
	json_add_number(obj, "peers", dev->peers);
	json_add_number(obj, "tx_held", dev->tx_held);
	json_add_number(obj, "rx_held", dev->rx_held);
	json_add_number(obj, "planes_up", c.planes_up);
	json_add_number_if(obj, "capacity", c.total, c.left);
	json_add_number_if(obj, "capacity_total", c.total, c.total);
	json_add_flag(obj, "share_live", v->live);
	json_add_flag(obj, "daemon", !v->diagnosis.daemon);
	json_add_flag(obj, "daemon_missing", s->daemon_missing);
	json_add_text(obj, "soft_roce", v->roce.soft[0] ? v->roce.soft : NULL);
	roce_add_others(obj);
	json_add_flag(obj, "nccl_plugin", v->roce.plane_mask && jobs_plugin_installed());
	json_add_planes(obj, "missing_planes", s->missing);
	json_add_planes(obj, "unused_planes", configured_unused_planes(dev));
	planes = json_add_array(obj, "planes");
	for_each_plane(i, dev->plane_mask)
		plane_json(json_add_object(planes, NULL), v, &dev->planes[i]);
	stats_json(obj, dev->stats, ARRAY_SIZE(dev->stats), mpnic_dev_stat_name);
}

static void plane_row(struct table *t, const struct view *v, const struct mpnic_plane *p)
{
	const struct mpnic_status *s = &v->diagnosis.status;
	enum mpnic_state state = health_plane_state(s, p->index);
	char reason[512];

	status_reason(p, &s->planes[p->index].verdict, reason, sizeof(reason));
	table_cell(t, COLOUR_NONE, "%u", p->index);
	table_cell(t, COLOUR_NONE, "%s", p->port_name);
	table_cell(t, state_colour(state), "%s", mpnic_state_name(state));
	table_cell(t, COLOUR_NONE, "%s", format_speed(p->speed).s);
	if (v->share[p->index] < 0)
		table_cell(t, COLOUR_NONE, "-");
	else
		table_cell(t, COLOUR_NONE, "%.0f%%", 100 * v->share[p->index]);
	table_cell(t, COLOUR_NONE, "%s", format_ns(p->rtt_ns).s);
	table_cell(t, COLOUR_NONE, "%s", p->active_peers ? format_ppm(p->loss_ppm).s : "-");
	table_cell(t, state == MPNIC_STATE_UP ? COLOUR_WARN : COLOUR_NONE, "%s", reason);
}

static void keys_text(const struct mpnic_dev *dev)
{
	char first[MPNIC_FINGERPRINT_STRLEN], second[MPNIC_FINGERPRINT_STRLEN];

	mpnic_fingerprint_format(&dev->fingerprints[0], first);
	mpnic_fingerprint_format(&dev->fingerprints[1], second);
	if (dev->open)
		say("No key: anyone who can send UDP on a plane can join.");
	else if (dev->n_fingerprints == 1)
		say("Key fingerprint: %s", first);
	else if (dev->n_fingerprints)
		say("Key fingerprints: %s (in use), %s (also accepted)", first, second);
}

static void networks_text(const struct mpnic_dev *dev)
{
	char list[MPNIC_MAX_NETWORKS * PREFIX_STRLEN] = "";

	networks_format(dev->networks, dev->n_networks, list, sizeof(list));
	if (dev->n_networks)
		say("Accelerates %s", list);
}

static void health_text(const struct mpnic_status *s)
{
	struct assessment a = health_of_host(s, 0);
	char line[1024] = "";

	health_describe(s, &a, line, sizeof(line));
	if (a.since_ms)
		str_append(line, sizeof(line), "; since %s", format_time(a.since_ms / 1000).s);
	if (a.cause == CAUSE_DEVICE_DOWN)
		str_append(line, sizeof(line), "; start it with: ip link set %s up", s->ifname);
	else if (a.cause == CAUSE_NO_EVIDENCE)
		str_append(line, sizeof(line), "; to probe, run: mpctl check");
	else if (a.cause == CAUSE_NO_KEY || a.cause == CAUSE_REACH)
		str_append(line, sizeof(line), "; see: mpctl doctor");
	put(COLOUR_NONE, "Health: ");
	put(health_colour(a.health), "%s", health_name(a.health));
	say("; %s %s", s->ifname, line);
}

static void device_text(const struct view *v)
{
	const struct mpnic_dev *dev = v->dev;
	const struct mpnic_status *s = &v->diagnosis.status;
	char summary[128];
	struct table t;

	status_summary(s, summary, sizeof(summary));
	put(COLOUR_BOLD, "%s", dev->ifname);
	if (dev->moved)
		put(COLOUR_NONE, " (id:%u, %s)", dev->id,
		    device_ports_here(dev) || if_nametoindex(dev->ifname) == dev->ifindex ?
		    "moved" : "the host's");
	say(": %s, %u peer%s, MTU %u%s", summary, dev->peers, plural(dev->peers), dev->mtu,
	    v->live || !dev->running ? "" : ", idle");
	table_start(&t, ">PLANE PORT STATE >SPEED >SHARE >RTT >LOSS REASON");
	for_each_plane(i, dev->plane_mask)
		plane_row(&t, v, &dev->planes[i]);
	table_end(&t);
	for_each_plane(i, s->missing)
		say("Plane %u is configured, but its port is missing.", i);
	roce_text(dev, &v->roce, false);
	jobs_text(&v->diagnosis.jobs);
	networks_text(dev);
	keys_text(dev);
	health_text(s);
}

/* Returns the JSON document, or prints text. */
static struct json_object *describe(struct devices all, bool watch, bool probe, bool json)
{
	struct mpnic_dev *before = must(calloc(all.count + 1, sizeof(*before)));
	struct json_object *doc = NULL, *list = NULL;
	struct probe *probes = NULL;
	bool active = false;

	for (size_t i = 0; i < all.count; i++) {
		before[i] = all.dev[i];
		active |= watch && has_active_peers(&all.dev[i]);
	}
	if (probe && all.count)
		probes = probe_run(all, NULL, PROBE_BRIEF);
	else if (active)
		sleep_ms(SHARE_WINDOW_MS);
	if (json) {
		doc = emit_document();
		json_add_text(doc, "host", host_name());
		json_add_number(doc, "time", time(NULL));
		list = json_add_array(doc, "devices");
	} else if (!all.count) {
		say("There is no mpnic device. Make one with: mpctl create mp0 PORT...");
	}
	for (size_t i = 0; i < all.count; i++) {
		struct view v = { .dev = &all.dev[i] };

		/* One that was deleted meanwhile is shown as it was. */
		if (active && !probes)
			mpnic_dev_get(client(), all.dev[i].id, &all.dev[i]);
		measure_shares(&v, &before[i]);
		diagnose(v.dev, probes ? &probes[i] : NULL, &v.diagnosis);
		roce_view(v.dev, &v.roce);
		if (list) {
			device_json(json_add_object(list, NULL), &v);
			continue;
		}
		if (i)
			putchar('\n');
		device_text(&v);
	}
	free(probes);
	free(before);
	return doc;
}

struct json_object *status_document(struct devices all, bool probe)
{
	return describe(all, false, probe, true);
}

/* absent is a clause about configured devices that do not exist, or empty. */
static int show(struct devices all, bool watch, bool probe, const char *absent)
{
	struct json_object *doc = describe(all, watch, probe, json_output);

	if (absent[0] && doc)
		json_add_text(doc, "absent", absent);
	else if (absent[0])
		say("%s.", absent);
	if (doc)
		emit_print(doc);
	return EXIT_OK;
}

int status_changed(struct mpnic_dev *dev)
{
	if (!json_output)
		return EXIT_OK;
	device_refresh(dev);
	return show((struct devices){ dev, 1 }, false, false, "");
}

int status_show(struct devices all)
{
	return show(all, true, false, "");
}

static int run_status(const struct call *call)
{
	struct devices all = devices_named(call->argv[0]);
	struct findings findings = {};
	char absent[512] = "";
	int code;

	if (!call->argv[0])
		configured_absent(all, NULL, absent, sizeof(absent));
	code = show(all, true, opt_text(call, "probe"), absent);
	/* Programs that poll the JSON should not pay for running modinfo. */
	if (all.count && !json_output)
		module_examine(all.dev->version, &findings);
	findings_warn(&findings);
	return code;
}

const struct command cmd_status = {
	.name = "status",
	.args = "[DEV]",
	.summary = "Show each plane's state and the capacity that is left",
	.details = "SHARE is of the bytes sent and received now or, on an idle device, so far.\n"
		   "RTT and LOSS are means over the active peers. Without --probe nothing is\n"
		   "sent, so the health of an idle host without mpnicd is unknown.",
	.max_args = 1,
	.opts = {
		{ "probe", NULL, "probe a few peers first, as 'check' does" },
	},
	.run = run_status,
};
