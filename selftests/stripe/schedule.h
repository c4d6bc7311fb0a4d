/* SPDX-License-Identifier: GPL-2.0 */
/* Faults drawn by seed, which strike after a time or in the middle of a message. */
#ifndef STRIPE_SCHEDULE_H
#define STRIPE_SCHEDULE_H

#include "flow.h"

/* No fault harms a plane in spared for longer than a pause. */
void schedule_begin(struct flow *const *flows, unsigned int count, unsigned int spared);
void schedule_add(void);
/* Drops the faults that have not struck, and leaves the others as they are. */
void schedule_stop(void);

#endif
