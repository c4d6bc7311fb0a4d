/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How any thread asks the service thread to look at a connection. */
#ifndef MPNIC_STRIPE_AGENDA_H
#define MPNIC_STRIPE_AGENDA_H

#include "stripe/base.h"
#include "stripe/tcp.h"

struct agenda_entry {
	TAILQ_ENTRY(agenda_entry) node;
	bool listed, barred;
};

struct agenda {
	struct tcp_poller poller;
	pthread_mutex_t lock;	/* the list and its entries; no other is taken under it */

	TAILQ_HEAD(, agenda_entry) entries;
};

int agenda_open(struct agenda *agenda);
void agenda_add(struct agenda *agenda, struct agenda_entry *entry);
struct agenda_entry *agenda_take(struct agenda *agenda);
/* Removes the entry for good. */
void agenda_bar(struct agenda *agenda, struct agenda_entry *entry);

#endif
