// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "mpctl/cli/cli.h"
#include "mpctl/cli/host.h"
#include "mpctl/fleet/charges.h"

/* All that is said against one host. */
struct accused {
	struct charge charge;
	char witness[MPNIC_NAME_LEN + 1];	/* the first */
	char ifname[IF_NAMESIZE];
	size_t witnesses;
	uint32_t planes;			/* that the witnesses have */
	struct row *row;			/* or NULL */
};

struct testimony {
	const struct charge *charge;
	const struct row *witness;
};

static int by_peer(const void *pa, const void *pb)
{
	const struct testimony *a = pa, *b = pb;

	return memcmp(&a->charge->peer.node, &b->charge->peer.node, sizeof(struct mpnic_node)) ?:
	       (a->witness > b->witness) - (a->witness < b->witness);
}

static int by_node(const void *node, const void *accused)
{
	return memcmp(node, &((const struct accused *)accused)->charge.peer.node,
		      sizeof(struct mpnic_node));
}

/* A host that is cut off finds all the others silent. */
static bool is_credible(const struct row *row)
{
	return !row->problem && !row->parted && row->health != HEALTH_CRITICAL;
}

/* Sorted by node. */
static struct accused *gather(const struct roster *r, size_t *count)
{
	struct accused *all = NULL, *a = NULL;
	struct testimony *said = NULL;
	size_t n = 0;

	for (const struct row *row = r->rows; row < r->rows + r->count; row++) {
		for (unsigned int i = 0; is_credible(row) && i < row->n_charges; i++) {
			said = grow(said, n, sizeof(*said));
			said[n++] = (struct testimony){ &row->charges[i], row };
		}
	}
	if (n)
		qsort(said, n, sizeof(*said), by_peer);
	*count = 0;
	for (size_t i = 0; i < n; i++) {
		const struct testimony *t = &said[i];

		if (!a || by_node(&t->charge->peer.node, a)) {
			all = grow(all, *count, sizeof(*all));
			a = &all[(*count)++];
			a->charge.peer = t->charge->peer;
			str_copy(a->witness, t->witness->host, sizeof(a->witness));
			str_copy(a->ifname, t->witness->ifname, sizeof(a->ifname));
		}
		a->witnesses++;
		a->planes |= t->witness->planes;
		a->charge.silent |= t->charge->silent;
		a->charge.planes |= t->charge->planes;
		a->charge.since = earliest(a->charge.since, t->charge->since);
	}
	free(said);
	return all;
}

static bool is_wholly_bad(const struct accused *a)
{
	return a->charge.silent ||
	       (a->charge.planes == a->planes && __builtin_popcount(a->planes) > 1);
}

static int by_short_name(const char *a, const char *b)
{
	size_t len_a = strcspn(a, "."), len_b = strcspn(b, ".");

	return (len_a > len_b) - (len_a < len_b) ?: strncasecmp(a, b, len_a);
}

static int by_peer_name(const void *a, const void *b)
{
	return by_short_name(((const struct accused *)a)->charge.peer.name,
			     ((const struct accused *)b)->charge.peer.name);
}

static int has_name(const void *name, const void *accused)
{
	return by_short_name(name, ((const struct accused *)accused)->charge.peer.name);
}

/* A host that gave no status has only its name to be known by. */
static void find_rows(struct roster *r, struct accused *all, size_t count)
{
	for (struct row *row = r->rows; row < r->rows + r->count; row++) {
		struct accused *a = bsearch(&row->node, all, count, sizeof(*all), by_node);

		if (a)
			a->row = row;
	}
	qsort(all, count, sizeof(*all), by_peer_name);
	for (struct row *row = r->rows; row < r->rows + r->count; row++) {
		struct accused *a = bsearch(row->host, all, count, sizeof(*all), has_name);

		if (a && !a->row && row->problem && same_host(row->host, a->charge.peer.name))
			a->row = row;
	}
}

static void convict(struct row *row, const struct accused *a)
{
	char text[256];

	row->since = row->health == HEALTH_CRITICAL && row->since ? row->since : a->charge.since;
	if (row->health == HEALTH_CRITICAL)
		return;
	snprintf(text, sizeof(text), "%s %s",
		 a->charge.silent ? "does not answer" : "is blamed on every plane by", a->witness);
	if (a->witnesses > 1)
		str_append(text, sizeof(text), " and %zu more", a->witnesses - 1);
	if (a->charge.silent)
		str_append(text, sizeof(text), " on any plane");
	if (row->problem)
		str_append(text, sizeof(text), "; %s", row->problem);
	free(row->trouble);
	row->trouble = must(strdup(text));
	row->health = HEALTH_CRITICAL;
	row->cause = a->charge.silent ? "silent" : "blamed";
}

/* Without a daemon, a host may know nothing of a fault that its peers have traced to its port. */
static void blame_ports(struct row *row, const struct accused *a)
{
	for_each_plane(i, a->charge.planes & row->planes) {
		struct cell *cell = &row->cells[i];

		if (cell->mark > MARK_UNKNOWN || cell->own > MARK_UNKNOWN)
			continue;
		cell->mark = MARK_IMPAIRED;
		cell->reason = "blamed-by-peers";
		cell->since = a->charge.since;
		if (row->health == HEALTH_OK) {
			row->health = HEALTH_DEGRADED;
			row->cause = "blamed";
			row->since = cell->since;
		}
	}
}

void charges_weigh(struct roster *r)
{
	size_t count, before = r->count;
	struct accused *all = gather(r, &count);

	if (!all)
		return;
	find_rows(r, all, count);
	for (const struct accused *a = all; a < all + count; a++) {
		if (a->row && is_wholly_bad(a))
			convict(a->row, a);
		else if (a->row && !a->row->problem)
			blame_ports(a->row, a);
	}
	/* From here on the rows move. */
	for (const struct accused *a = all; a < all + count; a++) {
		struct row *row;

		if (a->row || !is_wholly_bad(a))
			continue;
		row = roster_add(r, a->charge.peer.name, "the input has nothing from it");
		str_copy(row->ifname, a->ifname, sizeof(row->ifname));
		convict(row, a);
	}
	if (r->count > before)
		roster_sort(r);
	free(all);
}
