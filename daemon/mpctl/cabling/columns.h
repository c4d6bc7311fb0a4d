/* SPDX-License-Identifier: GPL-2.0 */
/* What the headings of a cabling plan mean. */
#ifndef MPCTL_COLUMNS_H
#define MPCTL_COLUMNS_H

#include "mpctl/cabling/csv.h"

enum column {
	COLUMN_HOST,
	COLUMN_PORT,
	COLUMN_PLANE,
	COLUMN_DEVICE,
	COLUMN_SWITCH,
	COLUMN_SWITCH_PORT,
	COLUMNS
};

#define NEEDED_COLUMNS	3

struct header {
	int cell[COLUMNS];	/* -1 if the plan lacks the column */
	unsigned int width;
	int needed;		/* how many of the needed columns it has */
	int twice;		/* a column that it has twice, or -1 */
	/* Columns that are not read, and might give the switch or its port. */
	bool doubtful[CSV_CELLS];
};

/* Any row may be given. It is a header if it has all the needed columns. */
void header_read(struct header *h, const struct csv *csv);
const char *column_name(enum column column);

#endif
