// SPDX-License-Identifier: GPL-2.0
/* Each fault is reported once, at the widest level that explains it: plane, host or cable. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "mpctl/cli/cli.h"
#include "mpctl/cli/output.h"
#include "mpctl/fleet/charges.h"
#include "mpctl/fleet/faults.h"

/* Devices that should be alike: those of one name, if a host has several. */
struct group {
	struct roster *roster;
	struct row **rows;
	size_t count;
	const char *ifname;
	struct {
		size_t having, bad, fabric;
		uint64_t since;
	} plane[MPNIC_MAX_PLANES];
	uint32_t bad_planes;
};

static __printf(6, 7) void add_fault(struct faults *f, enum fault_kind kind, const struct row *row,
				     int plane, uint64_t since, const char *fmt, ...)
{
	char text[1024];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(text, sizeof(text), fmt, ap);
	va_end(ap);
	f->all = grow(f->all, f->count, sizeof(*f->all));
	f->all[f->count++] = (struct fault){
		kind, row, row ? row->ifname : "", plane, since, must(strdup(text))
	};
}

/* The body sees each as "row". */
#define for_each_row(g) \
	for (struct row **r_ = (g)->rows, *row; r_ < (g)->rows + (g)->count && (row = *r_); r_++)

static int by_device(const void *pa, const void *pb)
{
	const struct row *a = *(struct row *const *)pa, *b = *(struct row *const *)pb;

	return strcmp(a->ifname, b->ifname) ?: (a > b) - (a < b);
}

static void visit_groups(struct roster *r, struct faults *f,
			 void (*visit)(struct group *g, struct faults *f))
{
	struct row **rows = must(calloc(r->count, sizeof(struct row *)));

	for (size_t i = 0; i < r->count; i++)
		rows[i] = &r->rows[i];
	if (r->several_devices)
		qsort(rows, r->count, sizeof(struct row *), by_device);
	for (size_t first = 0; first < r->count;) {
		struct group g = {
			.roster = r,
			.rows = rows + first,
			.ifname = r->several_devices ? rows[first]->ifname : "",
		};

		while (first < r->count &&
		       (!r->several_devices || !strcmp(rows[first]->ifname, g.ifname))) {
			first++;
			g.count++;
		}
		visit(&g, f);
	}
	free(rows);
}

/* A setting that differs explains more than the silence that follows from it. */
static void dissent(const struct party *p, enum term_id term, const char *clause)
{
	enum health health = term < TERM_MTU ? HEALTH_CRITICAL : HEALTH_DEGRADED;
	struct row *row = p->owner;
	char text[1024];

	if (term == TERM_SPEED) {
		row->note = must(strdup(clause));
		return;
	}
	/* The host may have noticed its MTU itself. */
	if (row->trouble && !strcmp(row->cause, term_name(term)) && !row->differs) {
		free(row->trouble);
		row->trouble = NULL;
	}
	if (row->differs)
		snprintf(text, sizeof(text), "%s; it %s", row->trouble, clause);
	else if (row->trouble && row->health != HEALTH_UNKNOWN)
		snprintf(text, sizeof(text), "%s; it %s", clause, row->trouble);
	else
		str_copy(text, clause, sizeof(text));
	free(row->trouble);
	row->trouble = must(strdup(text));
	if (!row->differs && (health == HEALTH_CRITICAL || row->health == HEALTH_OK))
		row->cause = term_name(term);
	row->health = health_worse(row->health, health);
	row->differs = true;
}

static void compare_settings(struct group *g, struct faults *f)
{
	struct party *parties = must(calloc(g->count, sizeof(*parties)));
	size_t count = 0;

	for_each_row(g)
		if (!row->problem)
			parties[count++] = (struct party){ row->host, &row->terms, row };
	agreement_check(parties, count, dissent);
	free(parties);
}

/* A host that has lost everything says nothing about any one plane. */
static uint32_t telling_planes(const struct row *row)
{
	return row->problem || row->health == HEALTH_CRITICAL ? 0 : row->planes;
}

static void add_missing_planes(struct group *g)
{
	size_t having[MPNIC_MAX_PLANES] = {}, answered = 0;
	uint32_t usual = 0;

	for_each_row(g) {
		answered += !row->problem;
		for_each_plane(i, row->problem ? 0 : row->planes)
			having[i]++;
	}
	for (unsigned int i = 0; i < MPNIC_MAX_PLANES; i++)
		usual |= having[i] && 2 * having[i] >= answered ? BIT(i) : 0;
	for_each_row(g) {
		for_each_plane(i, row->problem ? 0 : usual & ~row->planes & ~row->unused) {
			roster_add_missing(g->roster, row, i);
			row->cause = row->health == HEALTH_OK ? "planes" : row->cause;
			row->health = health_worse(row->health, HEALTH_DEGRADED);
		}
	}
}

static void tally(struct group *g)
{
	uint32_t explained = 0;

	for_each_row(g)
		for_each_plane(i, row->problem ? 0 : row->planes)
			explained |= row->cells[i].mark >= MARK_DRAINED ? BIT(i) : 0;
	for_each_row(g) {
		for_each_plane(i, telling_planes(row)) {
			struct cell *cell = &row->cells[i];

			/* It lost the plane to a peer that is not here to own up. */
			if (cell->mark == MARK_PEER && !(explained & BIT(i)))
				cell->mark = cell->own;
			g->plane[i].having++;
			g->plane[i].bad += cell->mark >= MARK_IMPAIRED;
			g->plane[i].fabric += cell->mark == MARK_FABRIC;
			if (cell->mark >= MARK_FABRIC)
				g->plane[i].since = earliest(g->plane[i].since, cell->since);
		}
	}
}

/* A plane is bad if most hosts have lost it, or if any has traced a fault to its fabric. */
static void find_bad_planes(struct group *g, struct faults *f)
{
	for (int i = 0; i < MPNIC_MAX_PLANES; i++) {
		size_t bad = g->plane[i].bad, fabric = g->plane[i].fabric;
		size_t having = g->plane[i].having;
		uint64_t since = 0;

		if (bad >= 2 && 2 * (bad + fabric) > having) {
			g->bad_planes |= BIT(i);
			add_fault(f, FAULT_PLANE, NULL, i, g->plane[i].since,
				  "plane %d is bad on %zu of %zu hosts", i, bad + fabric, having);
		} else if (fabric) {
			for_each_row(g)
				if (telling_planes(row) & BIT(i) &&
				    row->cells[i].mark == MARK_FABRIC)
					since = earliest(since, row->cells[i].since);
			add_fault(f, FAULT_PLANE, NULL, i, since,
				  "%zu of %zu hosts blame the fabric of plane %d",
				  fabric, having, i);
		} else {
			continue;
		}
		f->all[f->count - 1].ifname = g->ifname;
	}
}

/* " (loss)", if every plane has that reason. */
static struct word common_reason(const struct row *row)
{
	const char *first = row->cells[mpnic_next_plane(row->planes, 0)].reason;
	struct word w = {};

	for_each_plane(i, row->planes)
		if (row->cells[i].mark < MARK_IMPAIRED || strcmp(row->cells[i].reason, first))
			return w;
	str_append(w.s, sizeof(w.s), " (%s)", first);
	return w;
}

static void find_bad_ports(const struct group *g, struct faults *f, const struct row *row)
{
	uint32_t lost = 0, own;
	uint64_t since = 0;

	for_each_plane(i, telling_planes(row))
		lost |= row->cells[i].mark >= MARK_IMPAIRED ? BIT(i) : 0;
	own = lost & ~g->bad_planes;
	if (__builtin_popcount(own) >= 2 &&
	    2 * __builtin_popcount(own) > __builtin_popcount(row->planes & ~g->bad_planes)) {
		for_each_plane(i, own)
			since = earliest(since, row->cells[i].since);
		add_fault(f, FAULT_HOST, row, -1, since, " has lost %d of its %d planes%s",
			  __builtin_popcount(lost), __builtin_popcount(row->planes),
			  common_reason(row).s);
		return;
	}
	for_each_plane(i, own) {
		const struct cell *cell = &row->cells[i];

		if (cell->mark == MARK_MISSING)
			add_fault(f, FAULT_CABLE, row, (int)i, 0, " has no port for plane %u", i);
		else
			add_fault(f, FAULT_CABLE, row, (int)i, cell->since,
				  " port %s, of plane %u, is %s (%s)", cell->port, i,
				  mark_name(cell->mark), cell->reason);
	}
}

static void find_in_group(struct group *g, struct faults *f)
{
	add_missing_planes(g);
	tally(g);
	find_bad_planes(g, f);
	for_each_row(g) {
		if (row->trouble && (!row->problem || row->health == HEALTH_CRITICAL))
			add_fault(f, FAULT_HOST, row, -1, row->since, " %s", row->trouble);
		else if (row->problem)
			add_fault(f, FAULT_HOST, row, -1, row->since, ": %s", row->problem);
		find_bad_ports(g, f, row);
	}
}

void faults_find(struct faults *f, struct roster *r)
{
	*f = (struct faults){};
	if (r->outdated)
		add_fault(f, FAULT_INPUT, NULL, -1, r->newest,
			  "even the newest status is %s old, so all of this is as it was then; collect again, or give --max-age",
			  format_span((time(NULL) - r->newest) * 1000).s);
	visit_groups(r, f, compare_settings);
	charges_weigh(r);
	visit_groups(r, f, find_in_group);
}

void faults_free(struct faults *f)
{
	for (size_t i = 0; i < f->count; i++)
		free(f->all[i].text);
	free(f->all);
}
