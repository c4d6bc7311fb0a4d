/* SPDX-License-Identifier: GPL-2.0 */
/* What "fleet" keeps of each status: the health model's answers, and little else. */
#ifndef MPCTL_ROSTER_H
#define MPCTL_ROSTER_H

#include "lib/health/health.h"
#include "mpctl/fleet/agreement.h"
#include "mpctl/fleet/arena.h"

/* A standing, and whose fault it is. From MARK_IMPAIRED on, the host's own port may be why. */
enum mark {
	MARK_UP,
	MARK_PEER,
	MARK_UNKNOWN,
	MARK_DRAINED,
	MARK_FABRIC,
	MARK_IMPAIRED,
	MARK_ISOLATED,
	MARK_DOWN,
	MARK_MISSING,
	MARK_COUNT
};

struct cell {
	enum mark mark;
	enum mark own;		/* what the mark would be if no peer were to blame */
	char port[IF_NAMESIZE];
	const char *reason;
	uint64_t since;		/* in seconds, like all times here; 0 if unknown */
};

/* What a host says against a peer. */
struct charge {
	struct mpnic_culprit peer;
	bool silent;
	uint32_t planes;	/* on which it blames the peer's port */
	uint64_t since;
};

/* One device of one host, or a host that gave no status. */
struct row {
	char *host;
	char *label;		/* or NULL */
	char ifname[IF_NAMESIZE];
	struct mpnic_node node;
	uint64_t time;
	char *problem;		/* why there are no cells, or NULL */
	enum health health;
	const char *cause;
	char *trouble;		/* of the host as a whole, to follow its name; or NULL */
	char *note;		/* the same, for what may be on purpose */
	uint64_t since;
	bool parted;		/* from most of its peers, so its word on them does not count */
	bool differs;		/* from the others in its terms */
	struct terms terms;
	uint32_t planes;
	uint32_t unused;	/* planes that it lacks on purpose */
	struct cell *cells;	/* by plane, up to the last */
	unsigned int n_charges;
	struct charge *charges;
};

struct roster {
	struct row *rows;	/* sorted by name */
	size_t count;
	struct obstack arena;	/* has their names and cells */
	bool several_devices;
	uint32_t planes;
	uint64_t newest;	/* the time of a status, leaving out clocks that run far ahead */
	bool outdated;		/* even that one is too old */
};

/* Keeps the newest status of each device, and sets aside those that are far older than the rest. */
void roster_read(struct roster *r, char *const *paths, const char *expected, uint64_t max_age);
struct row *roster_add(struct roster *r, const char *host, const char *problem);
void roster_sort(struct roster *r);
void roster_free(struct roster *r);
void roster_add_missing(struct roster *r, struct row *row, unsigned int plane);
const char *mark_name(enum mark mark);
/* The earlier of two times, of which either may be unknown. */
uint64_t earliest(uint64_t a, uint64_t b);

#endif
