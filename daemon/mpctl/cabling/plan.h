/* SPDX-License-Identifier: GPL-2.0 */
/* A site's cabling plan: which port of which host belongs to which plane. */
#ifndef MPCTL_PLAN_H
#define MPCTL_PLAN_H

#include <stdbool.h>
#include <stddef.h>

#define PLAN_MAX_BYTES	(16 << 20)

struct plan_row {
	unsigned int line;
	unsigned int plane;
	char *host;
	char *port;
	/* These are empty where the plan leaves them out. */
	char *device;
	char *switch_name;
	char *switch_port;
	/* If it lacks the switch or its port: the headings of cells that may give them, or NULL. */
	char *unread;
};

struct plan {
	struct plan_row *rows;	/* by host, device and plane */
	size_t count;
	char error[768];
};

/* False, with the line and the cause in plan->error, unless the whole file is good. */
bool plan_load(struct plan *plan, const char *path);
/* The same for bytes from malloc(), with a NUL after them, which it takes over. */
bool plan_parse(struct plan *plan, char *bytes, size_t len);
void plan_free(struct plan *plan);

/* As in a device's list of ports, "-" says that the host has none on the plane. */
bool plan_row_is_gap(const struct plan_row *row);

#endif
