// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "mpctl/cli/emit.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/fleet/collected.h"

/* With more hosts than this, the table leaves out the healthy ones. */
#define SCREENFUL	40

/* From CELL_IMPAIRED on, the host has lost the plane, and its own port may be why. */
enum cell {
	CELL_UP,
	CELL_PEER,
	CELL_DRAINED,
	CELL_FABRIC,
	CELL_IMPAIRED,
	CELL_ISOLATED,
	CELL_DOWN,
	CELL_MISSING,
	CELLS
};

static const struct {
	char mark;
	enum colour colour;
	const char *name;
} cells[CELLS] = {
	[CELL_UP] = { '.', COLOUR_GOOD, "up" },
	[CELL_PEER] = { 'p', COLOUR_NONE, "peer-fault" },
	[CELL_DRAINED] = { 'd', COLOUR_WARN, "drained" },
	[CELL_FABRIC] = { 'F', COLOUR_BAD, "fabric-fault" },
	[CELL_IMPAIRED] = { '!', COLOUR_WARN, "impaired" },
	[CELL_ISOLATED] = { 'I', COLOUR_BAD, "isolated" },
	[CELL_DOWN] = { 'X', COLOUR_BAD, "down" },
	[CELL_MISSING] = { '-', COLOUR_BAD, "missing" },
};

/* One device of one host, or a host that gave no status. */
struct row {
	char host[128];
	char ifname[IF_NAMESIZE];
	char node[MPNIC_NODE_STRLEN];
	char problem[200];	/* why there are no cells */
	int64_t time;
	size_t group;
	uint32_t planes;
	uint32_t bad;
	struct {
		uint8_t cell;
		char port[IF_NAMESIZE];
		char reason[15];
	} plane[MPNIC_MAX_PLANES];
};

/* Devices that should have the same planes: those of one name, if a host has several. */
struct group {
	const char *ifname;
	size_t answered;
	struct {
		size_t having, bad, fabric;
	} plane[MPNIC_MAX_PLANES];
	uint32_t bad_planes;
};

struct fleet {
	struct group *groups;
	size_t n_groups;
	struct row *rows;
	size_t count;
	size_t answered;
	bool several_devices;
	uint32_t planes;
	struct json_object *faults;
};

static struct row *add_row(struct fleet *f, const char *host, const char *problem)
{
	struct row *row;

	f->rows = grow(f->rows, f->count, sizeof(*row));
	row = &f->rows[f->count++];
	str_copy(row->host, host, sizeof(row->host));
	str_copy(row->problem, problem, sizeof(row->problem));
	return row;
}

static void add_failure(const char *source, const char *cause, void *fleet)
{
	add_row(fleet, source, cause[0] ? cause : "it printed nothing");
}

static enum cell classify(struct json_object *plane, struct json_object *verdict)
{
	const char *state = json_text(plane, "state"), *blame = json_text(verdict, "blame");
	const char *symptom = json_text(verdict, "symptom");

	if (!strcmp(state, "drained"))
		return CELL_DRAINED;
	if (!strcmp(blame, "fabric"))
		return CELL_FABRIC;
	if (!strcmp(state, "down"))
		return CELL_DOWN;
	if (!strcmp(blame, "peer-port") || !strncmp(json_text(plane, "reason"), "peer-", 5))
		return json_number(plane, "hold_ms") ? CELL_ISOLATED : CELL_PEER;
	if (strcmp(state, "up") != 0)
		return CELL_ISOLATED;
	if (!symptom[0] || !strcmp(symptom, "none"))
		return json_number(plane, "failed_peers") ? CELL_PEER : CELL_UP;
	return !strcmp(blame, "local-port") ||
	       2 * json_number(verdict, "affected") > json_number(verdict, "tested") ?
	       CELL_IMPAIRED : CELL_PEER;
}

static void add_plane(struct row *row, struct json_object *plane)
{
	struct json_object *verdict = json_member(plane, "verdict", json_type_object);
	uint64_t i = json_number(plane, "plane");
	const char *reason = json_text(plane, "reason");

	if (i >= MPNIC_MAX_PLANES || !json_member(plane, "plane", json_type_int) ||
	    !json_text(plane, "state")[0]) {
		str_copy(row->problem, "its status has a plane without a number or a state",
			 sizeof(row->problem));
		return;
	}
	if (verdict && strcmp(json_text(verdict, "symptom"), "none") != 0)
		reason = json_text(verdict, "symptom");
	row->planes |= BIT(i);
	row->plane[i].cell = classify(plane, verdict);
	str_copy(row->plane[i].port, json_text(plane, "port_name"), sizeof(row->plane[i].port));
	str_copy(row->plane[i].reason, reason, sizeof(row->plane[i].reason));
}

static void add_missing(struct row *row, uint64_t plane)
{
	if (plane >= MPNIC_MAX_PLANES || row->planes & BIT(plane))
		return;
	row->planes |= BIT(plane);
	row->plane[plane].cell = CELL_MISSING;
}

static void add_status(const char *host, struct json_object *doc, void *fleet)
{
	struct json_object *dev, *plane;

	if (!json_element(doc, "devices", 0))
		add_row(fleet, host ?: json_text(doc, "host"), "it has no mpnic device");
	for (size_t d = 0; (dev = json_element(doc, "devices", d)); d++) {
		const char *name = host ?: json_text(dev, "name");
		struct row *row = add_row(fleet, name[0] ? name : json_text(doc, "host"), "");

		str_copy(row->ifname, json_text(dev, "ifname"), sizeof(row->ifname));
		str_copy(row->node, json_text(dev, "node"), sizeof(row->node));
		row->time = json_number(doc, "time");
		for (size_t i = 0; (plane = json_element(dev, "planes", i)); i++)
			add_plane(row, plane);
		for (size_t i = 0; (plane = json_element(dev, "missing_planes", i)); i++)
			add_missing(row, json_object_get_int64(plane));
		if (!json_flag(dev, "running"))
			str_copy(row->problem, "its device is down", sizeof(row->problem));
	}
}

static int by_identity(const struct row *a, const struct row *b)
{
	return strverscmp(a->host, b->host) ?: strcmp(a->ifname, b->ifname) ?:
	       strcmp(a->node, b->node);
}

static int by_name_and_age(const void *pa, const void *pb)
{
	const struct row *a = pa, *b = pb;

	return by_identity(a, b) ?: (a->time < b->time) - (a->time > b->time);
}

/* Keeps the newest status of each device. */
static void merge(struct fleet *f)
{
	size_t kept = 0;

	if (!f->rows)
		return;
	qsort(f->rows, f->count, sizeof(*f->rows), by_name_and_age);
	for (size_t n = 0; n < f->count; n++) {
		const struct row *row = &f->rows[n];

		if (kept && !by_identity(&f->rows[kept - 1], row)) {
			warning("%s appears more than once; its newest status is used", row->host);
			continue;
		}
		f->several_devices |= kept && !strcmp(f->rows[kept - 1].host, row->host);
		f->answered += !row->problem[0];
		f->planes |= row->planes;
		f->rows[kept++] = *row;
	}
	f->count = kept;
}

static struct group *join_group(struct fleet *f, struct row *row)
{
	const char *ifname = f->several_devices ? row->ifname : "";

	while (row->group < f->n_groups && strcmp(f->groups[row->group].ifname, ifname))
		row->group++;
	if (row->group == f->n_groups) {
		f->groups = grow(f->groups, f->n_groups, sizeof(*f->groups));
		f->groups[f->n_groups++].ifname = ifname;
	}
	return &f->groups[row->group];
}

/* Marks as missing the planes that most others of a group have, and counts the faults. */
static void tally(struct fleet *f)
{
	for (struct row *row = f->rows; row < f->rows + f->count; row++) {
		struct group *g = join_group(f, row);

		g->answered += !row->problem[0];
		for_each_plane(i, row->problem[0] ? 0 : row->planes)
			g->plane[i].having++;
	}
	for (struct row *row = f->rows; row < f->rows + f->count; row++) {
		struct group *g = &f->groups[row->group];

		for_each_plane(i, row->problem[0] ? 0 : f->planes) {
			if (!(row->planes & BIT(i)) && 2 * g->plane[i].having >= g->answered) {
				add_missing(row, i);
				g->plane[i].having++;
			}
			row->bad |= row->plane[i].cell >= CELL_IMPAIRED ? BIT(i) : 0;
			g->plane[i].bad += row->plane[i].cell >= CELL_IMPAIRED;
			g->plane[i].fabric += row->plane[i].cell == CELL_FABRIC;
		}
	}
}

static void add_fault(struct fleet *f, const char *kind, const char *ifname, const struct row *row,
		      int plane, const char *message)
{
	struct json_object *obj = json_add_object(f->faults, NULL);

	json_add_text(obj, "kind", kind);
	json_add_text(obj, "host", row ? row->host : NULL);
	json_add_text(obj, "ifname", ifname[0] ? ifname : NULL);
	json_add_number_if(obj, "plane", plane >= 0, plane);
	json_add_text(obj, "port_name", row && plane >= 0 ? row->plane[plane].port : NULL);
	json_add_text(obj, "message", message);
}

/* A plane is bad if most hosts have lost it, or if any has traced a fault to its fabric. */
static void find_bad_planes(struct fleet *f, struct group *g)
{
	char message[192];

	for_each_plane(i, f->planes) {
		size_t bad = g->plane[i].bad, fabric = g->plane[i].fabric;
		size_t having = g->plane[i].having;

		if (bad >= 2 && 2 * (bad + fabric) > having)
			g->bad_planes |= BIT(i);
		else if (!fabric)
			continue;
		if (g->bad_planes & BIT(i))
			snprintf(message, sizeof(message), "plane %u is bad on %zu of %zu hosts", i,
				 bad + fabric, having);
		else
			snprintf(message, sizeof(message),
				 "%zu of %zu hosts blame the fabric of plane %u", fabric, having,
				 i);
		add_fault(f, "plane", g->ifname, NULL, (int)i, message);
	}
}

static void find_bad_cables(struct fleet *f, const struct row *row, uint32_t planes)
{
	char message[512];

	for_each_plane(i, planes) {
		if (row->plane[i].cell == CELL_MISSING)
			snprintf(message, sizeof(message), "%s has no port for plane %u", row->host,
				 i);
		else
			snprintf(message, sizeof(message), "%s port %s, of plane %u, is %s (%s)",
				 row->host, row->plane[i].port, i, cells[row->plane[i].cell].name,
				 row->plane[i].reason);
		add_fault(f, "cable", row->ifname, row, (int)i, message);
	}
}

static void find_faults(struct fleet *f)
{
	char message[512];

	for (size_t n = 0; n < f->n_groups; n++)
		find_bad_planes(f, &f->groups[n]);
	for (const struct row *row = f->rows; row < f->rows + f->count; row++) {
		uint32_t bad_planes = f->groups[row->group].bad_planes;
		int bad = __builtin_popcount(row->bad & ~bad_planes);

		if (row->problem[0]) {
			snprintf(message, sizeof(message), "%s: %s", row->host, row->problem);
			add_fault(f, "host", row->ifname, row, -1, message);
		} else if (bad >= 2 && 2 * bad > __builtin_popcount(row->planes & ~bad_planes)) {
			snprintf(message, sizeof(message), "%s has lost %d of its %d planes",
				 row->host, __builtin_popcount(row->bad),
				 __builtin_popcount(row->planes));
			add_fault(f, "host", row->ifname, row, -1, message);
		} else {
			find_bad_cables(f, row, row->bad & ~bad_planes);
		}
	}
}

static void hosts_json(struct json_object *list, const struct fleet *f)
{
	for (const struct row *row = f->rows; row < f->rows + f->count; row++) {
		struct json_object *obj = json_add_object(list, NULL), *planes;

		json_add_text(obj, "host", row->host);
		json_add_text(obj, "ifname", row->ifname[0] ? row->ifname : NULL);
		json_add_text(obj, "problem", row->problem[0] ? row->problem : NULL);
		planes = json_add_array(obj, "planes");
		for_each_plane(i, row->problem[0] ? 0 : row->planes) {
			struct json_object *plane = json_add_object(planes, NULL);

			json_add_number(plane, "plane", i);
			json_add_text(plane, "port_name", row->plane[i].port);
			json_add_text(plane, "state", cells[row->plane[i].cell].name);
			json_add_text(plane, "reason", row->plane[i].reason);
		}
	}
}

static bool is_remarkable(const struct row *row)
{
	for_each_plane(i, row->planes) {
		if (row->plane[i].cell >= CELL_DRAINED)
			return true;
	}
	return row->problem[0];
}

static void print_table(const struct fleet *f, bool everyone)
{
	char headings[256] = "HOST", legend[256] = "";
	uint32_t used = 0;
	size_t shown = 0;
	struct table t;

	for_each_plane(i, f->planes)
		str_append(headings, sizeof(headings), " >%u", i);
	table_start(&t, headings);
	for (const struct row *row = f->rows; row < f->rows + f->count; row++) {
		if (!everyone && !is_remarkable(row))
			continue;
		shown++;
		table_cell(&t, COLOUR_NONE, "%s%s%s", row->host, f->several_devices ? " " : "",
			   f->several_devices ? row->ifname : "");
		for_each_plane(i, f->planes) {
			enum cell cell = row->plane[i].cell;

			if (row->problem[0] || !(row->planes & BIT(i))) {
				table_cell(&t, COLOUR_BAD, "%s", row->problem[0] ? "?" : "");
				continue;
			}
			used |= BIT(cell);
			table_cell(&t, cells[cell].colour, "%c", cells[cell].mark);
		}
	}
	table_end(&t);
	if (shown < f->count)
		say("(and %zu healthy hosts, which --all shows)", f->count - shown);
	for (int cell = 0; cell < CELLS; cell++) {
		if (used & BIT(cell))
			str_append(legend, sizeof(legend), "%s%c %s", legend[0] ? "   " : "",
				   cells[cell].mark, cells[cell].name);
	}
	say("%s%s", legend, f->answered < f->count ? "   ? no status" : "");
}

static void print_faults(const struct fleet *f)
{
	size_t count = json_object_array_length(f->faults);

	putchar('\n');
	if (!count)
		say("No host, plane or cable is bad.");
	for (size_t i = 0; i < count; i++) {
		struct json_object *fault = json_object_array_get_idx(f->faults, i);

		put(COLOUR_BAD, "bad %s:", json_text(fault, "kind"));
		if (f->several_devices && json_text(fault, "ifname")[0])
			put(COLOUR_NONE, " %s:", json_text(fault, "ifname"));
		say(" %s", json_text(fault, "message"));
	}
}

static int run_fleet(const struct call *call)
{
	struct json_object *doc = emit_document();
	struct fleet f = { .faults = json_add_array(doc, "faults") };
	int code;

	for (char **path = call->argv; *path; path++)
		collected_read(*path, &(struct collector){ add_status, add_failure, &f });
	merge(&f);
	if (!f.planes)
		die(EXIT_USAGE, "no host's status was found; %s: %s", f.rows->host,
		    f.rows->problem);
	tally(&f);
	find_faults(&f);
	code = json_object_array_length(f.faults) ? EXIT_FAILED : EXIT_OK;
	if (json_output) {
		hosts_json(json_add_array(doc, "hosts"), &f);
		emit_print(doc);
	} else {
		print_table(&f, f.count <= SCREENFUL || opt_text(call, "all"));
		print_faults(&f);
		json_object_put(doc);
	}
	free(f.groups);
	free(f.rows);
	return code;
}

const struct command cmd_fleet = {
	.name = "fleet",
	.args = "FILE...",
	.summary = "Merge many hosts' 'status -j' into a table of hosts by planes",
	.details = "Reads plain JSON and the output of pdsh, clush and Ansible; \"-\" is standard\n"
		   "input. Exits with 1 if a host, a plane or a cable is bad. For example:\n\n"
		   "  pdsh -w 'gpu[001-512]' mpctl status -j 2>&1 | mpctl fleet -",
	.min_args = 1,
	.max_args = ANY_ARGS,
	.opts = {
		{ "all", NULL, "show the healthy hosts too, even among more than 40" },
	},
	.run = run_fleet,
};
