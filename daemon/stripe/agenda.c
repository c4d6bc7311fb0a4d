// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/agenda.h"

int agenda_open(struct agenda *agenda)
{
	pthread_mutex_init(&agenda->lock, NULL);
	TAILQ_INIT(&agenda->entries);
	return tcp_poller_open(&agenda->poller);
}

void agenda_add(struct agenda *agenda, struct agenda_entry *entry)
{
	bool first = false;

	pthread_mutex_lock(&agenda->lock);
	if (!entry->listed && !entry->barred) {
		first = TAILQ_EMPTY(&agenda->entries);
		TAILQ_INSERT_TAIL(&agenda->entries, entry, node);
		entry->listed = true;
	}
	pthread_mutex_unlock(&agenda->lock);
	if (first)
		tcp_wake(&agenda->poller);
}

static void unlist(struct agenda *agenda, struct agenda_entry *entry)
{
	if (entry->listed)
		TAILQ_REMOVE(&agenda->entries, entry, node);
	entry->listed = false;
}

struct agenda_entry *agenda_take(struct agenda *agenda)
{
	struct agenda_entry *entry;

	pthread_mutex_lock(&agenda->lock);
	entry = TAILQ_FIRST(&agenda->entries);
	if (entry)
		unlist(agenda, entry);
	pthread_mutex_unlock(&agenda->lock);
	return entry;
}

void agenda_bar(struct agenda *agenda, struct agenda_entry *entry)
{
	pthread_mutex_lock(&agenda->lock);
	unlist(agenda, entry);
	entry->barred = true;
	pthread_mutex_unlock(&agenda->lock);
}
