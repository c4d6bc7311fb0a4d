// SPDX-License-Identifier: GPL-2.0
/* fleet: prints many hosts' planes as a table, and what is bad among them. */
#include <stdlib.h>
#include <string.h>

#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/fleet/collected.h"
#include "mpctl/fleet/faults.h"

/* Of more hosts than this, those with nothing of their own to show are only counted. */
#define SCREENFUL	40
#define MESSAGE_LEN	1536

static const struct {
	char sign;
	enum colour colour;
} marks[MARK_COUNT] = {
	[MARK_UP] = { '.', COLOUR_GOOD },
	[MARK_PEER] = { 'p', COLOUR_NONE },
	[MARK_UNKNOWN] = { 'u', COLOUR_WARN },
	[MARK_DRAINED] = { 'd', COLOUR_WARN },
	[MARK_FABRIC] = { 'F', COLOUR_BAD },
	[MARK_IMPAIRED] = { '!', COLOUR_WARN },
	[MARK_ISOLATED] = { 'I', COLOUR_BAD },
	[MARK_DOWN] = { 'X', COLOUR_BAD },
	[MARK_MISSING] = { '-', COLOUR_BAD },
};

static const char *const kinds[] = {
	[FAULT_INPUT] = "input",
	[FAULT_PLANE] = "plane",
	[FAULT_HOST] = "host",
	[FAULT_CABLE] = "cable",
};

/* The document is printed piece by piece: as one tree, it would be many times the roster's size. */
static void print_element(struct json_object *obj, bool first)
{
	char *text = emit_format(obj);

	printf("%s%s", first ? "" : ",", text);
	free(text);
	json_object_put(obj);
}

static struct json_object *fault_json(const struct fault *f)
{
	struct json_object *obj = json_new();
	char message[MESSAGE_LEN];

	snprintf(message, sizeof(message), "%s%s", f->row ? f->row->host : "", f->text);
	json_add_text(obj, "kind", kinds[f->kind]);
	json_add_text(obj, "host", f->row ? f->row->host : NULL);
	json_add_text(obj, "ifname", f->ifname[0] ? f->ifname : NULL);
	json_add_number_if(obj, "plane", f->plane >= 0, f->plane);
	json_add_text(obj, "port_name", f->row && f->plane >= 0 ? f->row->cells[f->plane].port :
								  NULL);
	json_add_text(obj, "health", f->row ? health_name(f->row->health) : NULL);
	json_add_number_if(obj, "since", f->since, f->since);
	json_add_text(obj, "message", message);
	return obj;
}

static uint32_t shown_planes(const struct row *row)
{
	return row->problem ? 0 : row->planes;
}

static bool same_cells(const struct row *a, const struct row *b)
{
	if (shown_planes(a) != shown_planes(b))
		return false;
	for_each_plane(i, shown_planes(a))
		if (a->cells[i].mark != b->cells[i].mark ||
		    a->cells[i].reason != b->cells[i].reason ||
		    strcmp(a->cells[i].port, b->cells[i].port))
			return false;
	return true;
}

/* An array that has its text already, since most hosts share it. */
static struct json_object *planes_json(const struct row *row)
{
	struct json_object *planes = must(json_object_new_array());

	for_each_plane(i, shown_planes(row)) {
		struct json_object *plane = json_add_object(planes, NULL);

		json_add_number(plane, "plane", i);
		json_add_text(plane, "port_name", row->cells[i].port);
		json_add_text(plane, "state", mark_name(row->cells[i].mark));
		json_add_text(plane, "reason", row->cells[i].reason);
	}
	json_object_set_serializer(planes, json_object_userdata_to_json_string, emit_format(planes),
				   json_object_free_userdata);
	return planes;
}

static void print_json(const struct roster *r, const struct faults *f)
{
	struct json_object *planes = NULL;

	printf("{\"schema\":%d,\"faults\":[", JSON_SCHEMA);
	for (size_t i = 0; i < f->count; i++)
		print_element(fault_json(&f->all[i]), !i);
	printf("],\"hosts\":[");
	for (const struct row *row = r->rows; row < r->rows + r->count; row++) {
		struct json_object *obj = json_new();

		if (!planes || !same_cells(row - 1, row)) {
			json_object_put(planes);
			planes = planes_json(row);
		}
		json_add_text(obj, "host", row->host);
		json_add_text(obj, "ifname", row->ifname[0] ? row->ifname : NULL);
		json_add_text(obj, "problem", row->problem);
		json_add_text(obj, "health", health_name(row->health));
		json_add_text(obj, "cause", row->cause);
		json_add_number_if(obj, "since", row->since, row->since);
		json_add_text(obj, "note", row->note);
		json_add(obj, "planes", json_object_get(planes));
		print_element(obj, row == r->rows);
	}
	json_object_put(planes);
	puts("]}");
}

static bool is_remarkable(const struct row *row)
{
	for_each_plane(i, row->planes) {
		if (row->cells[i].mark >= MARK_DRAINED)
			return true;
	}
	return row->problem || row->differs || (row->trouble && row->health != HEALTH_UNKNOWN);
}

static void print_table(const struct roster *r, bool everyone)
{
	char headings[256] = "HOST", legend[256] = "";
	size_t hidden[HEALTH_COUNT] = {};
	bool problems = false;
	uint32_t used = 0;
	struct table t;

	for_each_plane(i, r->planes)
		str_append(headings, sizeof(headings), " >%u", i);
	table_start(&t, headings);
	for (const struct row *row = r->rows; row < r->rows + r->count; row++) {
		if (!everyone && !is_remarkable(row) && row->health != HEALTH_DEGRADED) {
			hidden[row->health]++;
			continue;
		}
		problems |= !!row->problem;
		table_cell(&t, COLOUR_NONE, "%s%s%s", row->host, r->several_devices ? " " : "",
			   r->several_devices ? row->ifname : "");
		for_each_plane(i, r->planes) {
			enum mark mark;

			if (!(shown_planes(row) & BIT(i))) {
				table_cell(&t, COLOUR_BAD, "%s", row->problem ? "?" : "");
				continue;
			}
			mark = row->cells[i].mark;
			used |= BIT(mark);
			table_cell(&t, marks[mark].colour, "%c", marks[mark].sign);
		}
	}
	table_end(&t);
	for (enum health h = 0; h < HEALTH_COUNT; h++)
		if (hidden[h])
			say("(and %zu %s host%s, which --all shows)", hidden[h], health_name(h),
			    plural(hidden[h]));
	for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
		if (used & BIT(mark))
			str_append(legend, sizeof(legend), "%s%c %s", legend[0] ? "   " : "",
				   marks[mark].sign, mark_name(mark));
	}
	say("%s%s", legend, problems ? "   ? no status" : "");
}

/* A host whose status has no evidence. One that gave none, or an old one, is bad. */
static bool is_unknown(const struct fault *f)
{
	return f->kind == FAULT_HOST && f->row->health == HEALTH_UNKNOWN && !f->row->problem &&
	       !f->row->differs && !strcmp(f->text + 1, f->row->trouble);
}

static void print_fault(const struct roster *r, const struct fault *f)
{
	bool unknown = is_unknown(f);

	put(unknown ? COLOUR_WARN : COLOUR_BAD, "%s %s:",
	    f->kind == FAULT_INPUT ? "old" : unknown ? "unknown" : "bad", kinds[f->kind]);
	if (r->several_devices && f->ifname[0])
		put(COLOUR_NONE, " %s:", f->ifname);
	put(COLOUR_NONE, " %s%s", f->row ? f->row->host : "", f->text);
	if (f->since && f->kind != FAULT_INPUT)
		put(COLOUR_NONE, "; since %s", format_time(f->since).s);
	putchar('\n');
}

static void print_faults(const struct roster *r, const struct faults *faults, bool all)
{
	size_t unknown = 0, notes = 0;

	putchar('\n');
	for (size_t i = 0; i < faults->count; i++)
		if (all || !is_unknown(&faults->all[i]) || ++unknown <= SCREENFUL)
			print_fault(r, &faults->all[i]);
	if (unknown > SCREENFUL)
		say("(and %zu more unknown hosts, which --all shows)", unknown - SCREENFUL);
	for (const struct row *row = r->rows; row < r->rows + r->count; row++)
		if (row->note && (all || ++notes <= SCREENFUL))
			say("note: %s %s", row->host, row->note);
	if (notes > SCREENFUL)
		say("(and %zu more notes, which --all shows)", notes - SCREENFUL);
	if (!faults->count)
		say("No host, plane or cable is bad.");
}

static int run_fleet(const struct call *call)
{
	bool all = opt_text(call, "all");
	struct faults faults;
	struct roster r;
	int code;

	roster_read(&r, call->argv, opt_text(call, "hosts"),
		    opt_duration(call, "max-age", COLLECTED_MAX_AGE_MS) / 1000);
	if (!r.planes && r.rows->problem && !opt_text(call, "hosts"))
		die(EXIT_USAGE, "no host's status was found; %s: %s", r.rows->host,
		    r.rows->problem);
	faults_find(&faults, &r);
	if (json_output) {
		print_json(&r, &faults);
	} else {
		print_table(&r, r.count <= SCREENFUL || all);
		print_faults(&r, &faults, all);
	}
	code = faults.count ? EXIT_FAILED : EXIT_OK;
	faults_free(&faults);
	roster_free(&r);
	return code;
}

const struct command cmd_fleet = {
	.name = "fleet",
	.args = "FILE...",
	.summary = "Merge many hosts' 'status -j' into a table of hosts by planes",
	.details = "Reads plain JSON and the output of pdsh, clush, srun and Ansible; \"-\" is\n"
		   "standard input. Exits with 1 if a host, a plane or a cable is bad, or if a\n"
		   "host's health is unknown. For example:\n\n"
		   "  pdsh -w 'gpu[001-512]' mpctl status -j 2>&1 |\n"
		   "    mpctl fleet --hosts 'gpu[001-512]' -",
	.min_args = 1,
	.max_args = ANY_ARGS,
	.opts = {
		{ "all", NULL, "show the healthy hosts too, even among more than 40" },
		{ "hosts", "LIST", "the hosts to expect, such as a,b,gpu[001-128]" },
		{ "max-age", "TIME", "how old a status may be (default: 1h)" },
	},
	.run = run_fleet,
};
