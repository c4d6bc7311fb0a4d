/* SPDX-License-Identifier: GPL-2.0 */
/* Tables as spreadsheets save them, a row at a time, through libcsv. */
#ifndef MPCTL_CSV_H
#define MPCTL_CSV_H

#include <stdbool.h>
#include <stdio.h>

#define CSV_CELLS	256
#define CSV_CELL_MAX	255

struct csv {
	const char *at;
	char separator;
	unsigned int next_line;		/* starts at 1 */
	/* The latest row. Cells are trimmed, and those past "count" are empty. */
	unsigned int line;
	unsigned int count;
	bool ended;
	const char *error;		/* why the row is not whole, or NULL */
	char cells[CSV_CELLS][CSV_CELL_MAX + 1];
	bool cut[CSV_CELLS];		/* the cell was longer */
};

/* False at the end of the text. */
bool csv_next(struct csv *csv);
/* Writes a cell that no spreadsheet takes for a formula, and that csv_next() reads back. */
void csv_put(FILE *out, const char *text, bool last);

#endif
