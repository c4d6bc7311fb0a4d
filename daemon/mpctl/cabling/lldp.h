/* SPDX-License-Identifier: GPL-2.0 */
/* What lldpd has heard from the switches. */
#ifndef MPCTL_LLDP_H
#define MPCTL_LLDP_H

#include <stdbool.h>

#include "lib/health/switches.h"
#include "lib/util/json.h"
#include "mpctl/cli/lookup.h"

/* Any of these may be empty; all last as long as the table. */
struct lldp_neighbour {
	const char *name;
	const char *chassis;
	const char *port_id;
	const char *port_descr;
	bool id_is_mac, is_bridge;
};

/* Asks lldpcli, at lldpd's usual socket for NULL. NULL if that fails. */
struct json_object *lldp_read(const char *socket);
/* Prefers a switch to hosts whose LLDP frames a switch let through. */
bool lldp_find(struct json_object *table, const char *port, struct lldp_neighbour *found);

/* The forms that people know best. */
const char *lldp_switch(const struct lldp_neighbour *n);
const char *lldp_switch_port(const struct lldp_neighbour *n);

/* Keeps what the table says of the devices' ports, for when their links are dark, if it may. */
void lldp_remember(struct devices all, struct json_object *table, struct switches *switches);
/* What lldpd says now, and what was kept of the ports that it does not know. */
void lldp_recall(struct devices all, const char *socket, struct switches *switches);

#endif
