// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/health/status.h"
#include "lib/netlink/names.h"
#include "lib/util/text.h"
#include "lib/util/util.h"

/* The value, up to last, that name() calls text; or else the fallback. */
#define VALUE_NAMED(text, name, last, fallback) ({				\
	const char *wanted_ = (text);						\
	int value_ = 0;								\
										\
	while (value_ <= (last) && strcmp(wanted_, name(value_)))		\
		value_++;							\
	value_ > (last) ? (int)(fallback) : value_; })

static void clear_plane(struct plane_status *p)
{
	memset(p, 0, sizeof(*p));
	p->verdict.blame = MPNIC_BLAME_UNKNOWN;
}

static void add_missing(struct mpnic_status *s, uint32_t planes)
{
	s->missing |= planes;
	s->plane_mask |= planes;
	for_each_plane(i, planes) {
		clear_plane(&s->planes[i]);
		s->planes[i].state = MPNIC_STATE_DOWN;
		s->planes[i].reason = MPNIC_REASON_NO_PLANE;
	}
}

void status_from_dev(struct mpnic_status *s, const struct mpnic_dev *dev, uint32_t missing)
{
	memset(s, 0, offsetof(struct mpnic_status, planes));
	str_copy(s->ifname, dev->ifname, sizeof(s->ifname));
	str_copy(s->name, dev->name, sizeof(s->name));
	s->node = dev->node;
	s->running = dev->running;
	s->mtu = dev->mtu;
	s->fabric_id = dev->fabric_id;
	s->udp_port = dev->udp_port;
	s->wire_version = dev->wire_version;
	s->has_key = dev->has_key;
	s->open = dev->open;
	s->n_fingerprints = dev->n_fingerprints;
	memcpy(s->fingerprints, dev->fingerprints, sizeof(s->fingerprints));
	s->plane_mask = dev->plane_mask;
	for_each_plane(i, dev->plane_mask) {
		struct plane_status *p = &s->planes[i];

		clear_plane(p);
		str_copy(p->port_name, dev->planes[i].port_name, sizeof(p->port_name));
		p->state = dev->planes[i].state;
		p->reason = dev->planes[i].reason;
		p->speed = dev->planes[i].speed;
		p->mtu = dev->planes[i].mtu;
	}
	add_missing(s, missing & ~dev->plane_mask);
}

static void add_culprits(struct json_object *o, const char *key, const struct mpnic_culprit *who,
			 unsigned int count)
{
	struct json_object *list = json_add_array(o, key);

	for (unsigned int i = 0; i < count; i++) {
		struct json_object *peer = json_add_object(list, NULL);

		json_add_node(peer, "node", &who[i].node);
		json_add_text(peer, "name", who[i].name);
	}
}

static unsigned int read_culprits(struct json_object *o, const char *key,
				  struct mpnic_culprit who[MPNIC_BLAMED_MAX])
{
	struct json_object *peer;
	unsigned int n;

	for (n = 0; n < MPNIC_BLAMED_MAX && (peer = json_element(o, key, n)); n++) {
		mpnic_node_parse(json_text(peer, "node"), &who[n].node);
		text_escape(who[n].name, sizeof(who[n].name), json_text(peer, "name"));
	}
	return n;
}

struct json_object *mpnic_verdict_to_json(const struct mpnic_verdict *v)
{
	struct json_object *o = json_new();

	json_add_text(o, "blame", mpnic_blame_name(v->blame));
	json_add_text(o, "symptom", mpnic_symptom_name(v->symptom));
	json_add_text(o, "direction", mpnic_direction_name(v->direction));
	json_add_number(o, "tested", v->tested);
	json_add_number(o, "affected", v->affected);
	json_add_number_if(o, "loss_ppm", v->loss_ppm, v->loss_ppm);
	add_culprits(o, "blamed", v->blamed, v->n_blamed);
	json_add_text(o, "summary", v->summary);
	json_add_text(o, "evidence", v->evidence);
	json_add_text(o, "advice", v->advice);
	return o;
}

/* A symptom that only a newer program knows must not pass for none. */
void mpnic_verdict_from_json(struct json_object *o, struct mpnic_verdict *v)
{
	v->blame = VALUE_NAMED(json_text(o, "blame"), mpnic_blame_name, MPNIC_BLAME_COUNT - 1,
			       MPNIC_BLAME_UNKNOWN);
	v->symptom = VALUE_NAMED(json_text(o, "symptom"), mpnic_symptom_name,
				 MPNIC_SYMPTOM_COUNT - 1,
				 o ? MPNIC_SYMPTOM_SLOW : MPNIC_SYMPTOM_NONE);
	v->direction = VALUE_NAMED(json_text(o, "direction"), mpnic_direction_name,
				   MPNIC_DIRECTION_BOTH, MPNIC_DIRECTION_NONE);
	v->tested = json_number(o, "tested");
	v->affected = json_number(o, "affected");
	v->loss_ppm = json_number(o, "loss_ppm");
	v->n_blamed = read_culprits(o, "blamed", v->blamed);
	text_escape(v->summary, sizeof(v->summary), json_text(o, "summary"));
	text_escape(v->evidence, sizeof(v->evidence), json_text(o, "evidence"));
	text_escape(v->advice, sizeof(v->advice), json_text(o, "advice"));
}

struct json_object *mpnic_reach_to_json(const struct mpnic_reach *reach)
{
	struct json_object *o = json_new();

	json_add_text(o, "trouble", mpnic_trouble_name(reach->trouble));
	json_add_number(o, "answering", reach->answering);
	json_add_number(o, "silent", reach->silent);
	add_culprits(o, "silent_peers", reach->named, reach->n_named);
	json_add_number_if(o, "silent_ms", reach->silent && reach->silent_ms != MPNIC_NEVER,
			   reach->silent_ms);
	json_add_text(o, "summary", reach->summary);
	return o;
}

void mpnic_reach_from_json(struct json_object *o, struct mpnic_reach *reach)
{
	reach->trouble = VALUE_NAMED(json_text(o, "trouble"), mpnic_trouble_name,
				     MPNIC_TROUBLE_COUNT - 1,
				     o ? MPNIC_TROUBLE_PARTED : MPNIC_TROUBLE_NONE);
	reach->answering = json_number(o, "answering");
	reach->silent = json_number(o, "silent");
	reach->n_named = read_culprits(o, "silent_peers", reach->named);
	if (reach->n_named < MPNIC_BLAMED_MAX)
		reach->silent = reach->n_named;
	reach->silent_ms = json_member(o, "silent_ms", json_type_int) ?
			   json_number(o, "silent_ms") : MPNIC_NEVER;
	text_escape(reach->summary, sizeof(reach->summary), json_text(o, "summary"));
}

static void read_rdma(struct rdma_status *r, struct json_object *o)
{
	*r = (struct rdma_status){ .present = o, .gid_index = -1 };
	if (!o)
		return;
	r->active = !strcmp(json_text(o, "state"), rdma_state_name(RDMA_STATE_ACTIVE));
	str_copy(r->device, json_text(o, "device"), sizeof(r->device));
	r->port = json_number(o, "port");
	r->gid_index = json_member(o, "gid_index", json_type_int) ?
		       json_number(o, "gid_index") : -1;
	rdma_report_from_json(json_member(o, "probes", json_type_object), &r->probes);
}

static void read_plane(struct plane_status *p, struct json_object *o)
{
	clear_plane(p);
	str_copy(p->port_name, json_text(o, "port_name"), sizeof(p->port_name));
	p->state = VALUE_NAMED(json_text(o, "state"), mpnic_state_name, MPNIC_STATE_DRAINED,
			       MPNIC_STATE_ISOLATED);
	p->reason = VALUE_NAMED(json_text(o, "reason"), mpnic_reason_name, MPNIC_REASON_PEER_HELD,
				MPNIC_REASON_NONE);
	p->speed = json_number(o, "speed");
	p->mtu = json_number(o, "mtu");
	p->since_ms = json_number(o, "since") * 1000ULL;
	mpnic_verdict_from_json(json_member(o, "verdict", json_type_object), &p->verdict);
	read_rdma(&p->rdma, json_member(o, "rdma", json_type_object));
}

static void read_fingerprints(struct mpnic_status *s, struct json_object *device)
{
	struct json_object *text;

	while (s->n_fingerprints < MPNIC_MAX_KEYS &&
	       (text = json_element(device, "key_fingerprints", s->n_fingerprints)))
		mpnic_fingerprint_parse(json_object_get_string(text),
					&s->fingerprints[s->n_fingerprints++]);
}

static void read_other_rdma(struct mpnic_status *s, struct json_object *device)
{
	struct json_object *name;

	s->knows_other_rdma = json_member(device, "other_rdma", json_type_array);
	for (; (name = json_element(device, "other_rdma", s->n_other_rdma)); s->n_other_rdma++)
		str_append(s->other_rdma, sizeof(s->other_rdma), "%s%s", s->n_other_rdma ? "," : "",
			   json_object_get_string(name));
	if (strlen(s->other_rdma) == sizeof(s->other_rdma) - 1)
		s->other_rdma[0] = '\0';
}

const struct status_idle status_idle[] = {
	{ .key = "active_peers" }, { .key = "addresses" }, { .key = "advice" },
	{ .key = "answered" }, { .key = "capacity" }, { .key = "capacity_total" },
	{ .key = "cause" }, { .key = "counters" }, { .key = "daemon" }, { .key = "direction" },
	{ .key = "drain" }, { .key = "drain_reason" }, { .key = "drain_time" },
	{ .key = "drain_user" }, { .key = "evidence" }, { .key = "failed_peers" },
	{ .key = "foreign_fabric_id" }, { .key = "foreign_sender" }, { .key = "gid" },
	{ .key = "health" }, { .key = "hears_own" }, { .key = "hold_ms" }, { .key = "hold_reason" },
	{ .key = "host_bits" }, { .key = "id" }, { .key = "ifindex" }, { .key = "lease_ms" },
	{ .key = "loss_ppm" }, { .key = "mac" }, { .key = "moved" }, { .key = "peers" },
	{ .key = "planes_up" }, { .key = "port_ifindex" }, { .key = "rtt_ns" },
	{ .key = "rx_held" }, { .key = "sent" }, { .key = "share" }, { .key = "share_live" },
	{ .key = "soft_roce" }, { .key = "standing" }, { .key = "stats" }, { .key = "strays" },
	{ .key = "tx_held" }, { .key = "version" }, { .key = "weight" }, { .key = "jobs" },
	{ "summary", NULL, true }, { "mtu", NULL, true },
	/* These say what their absence does. */
	{ "affected", "0", false }, { "blamed", "[]", false },
	{ "daemon_missing", "false", false }, { "missing_planes", "[]", false },
	{ "reason", "\"none\"", false }, { "silent", "0", false },
	{ "silent_peers", "[]", false }, { "unused_planes", "[]", false },
	{}
};

const char *status_from_json(struct mpnic_status *s, struct json_object *device)
{
	struct json_object *plane;

	memset(s, 0, offsetof(struct mpnic_status, planes));
	str_copy(s->ifname, json_text(device, "ifname"), sizeof(s->ifname));
	str_copy(s->name, json_text(device, "name"), sizeof(s->name));
	mpnic_node_parse(json_text(device, "node"), &s->node);
	s->running = json_flag(device, "running");
	s->mtu = json_number(device, "mtu");
	s->fabric_id = json_number(device, "fabric_id");
	s->udp_port = json_number(device, "udp_port");
	s->wire_version = json_number(device, "wire_version");
	s->has_key = json_flag(device, "has_key");
	s->open = json_flag(device, "open");
	read_fingerprints(s, device);
	read_other_rdma(s, device);
	s->daemon_missing = json_flag(device, "daemon_missing");
	mpnic_reach_from_json(json_member(device, "reach", json_type_object), &s->reach);
	s->reach_since_ms = json_number(device, "since") * 1000ULL;

	for (size_t n = 0; (plane = json_element(device, "planes", n)); n++) {
		uint64_t i = json_number(plane, "plane");

		if (!json_member(plane, "plane", json_type_int) || !*json_text(plane, "state"))
			return "its status has a plane without a number or a state";
		if (i >= MPNIC_MAX_PLANES || s->plane_mask & BIT(i))
			return "its status has a plane with a wrong number";
		s->plane_mask |= BIT(i);
		read_plane(&s->planes[i], plane);
	}
	for (size_t n = 0; (plane = json_element(device, "missing_planes", n)); n++) {
		uint64_t i = json_object_get_int64(plane);

		add_missing(s, i < MPNIC_MAX_PLANES ? BIT(i) & ~s->plane_mask : 0);
	}
	return NULL;
}
