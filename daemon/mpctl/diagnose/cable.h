/* SPDX-License-Identifier: GPL-2.0 */
/* What someone who must go and touch a cable wants to know: where it leads, and how it fares. */
#ifndef MPCTL_CABLE_H
#define MPCTL_CABLE_H

#include "lib/health/switches.h"
#include "lib/netlink/ethtool.h"
#include "mpctl/diagnose/optics.h"

struct cable {
	const struct far_end *far_end;	/* NULL if it was never seen */
	struct port_counters counters;
	bool has_optics;
	struct optics optics;
};

/* The port must be in this namespace. Optics are optional, since a module's bus is slow. */
void cable_read(const struct mpnic_plane *plane, const struct switches *switches, bool optics,
		struct cable *c);
void cable_text(const struct cable *c);
void cable_json(struct json_object *obj, const struct cable *c);

#endif
