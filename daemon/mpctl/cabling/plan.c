// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/types.h"
#include "mpctl/cabling/csv.h"
#include "mpctl/cabling/plan.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/host.h"

/* The header is looked for in this many rows. */
#define TITLE_ROWS_MAX	100

enum column {
	COLUMN_HOST,
	COLUMN_PORT,
	COLUMN_PLANE,
	COLUMN_DEVICE,
	COLUMN_SWITCH,
	COLUMN_SWITCH_PORT,
	COLUMNS
};

#define NEEDED_COLUMNS	3

/* Headings are compared by their letters and digits alone. */
static const char *const headings[COLUMNS][5] = {
	[COLUMN_HOST] = { "host", "hostname", "server" },
	[COLUMN_PORT] = { "port", "hostport", "portname", "interface" },
	[COLUMN_PLANE] = { "plane", "planenumber", "planeid" },
	[COLUMN_DEVICE] = { "mpnicdevice" },
	[COLUMN_SWITCH] = { "switch", "switchname" },
	[COLUMN_SWITCH_PORT] = { "switchport", "switchinterface" },
};

struct header {
	int cell[COLUMNS];	/* -1 if the plan lacks the column */
	unsigned int width;
	int needed;		/* how many of the needed columns it has */
	int twice;		/* a column that it has twice, or -1 */
};

static __printf(3, 4) bool fail(struct plan *plan, unsigned int line, const char *fmt, ...)
{
	int used = line ? snprintf(plan->error, sizeof(plan->error), "line %u: ", line) : 0;
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(plan->error + used, sizeof(plan->error) - used, fmt, ap);
	va_end(ap);
	return false;
}

static int column_named(const char *heading)
{
	char plain[CSV_CELL_MAX + 1];
	size_t len = 0;

	for (; *heading; heading++) {
		if (isalnum((unsigned char)*heading))
			plain[len++] = (char)tolower((unsigned char)*heading);
	}
	plain[len] = '\0';
	for (int c = 0; c < COLUMNS; c++) {
		for (const char *const *name = headings[c]; *name; name++) {
			if (!strcmp(plain, *name))
				return c;
		}
	}
	return -1;
}

static struct header as_header(const struct csv *csv)
{
	struct header h = { .width = csv->count, .twice = -1 };

	memset(h.cell, -1, sizeof(h.cell));
	for (unsigned int i = 0; i < csv->count; i++) {
		int c = column_named(csv->cells[i]);

		if (c < 0)
			continue;
		if (h.cell[c] >= 0)
			h.twice = c;
		else
			h.needed += c < NEEDED_COLUMNS;
		h.cell[c] = (int)i;
	}
	return h;
}

/* The separator is the one under which some row names the needed columns. */
static bool find_header(struct plan *plan, struct csv *csv, const char *text, struct header *h)
{
	struct header best = {};
	unsigned int best_line = 0;
	int lacking = 0;

	for (const char *separator = ",;\t|"; *separator; separator++) {
		csv->at = text;
		csv->next_line = 1;
		csv->separator = *separator;
		for (int row = 0; row < TITLE_ROWS_MAX && csv_next(csv); row++) {
			*h = as_header(csv);
			if (h->needed == NEEDED_COLUMNS)
				return true;
			if (h->needed > best.needed) {
				best = *h;
				best_line = csv->line;
			}
		}
	}
	if (!best.needed)
		return fail(plan, 0,
			    "no row names the columns host, port and plane, between commas, semicolons or tabs");
	while (best.cell[lacking] >= 0)
		lacking++;
	return fail(plan, best_line,
		    "the header has no column '%s'; a plan needs host, port and plane",
		    headings[lacking][0]);
}

static const char *cell(const struct csv *csv, const struct header *h, enum column c)
{
	return h->cell[c] < 0 ? "" : csv->cells[h->cell[c]];
}

/* Spreadsheets may write a whole number as 2.0, 2,00 or 2E+00. */
static bool parse_plane(const char *text, unsigned int *plane)
{
	char number[CSV_CELL_MAX + 1], *end;
	double value;

	if (!isdigit((unsigned char)text[0]) || text[strspn(text, "0123456789.,Ee+")])
		return false;
	str_copy(number, text, sizeof(number));
	if (strchr(number, ','))
		*strchr(number, ',') = '.';
	value = strtod(number, &end);
	if (*end || value >= MPNIC_MAX_PLANES)
		return false;
	*plane = (unsigned int)value;
	return *plane == value;
}

static bool is_filler(const struct csv *csv, const struct header *h)
{
	unsigned int plane;

	/* Only a column of the site's own may start a real row with #. */
	if (csv->cells[0][0] == '#' && (h->cell[COLUMN_HOST] == 0 ||
					!parse_plane(cell(csv, h, COLUMN_PLANE), &plane)))
		return true;
	for (int c = 0; c < COLUMNS; c++) {
		if (cell(csv, h, c)[0])
			return false;
	}
	return true;
}

static bool add_row(struct plan *plan, const struct csv *csv, const struct header *h)
{
	struct plan_row row = { .line = csv->line };

	for (int c = 0; c < COLUMNS; c++) {
		if (c < NEEDED_COLUMNS && !cell(csv, h, c)[0])
			return fail(plan, csv->line,
				    "the row has no %s; fill it in, or start the row with # if it is a remark",
				    headings[c][0]);
		if (h->cell[c] >= 0 && csv->cut[h->cell[c]])
			return fail(plan, csv->line, "the %s is longer than %d bytes",
				    headings[c][0], CSV_CELL_MAX);
		if (strpbrk(cell(csv, h, c), "\r\n"))
			return fail(plan, csv->line,
				    "the %s runs over several lines; look for a stray quote",
				    headings[c][0]);
	}
	for (unsigned int i = h->width; i < csv->count; i++) {
		if (csv->cells[i][0])
			return fail(plan, csv->line,
				    "'%s' is in column %u, and the header has %u; quote a cell that holds a separator",
				    csv->cells[i], i + 1, h->width);
	}
	if (!parse_plane(cell(csv, h, COLUMN_PLANE), &row.plane))
		return fail(plan, csv->line, "the plane '%s' is not a number from 0 to %d",
			    cell(csv, h, COLUMN_PLANE), MPNIC_MAX_PLANES - 1);
	row.host = must(strdup(cell(csv, h, COLUMN_HOST)));
	row.port = must(strdup(cell(csv, h, COLUMN_PORT)));
	row.device = must(strdup(cell(csv, h, COLUMN_DEVICE)));
	row.switch_name = must(strdup(cell(csv, h, COLUMN_SWITCH)));
	row.switch_port = must(strdup(cell(csv, h, COLUMN_SWITCH_PORT)));
	plan->rows = grow(plan->rows, plan->count, sizeof(row));
	plan->rows[plan->count++] = row;
	return true;
}

static bool read_rows(struct plan *plan, struct csv *csv, struct header *h)
{
	do {
		/* Plans that were exported host by host and joined have several headers. */
		struct header again = as_header(csv);

		if (csv->error)
			return fail(plan, csv->line, "%s", csv->error);
		if (again.needed == NEEDED_COLUMNS) {
			if (again.twice >= 0)
				return fail(plan, csv->line,
					    "two columns give the %s; rename or remove one",
					    headings[again.twice][0]);
			*h = again;
		} else if (!is_filler(csv, h) && !add_row(plan, csv, h)) {
			return false;
		}
	} while (csv_next(csv));
	return plan->count || fail(plan, 0, "the plan has a header and no rows");
}

static int by_owner(const struct plan_row *a, const struct plan_row *b)
{
	return strcasecmp(a->host, b->host) ?: strcasecmp(a->device, b->device);
}

static int by_port(const void *pa, const void *pb)
{
	const struct plan_row *a = pa, *b = pb;

	return by_owner(a, b) ?: strcasecmp(a->port, b->port);
}

static int by_plane(const void *pa, const void *pb)
{
	const struct plan_row *a = pa, *b = pb;

	return by_owner(a, b) ?: (int)a->plane - (int)b->plane;
}

static int by_socket(const void *pa, const void *pb)
{
	const struct plan_row *a = pa, *b = pb;

	return strcasecmp(a->switch_name, b->switch_name) ?:
	       strcasecmp(a->switch_port, b->switch_port);
}

static bool clash(struct plan *plan, const struct plan_row *a, const struct plan_row *b,
		  int (*order)(const void *, const void *))
{
	const struct plan_row *early = a->line < b->line ? a : b, *late = early == a ? b : a;

	if (order == by_port)
		return fail(plan, late->line, "port %s of %s is planned differently on line %u",
			    late->port, late->host, early->line);
	if (order == by_plane)
		return fail(plan, late->line,
			    "%s has plane %u on port %s here, and on port %s on line %u",
			    late->host, late->plane, late->port, early->port, early->line);
	return fail(plan, late->line,
		    "port %s of switch %s is given to %s here, and to %s on line %u",
		    late->switch_port, late->switch_name, late->host, early->host, early->line);
}

/* Sorts the rows. Those that are equal in that order must be the same cable. */
static bool consistent(struct plan *plan, int (*order)(const void *, const void *))
{
	qsort(plan->rows, plan->count, sizeof(*plan->rows), order);
	for (size_t i = 1; i < plan->count; i++) {
		const struct plan_row *a = &plan->rows[i - 1], *b = &plan->rows[i];

		if (order(a, b))
			continue;
		if (order == by_socket && (!a->switch_name[0] || !a->switch_port[0]))
			continue;
		if (by_port(a, b) || by_plane(a, b) || by_socket(a, b))
			return clash(plan, a, b, order);
	}
	return true;
}

bool plan_parse(struct plan *plan, char *bytes, size_t len)
{
	char *text = csv_decode(bytes, len);
	struct header header;
	struct csv *csv;
	bool ok;

	*plan = (struct plan){};
	if (!text)
		return fail(plan, 0, "this is not text; save the plan as CSV");
	csv = must(calloc(1, sizeof(*csv)));
	ok = find_header(plan, csv, text, &header) && read_rows(plan, csv, &header) &&
	     consistent(plan, by_port) && consistent(plan, by_socket) && consistent(plan, by_plane);
	free(csv);
	free(text);
	if (!ok)
		plan_free(plan);
	return ok;
}

bool plan_load(struct plan *plan, const char *path)
{
	size_t len;
	char *bytes = host_read_file(path, PLAN_MAX_BYTES, &len);

	if (bytes)
		return plan_parse(plan, bytes, len);
	*plan = (struct plan){};
	if (errno == EFBIG)
		return fail(plan, 0, "a plan may have at most %d MiB", PLAN_MAX_BYTES >> 20);
	return fail(plan, 0, "%s", strerror(errno));
}

void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		free(plan->rows[i].host);
		free(plan->rows[i].port);
		free(plan->rows[i].device);
		free(plan->rows[i].switch_name);
		free(plan->rows[i].switch_port);
	}
	free(plan->rows);
	plan->rows = NULL;
	plan->count = 0;
}
