// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/netlink/types.h"
#include "lib/util/text.h"
#include "mpctl/cabling/columns.h"
#include "mpctl/cabling/plan.h"
#include "mpctl/cabling/portname.h"
#include "mpctl/cli/cli.h"
#include "mpctl/cli/host.h"

/* The header is looked for in this many rows. */
#define TITLE_ROWS_MAX	100

struct reader {
	struct plan *plan;
	char *text;
	struct csv csv;
	struct header header;		/* or, until it is found, the row that comes nearest */
	struct csv headings;		/* that row */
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

/* Takes the current row for the header, unless the last was more like one. */
static bool take_header(struct reader *r)
{
	struct header h;

	header_read(&h, &r->csv);
	if (h.needed == NEEDED_COLUMNS || h.needed > r->header.needed) {
		r->header = h;
		r->headings = r->csv;
	}
	return h.needed == NEEDED_COLUMNS;
}

static bool find_separator(struct reader *r)
{
	for (const char *separator = ",;\t|"; *separator; separator++) {
		r->csv.at = r->text;
		r->csv.next_line = 1;
		r->csv.separator = *separator;
		for (int row = 0; row < TITLE_ROWS_MAX && csv_next(&r->csv); row++) {
			if (take_header(r))
				return true;
		}
	}
	return false;
}

/* The encoding and the separator are those under which some row names the needed columns. */
static bool find_header(struct reader *r, const char *bytes, size_t len)
{
	static const char *const encodings[] = { "UTF-8", "UTF-16LE", "UTF-16BE", "WINDOWS-1252" };
	int lacking = 0;

	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
		free(r->text);
		r->text = text_convert(bytes, len, encodings[i]);
		if (r->text && text_tidy(r->text) && find_separator(r))
			return true;
	}
	if (!r->header.needed && memchr(bytes, '\0', len))
		return fail(r->plan, 0,
			    "this is not text, as it holds NUL bytes, nor a plan in UTF-16; save it as CSV");
	if (!r->header.needed)
		return fail(r->plan, 0,
			    "no row names the columns host, port and plane, between commas, semicolons or tabs");
	while (r->header.cell[lacking] >= 0)
		lacking++;
	return fail(r->plan, r->headings.line,
		    "the header has no column '%s'; a plan needs host, port and plane",
		    column_name(lacking));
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

static bool is_dash(const char *text)
{
	return !strcmp(text, "-");
}

bool plan_row_is_gap(const struct plan_row *row)
{
	return is_dash(row->port);
}

static char *unread_headings(const struct reader *r)
{
	char list[CSV_CELL_MAX + 1] = "";

	for (unsigned int i = 0; i < r->header.width; i++) {
		if (!r->header.doubtful[i] || !r->csv.cells[i][0] || is_dash(r->csv.cells[i]))
			continue;
		str_append(list, sizeof(list), "%s", list[0] ? ", " : "");
		if (r->headings.cells[i][0])
			str_append(list, sizeof(list), "'%s'", r->headings.cells[i]);
		else
			str_append(list, sizeof(list), "column %u", i + 1);
	}
	return list[0] ? must(strdup(list)) : NULL;
}

static char *copy_optional(const char *text)
{
	return must(strdup(is_dash(text) ? "" : text));
}

static bool add_row(const struct reader *r)
{
	const struct header *h = &r->header;
	const struct csv *csv = &r->csv;
	struct plan *plan = r->plan;
	struct plan_row row = { .line = csv->line };

	for (int c = 0; c < COLUMNS; c++) {
		if (c < NEEDED_COLUMNS && !cell(csv, h, c)[0])
			return fail(plan, csv->line,
				    "the row has no %s; fill it in, or start the row with # if it is a remark",
				    column_name(c));
		if (h->cell[c] >= 0 && csv->cut[h->cell[c]])
			return fail(plan, csv->line, "the %s is longer than %d bytes",
				    column_name(c), CSV_CELL_MAX);
		if (strpbrk(cell(csv, h, c), "\r\n"))
			return fail(plan, csv->line,
				    "the %s runs over several lines; look for a stray quote",
				    column_name(c));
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
	row.switch_name = copy_optional(cell(csv, h, COLUMN_SWITCH));
	row.switch_port = copy_optional(cell(csv, h, COLUMN_SWITCH_PORT));
	if (!row.switch_name[0] || !row.switch_port[0])
		row.unread = unread_headings(r);
	plan->rows = grow(plan->rows, plan->count, sizeof(row));
	plan->rows[plan->count++] = row;
	return true;
}

static bool read_rows(struct reader *r)
{
	do {
		if (r->csv.error)
			return fail(r->plan, r->csv.line, "%s", r->csv.error);
		/* Plans that were exported host by host and joined have several headers. */
		if (!take_header(r) && !is_filler(&r->csv, &r->header) && !add_row(r))
			return false;
		if (r->header.twice >= 0)
			return fail(r->plan, r->csv.line,
				    "two columns give the %s; rename or remove one",
				    column_name(r->header.twice));
	} while (csv_next(&r->csv));
	return r->plan->count || fail(r->plan, 0, "the plan has a header and no rows");
}

/* What no two rows may share, unless they tell of the same cable. */
enum key {
	KEY_PORT,
	KEY_SOCKET,
	KEY_PLANE,
};

static const char *owner(const struct plan_row *row, enum key key)
{
	return key == KEY_SOCKET ? row->switch_name : row->host;
}

/* Domains are left aside, since a name without one may be any of those with one. */
static int by_key(const struct plan_row *a, const struct plan_row *b, enum key key)
{
	size_t len_a = strcspn(owner(a, key), "."), len_b = strcspn(owner(b, key), ".");
	int order = strncasecmp(owner(a, key), owner(b, key), MIN(len_a, len_b)) ?:
		    (int)len_a - (int)len_b;

	if (order || key == KEY_SOCKET)
		return order ?: portname_compare(a->switch_port, b->switch_port);
	return strcasecmp(a->device, b->device) ?:
	       key == KEY_PORT ? strcasecmp(a->port, b->port) : (int)a->plane - (int)b->plane;
}

static int by_key_and_domain(const void *pa, const void *pb, void *arg)
{
	const struct plan_row *a = pa, *b = pb;
	enum key key = *(enum key *)arg;

	return by_key(a, b, key) ?: strcasecmp(owner(a, key), owner(b, key)) ?:
	       (int)a->line - (int)b->line;
}

/* A row that leaves the switch out does not contradict one that names it. */
static bool same_cable(const struct plan_row *a, const struct plan_row *b)
{
	return same_host(a->host, b->host) && !by_key(a, b, KEY_PORT) && a->plane == b->plane &&
	       (!a->switch_name[0] || !b->switch_name[0] ||
		same_host(a->switch_name, b->switch_name)) &&
	       (!a->switch_port[0] || !b->switch_port[0] ||
		!portname_compare(a->switch_port, b->switch_port));
}

static bool agree(struct plan *plan, const struct plan_row *a, const struct plan_row *b,
		  enum key key)
{
	const struct plan_row *early = a->line < b->line ? a : b, *late = early == a ? b : a;
	char alias[CSV_CELL_MAX + 32] = "";

	if (!same_host(owner(a, key), owner(b, key)) || same_cable(a, b) ||
	    (key == KEY_PORT && plan_row_is_gap(a)) ||
	    (key == KEY_SOCKET && (!a->switch_name[0] || !a->switch_port[0])))
		return true;
	if (strcasecmp(a->host, b->host) != 0)
		str_append(alias, sizeof(alias), ", where it is called %s", early->host);
	if (key == KEY_PORT)
		return fail(plan, late->line, "port %s of %s is planned differently on line %u%s",
			    late->port, late->host, early->line, alias);
	if (key == KEY_PLANE)
		return fail(plan, late->line,
			    "%s has plane %u on port %s here, and on port %s on line %u%s",
			    late->host, late->plane, late->port, early->port, early->line, alias);
	return fail(plan, late->line,
		    "port %s of switch %s is given to %s here, and to %s on line %u",
		    late->switch_port, late->switch_name, late->host, early->host, early->line);
}

/* Sorts the rows. Of those with one key, any whose name has no domain come first. */
static bool consistent(struct plan *plan, enum key key)
{
	const struct plan_row *first = plan->rows;

	qsort_r(plan->rows, plan->count, sizeof(*plan->rows), by_key_and_domain, &key);
	for (const struct plan_row *row = first + 1; row < plan->rows + plan->count; row++) {
		if (by_key(first, row, key))
			first = row;
		else if (!agree(plan, first, row, key) || !agree(plan, row - 1, row, key))
			return false;
	}
	return true;
}

bool plan_parse(struct plan *plan, char *bytes, size_t len)
{
	struct reader *r = must(calloc(1, sizeof(*r)));
	bool ok;

	*plan = (struct plan){};
	r->plan = plan;
	ok = find_header(r, bytes, len) && read_rows(r) && consistent(plan, KEY_PORT) &&
	     consistent(plan, KEY_SOCKET) && consistent(plan, KEY_PLANE);
	free(r->text);
	free(r);
	free(bytes);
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
		free(plan->rows[i].unread);
	}
	free(plan->rows);
	plan->rows = NULL;
	plan->count = 0;
}
