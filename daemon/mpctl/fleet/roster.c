// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/host.h"
#include "mpctl/cli/output.h"
#include "mpctl/fleet/collected.h"
#include "mpctl/fleet/hostlist.h"
#include "mpctl/fleet/roster.h"

#define PROBLEM_MAX	200

const char *mark_name(enum mark mark)
{
	static const char *const names[MARK_COUNT] = {
		[MARK_UP] = "up",
		[MARK_PEER] = "peer-fault",
		[MARK_UNKNOWN] = "unknown",
		[MARK_DRAINED] = "drained",
		[MARK_FABRIC] = "fabric-fault",
		[MARK_IMPAIRED] = "impaired",
		[MARK_ISOLATED] = "isolated",
		[MARK_DOWN] = "down",
		[MARK_MISSING] = "missing",
	};

	return names[mark];
}

uint64_t earliest(uint64_t a, uint64_t b)
{
	return a && b ? MIN(a, b) : a | b;
}

struct row *roster_add(struct roster *r, const char *host, const char *problem)
{
	struct row *row;

	r->rows = grow(r->rows, r->count, sizeof(*row));
	row = &r->rows[r->count++];
	row->host = arena_text(&r->arena, host, HOSTLIST_NAME_MAX);
	row->problem = problem ? must(strndup(problem, PROBLEM_MAX)) : NULL;
	row->health = HEALTH_UNKNOWN;
	row->cause = "no-status";
	return row;
}

static void add_failure(const char *source, const char *cause, void *roster)
{
	roster_add(roster, source, cause);
}

/* Makes room for these planes' cells. */
static void add_cells(struct roster *r, struct row *row, uint32_t planes)
{
	struct cell *old = row->cells;
	unsigned int count = 0;

	for_each_plane(i, row->planes | planes)
		count = i + 1;
	row->cells = arena_alloc(&r->arena, count * sizeof(*old));
	for_each_plane(i, row->planes)
		row->cells[i] = old[i];
	row->planes |= planes;
}

void roster_add_missing(struct roster *r, struct row *row, unsigned int plane)
{
	add_cells(r, row, BIT(plane));
	row->cells[plane] = (struct cell){ .mark = MARK_MISSING, .reason = "" };
}

static void read_cell(struct row *row, const struct mpnic_status *s, unsigned int plane)
{
	static const enum mark marks[STANDING_COUNT] = {
		[STANDING_GOOD] = MARK_UP,
		[STANDING_PEER_FAULT] = MARK_PEER,
		[STANDING_PARTIAL] = MARK_PEER,
		[STANDING_UNPROVEN] = MARK_UNKNOWN,
		[STANDING_IMPAIRED] = MARK_IMPAIRED,
		[STANDING_DRAINED] = MARK_DRAINED,
		[STANDING_ISOLATED] = MARK_ISOLATED,
		[STANDING_DOWN] = MARK_DOWN,
		[STANDING_MISSING] = MARK_MISSING,
	};
	const struct plane_status *p = &s->planes[plane];
	enum mark mark = marks[health_of_plane(s, plane)];
	bool peers = p->reason == MPNIC_REASON_PEER_CARRIER ||
		     p->reason == MPNIC_REASON_PEER_DRAIN || p->reason == MPNIC_REASON_PEER_HELD ||
		     p->verdict.blame == MPNIC_BLAME_PEER;
	struct cell *cell = &row->cells[plane];

	if (mark == MARK_MISSING) {
		*cell = (struct cell){ .mark = MARK_MISSING, .reason = "" };
		return;
	}
	str_copy(cell->port, p->port_name, sizeof(cell->port));
	cell->reason = p->verdict.symptom ? mpnic_symptom_name(p->verdict.symptom) :
					    mpnic_reason_name(health_plane_reason(s, plane));
	cell->since = mark == MARK_UP ? 0 : p->since_ms / 1000;
	cell->own = mark;
	cell->mark = mark;
	if (mark != MARK_DRAINED && p->verdict.symptom && p->verdict.blame == MPNIC_BLAME_FABRIC)
		cell->mark = MARK_FABRIC;
	else if (peers && (mark == MARK_IMPAIRED || mark == MARK_ISOLATED))
		cell->mark = MARK_PEER;
}

static struct charge *charge(struct row *row, const struct mpnic_culprit *peer, uint64_t since)
{
	struct charge *c = row->charges;
	unsigned int i = 0;

	while (i < row->n_charges && (memcmp(&c[i].peer.node, &peer->node, sizeof(peer->node)) ||
				      strcmp(c[i].peer.name, peer->name)))
		i++;
	if (i == row->n_charges)
		row->charges = grow(row->charges, row->n_charges++, sizeof(*c));
	c = &row->charges[i];
	c->peer = *peer;
	c->since = earliest(c->since, since);
	return c;
}

static void read_charges(struct row *row, const struct mpnic_status *s)
{
	uint64_t ago = s->reach.silent_ms / 1000;
	bool dated = s->reach.silent_ms != MPNIC_NEVER && ago < row->time;

	for (unsigned int n = 0; n < s->reach.n_named; n++)
		charge(row, &s->reach.named[n], dated ? row->time - ago : 0)->silent = true;
	for_each_plane(i, s->plane_mask) {
		const struct plane_status *p = &s->planes[i];

		for (unsigned int n = 0; p->verdict.symptom && n < p->verdict.n_blamed; n++)
			charge(row, &p->verdict.blamed[n], p->since_ms / 1000)->planes |= BIT(i);
	}
}

/* Lost planes alone are no trouble of the host's: they may be its cables', or the fabric's. */
static void read_health(struct row *row, const struct mpnic_status *s)
{
	struct assessment a = health_of_host(s, 0);
	uint32_t drained = 0;
	char text[1024];

	row->health = a.health;
	row->cause = cause_name(s, a.cause);
	row->since = a.since_ms / 1000;
	row->parted = s->reach.trouble >= MPNIC_TROUBLE_PARTED;
	if (a.cause == CAUSE_DEVICE_DOWN) {
		row->problem = must(strdup("its device is down"));
		return;
	}
	if (a.health <= HEALTH_DEGRADED && !s->reach.trouble && !s->daemon_missing)
		return;
	text[0] = '\0';
	health_describe(s, &a, text, sizeof(text));
	for_each_plane(i, s->plane_mask)
		drained |= row->cells[i].mark == MARK_DRAINED ? BIT(i) : 0;
	if (drained && drained == s->plane_mask)
		str_append(text, sizeof(text), "; every plane is drained");
	if (a.cause == CAUSE_NO_EVIDENCE)
		str_append(text, sizeof(text), "; collect with 'mpctl status -j --probe'%s",
			   s->daemon_missing ? ", or start mpnicd" : ", or run mpnicd");
	row->trouble = must(strdup(text));
}

static uint32_t read_unused(struct json_object *device)
{
	struct json_object *plane;
	uint32_t planes = 0;

	for (size_t n = 0; (plane = json_element(device, "unused_planes", n)); n++) {
		uint64_t i = json_object_get_int64(plane);

		planes |= i < MPNIC_MAX_PLANES ? BIT(i) : 0;
	}
	return planes;
}

/* An absent device has no row, so the host's first one tells of it. */
static void read_absent(struct row *row, const char *absent)
{
	char text[1024];

	if (!absent[0] || row->health == HEALTH_CRITICAL)
		return;
	snprintf(text, sizeof(text), "lacks a device: %s", absent);
	free(row->trouble);
	row->trouble = must(strdup(text));
	row->health = HEALTH_CRITICAL;
	row->cause = "absent";
	row->since = 0;
}

static void add_status(const char *label, struct json_object *doc, void *roster)
{
	const char *absent = json_text(doc, "absent");
	static struct mpnic_status s;
	struct roster *r = roster;
	struct json_object *device;

	if (!json_element(doc, "devices", 0))
		roster_add(r, collected_name(label, doc, NULL),
			   absent[0] ? absent : "it has no mpnic device");
	for (size_t d = 0; (device = json_element(doc, "devices", d)); d++) {
		const char *problem = status_from_json(&s, device);
		struct row *row = roster_add(r, collected_name(label, doc, device), problem);

		r->several_devices |= d > 0;
		if (label && !same_host(label, row->host))
			row->label = arena_text(&r->arena, label, HOSTLIST_NAME_MAX);
		str_copy(row->ifname, s.ifname, sizeof(row->ifname));
		row->node = s.node;
		row->time = MAX(json_number(doc, "time"), 0);
		if (problem)
			continue;
		add_cells(r, row, s.plane_mask);
		for_each_plane(i, s.plane_mask)
			read_cell(row, &s, i);
		terms_from_status(&row->terms, &s);
		read_charges(row, &s);
		read_health(row, &s);
		row->unused = read_unused(device);
		read_absent(row, d ? "" : absent);
	}
}

static void free_row(struct row *row)
{
	free(row->problem);
	free(row->trouble);
	free(row->note);
	free(row->charges);
}

static int by_name(const struct row *a, const struct row *b)
{
	return strverscmp(a->host, b->host) ?: strcmp(a->ifname, b->ifname);
}

static int by_identity(const struct row *a, const struct row *b)
{
	return by_name(a, b) ?: memcmp(&a->node, &b->node, sizeof(a->node));
}

static int by_identity_and_age(const void *pa, const void *pb)
{
	const struct row *a = pa, *b = pb;

	return by_identity(a, b) ?: (a->time < b->time) - (a->time > b->time);
}

void roster_sort(struct roster *r)
{
	qsort(r->rows, r->count, sizeof(*r->rows), by_identity_and_age);
}

/* Clones of one image have one name and one node id, and only their labels differ. */
static bool is_repeat(const struct row *a, const struct row *b)
{
	return !by_identity(a, b) && (!a->label || !b->label || same_host(a->label, b->label));
}

static void drop_repeats(struct roster *r)
{
	size_t kept = 0, repeats = 0;
	const char *first = NULL;

	for (struct row *row = r->rows; row < r->rows + r->count; row++) {
		if (!kept || !is_repeat(&r->rows[kept - 1], row)) {
			r->rows[kept++] = *row;
			continue;
		}
		first = first ?: r->rows[kept - 1].host;
		repeats++;
		free_row(row);
	}
	r->count = kept;
	if (first)
		warning("%s appears more than once%s; the newest status is used", first,
			repeats > 1 ? ", and so may others" : "");
}

/* Hosts that share a name are told apart by their labels, or else by their node ids. */
static void rename_namesakes(struct roster *r)
{
	for (size_t first = 0, end; first < r->count; first = end) {
		for (end = first + 1; end < r->count && !by_name(&r->rows[first], &r->rows[end]);)
			end++;
		for (size_t i = first; end > first + 1 && i < end; i++) {
			struct row *row = &r->rows[i];
			char node[MPNIC_NODE_STRLEN], name[2 * HOSTLIST_NAME_MAX];

			snprintf(name, sizeof(name), "%s (%s)", row->host,
				 row->label ?: mpnic_node_format(&row->node, node));
			row->host = arena_text(&r->arena, name, sizeof(name));
		}
	}
}

/* A saved file is judged as of the time when it was collected. */
static void set_aside_old(struct roster *r, uint64_t max_age)
{
	uint64_t now = time(NULL);
	char text[PROBLEM_MAX];

	for (const struct row *row = r->rows; row < r->rows + r->count; row++)
		if (row->time <= now + COLLECTED_MAX_AGE_MS / 1000)
			r->newest = MAX(r->newest, MIN(row->time, now));
	r->outdated = r->newest && r->newest + max_age < now;
	for (struct row *row = r->rows; row < r->rows + r->count; row++) {
		if (!row->time || row->time + max_age >= r->newest)
			continue;
		snprintf(text, sizeof(text), "its status is %s old, or its clock is wrong",
			 format_span((now - row->time) * 1000).s);
		free(row->problem);
		row->problem = must(strdup(text));
		row->health = HEALTH_UNKNOWN;
		row->cause = "old-status";
		row->since = row->time;
	}
}

void roster_read(struct roster *r, char *const *paths, const char *expected, uint64_t max_age)
{
	*r = (struct roster){};
	arena_init(&r->arena);
	collected_read(paths, &(struct collector){
		.expected = expected, .status = add_status, .failure = add_failure, .arg = r,
	});
	roster_sort(r);
	drop_repeats(r);
	rename_namesakes(r);
	set_aside_old(r, max_age);
	for (const struct row *row = r->rows; row < r->rows + r->count; row++)
		r->planes |= row->planes;
}

void roster_free(struct roster *r)
{
	for (size_t i = 0; i < r->count; i++)
		free_row(&r->rows[i]);
	free(r->rows);
	arena_free(&r->arena);
}
