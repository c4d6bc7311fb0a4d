/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the end of a JSON object that arrives in pieces, and drops the members of its "devices"
 * that nobody reads. They are most of a status, and json-c spends its time per member.
 */
#ifndef MPCTL_SIEVE_H
#define MPCTL_SIEVE_H

#include "lib/health/status.h"

#define SIEVE_SLOTS	256

struct sieve_keys {
	struct {
		const struct status_idle *idle;
		size_t len;
	} slot[SIEVE_SLOTS];
};

struct sieve {
	char *text;		/* what is kept; NULL between objects */
	size_t len, room;
	size_t member, string;	/* where the latest of each starts in text */
	unsigned int depth;
	unsigned int devices;	/* the depth of that member while we are in it, else 0 */
	unsigned int dropping;	/* the same for a member that is dropped */
	bool quoted, escaped;
};

void sieve_keys_add(struct sieve_keys *keys, const struct status_idle *list);
/* The first piece starts with '{'. Returns the object's end, or NULL if there is more to come. */
const char *sieve_feed(struct sieve *s, const struct sieve_keys *unread, const char *at,
		       const char *end);
void sieve_clear(struct sieve *s);

#endif
