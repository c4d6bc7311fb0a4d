/* SPDX-License-Identifier: GPL-2.0 */
/* What is wrong with a set-up, each thing with its fix. */
#ifndef MPCTL_FINDINGS_H
#define MPCTL_FINDINGS_H

#include "lib/netlink/types.h"
#include "lib/util/util.h"

#define FINDING_FIX_MAX	2048

enum severity {
	SEVERITY_NOTE,		/* worth knowing; the set-up works */
	SEVERITY_WARNING,
	SEVERITY_ERROR,
};

struct finding {
	const char *check;
	enum severity severity;
	char ifname[IF_NAMESIZE];	/* empty for the host as a whole */
	int plane;			/* or -1 */
	char port_name[IF_NAMESIZE];
	char message[768];
	char fix[FINDING_FIX_MAX];
};

struct findings {
	struct finding *list;
	size_t count;
};

/* dev and plane may be NULL. The result lasts until the next is added. */
__printf(6, 7)
struct finding *finding_add(struct findings *all, const char *check, enum severity severity,
			    const struct mpnic_dev *dev, const struct mpnic_plane *plane,
			    const char *fmt, ...);
__printf(2, 3) void finding_fix(struct finding *finding, const char *fmt, ...);

/* Both free the list. This one prints warnings, as an aside to another command. */
void findings_warn(struct findings *all);
struct json_object;
/* Adds them to doc and prints that, or prints text for NULL. Returns the exit code. */
int findings_report(struct findings *all, struct json_object *doc);

/* Finds ports, among these planes, that have a master, are down, or lack an address or the MTU. */
void ports_examine(const struct mpnic_dev *dev, uint32_t planes, struct findings *all);

#endif
