/* SPDX-License-Identifier: GPL-2.0 */
/* What only the statuses of many hosts show: whether a host, a plane or a cable is bad. */
#ifndef MPCTL_FAULTS_H
#define MPCTL_FAULTS_H

#include "mpctl/fleet/roster.h"

enum fault_kind {
	FAULT_INPUT,
	FAULT_PLANE,
	FAULT_HOST,
	FAULT_CABLE,
};

struct fault {
	enum fault_kind kind;
	const struct row *row;	/* or NULL */
	const char *ifname;
	int plane;		/* or negative */
	uint64_t since;
	char *text;		/* follows the row's name */
};

struct faults {
	struct fault *all;
	size_t count;
};

/* Corrects each row's health by what the others show, and adds the hosts that only they name. */
void faults_find(struct faults *f, struct roster *r);
void faults_free(struct faults *f);

#endif
