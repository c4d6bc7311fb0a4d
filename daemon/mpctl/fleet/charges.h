/* SPDX-License-Identifier: GPL-2.0 */
/* Hosts that their peers cannot reach, or blame, whatever they say of themselves. */
#ifndef MPCTL_CHARGES_H
#define MPCTL_CHARGES_H

#include "mpctl/fleet/roster.h"

/* Marks the rows of the accused, and adds one for each that is not in the input. */
void charges_weigh(struct roster *r);

#endif
