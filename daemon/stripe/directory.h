/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The engine's listeners and connections, by the names that peers call them. */
#ifndef MPNIC_STRIPE_DIRECTORY_H
#define MPNIC_STRIPE_DIRECTORY_H

#include "stripe/base.h"
#include "stripe/wire.h"

struct party {
	struct wire_name name;
	bool listens;
};

struct directory {
	struct party **parties;	/* by id; NULL where there is none */
	uint32_t size, count;
	uint32_t first_free;	/* or before it */
};

/* Gives the party an id and a random secret. */
int directory_add(struct directory *directory, struct party *party);
void directory_remove(struct directory *directory, const struct party *party);
/* NULL unless the secret is right too. */
struct party *directory_find(const struct directory *directory, const struct wire_name *name);
/* Takes the same time wherever they differ. */
bool name_equal(const struct wire_name *a, const struct wire_name *b);

#endif
