/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which of a port's addresses to offer. Indexes move when addresses change, so ask each time. */
#ifndef MPNIC_STRIPE_GID_H
#define MPNIC_STRIPE_GID_H

#include "stripe/rail.h"
#include "stripe/wire.h"

/* Fills in the endpoint's best GID of each kind, and their indexes. */
void gid_choose(const struct rail *rail, struct wire_endpoint *endpoint,
		uint16_t indexes[WIRE_GID_KINDS]);

#endif
