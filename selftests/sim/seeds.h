/* SPDX-License-Identifier: GPL-2.0 */
/* MPNIC_SEEDS, as both simulators read it: "[FIRST] LAST". */
#ifndef MPNIC_SIM_SEEDS_H
#define MPNIC_SIM_SEEDS_H

#include <stdbool.h>
#include <stdlib.h>

static inline bool read_seeds(const char *text, unsigned int *first, unsigned int *last)
{
	char *end;

	*last = strtoul(text, &end, 10);
	if (*end) {
		*first = *last;
		*last = strtoul(end, &end, 10);
	}
	return !*end && *first <= *last;
}

#endif
