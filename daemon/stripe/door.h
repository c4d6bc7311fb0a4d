/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The set-up port. A caller is a guest, with no effect on anything, until it shows a secret. */
#ifndef MPNIC_STRIPE_DOOR_H
#define MPNIC_STRIPE_DOOR_H

#include "stripe/greeting.h"

#define DOOR_GUESTS	256

/* What the poller reports. */
enum cookie {
	COOKIE_DOOR = 1,
	COOKIE_GUESTS,
	COOKIE_PARTIES = COOKIE_GUESTS + DOOR_GUESTS,
};

struct door {
	int fd;
	struct guest {
		int fd;		/* or -1 */
		uint64_t since;
		struct greeting_reader call;
	} guests[DOOR_GUESTS];
	unsigned int guest_count;
	bool backlog;		/* callers may be waiting that no event will announce */
};

/* The caller holds the engine's lock. */
int door_open(struct stripe *engine);
void door_close(struct stripe *engine);
void door_serve(struct stripe *engine, enum cookie cookie, uint64_t now);
void door_sweep(struct stripe *engine, uint64_t now);

#endif
