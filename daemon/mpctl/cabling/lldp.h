/* SPDX-License-Identifier: GPL-2.0 */
/* What lldpd has heard from the switches. */
#ifndef MPCTL_LLDP_H
#define MPCTL_LLDP_H

#include <stdbool.h>

#include "lib/util/json.h"

/* Any of these may be empty; all last as long as the table. */
struct lldp_neighbour {
	const char *name;
	const char *chassis;
	const char *port_id;
	const char *port_descr;
	bool id_is_mac;
};

/* Asks lldpcli, at lldpd's usual socket for NULL. NULL if that fails. */
struct json_object *lldp_read(const char *socket);
/* Prefers a switch to hosts whose LLDP frames a switch let through. */
bool lldp_find(struct json_object *table, const char *port, struct lldp_neighbour *found);

/* The forms that people know best. */
const char *lldp_switch(const struct lldp_neighbour *n);
const char *lldp_switch_port(const struct lldp_neighbour *n);

#endif
