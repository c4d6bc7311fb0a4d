/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the valid name that is nearest to a misspelt one:
 *
 *	struct nearest n = { .word = typed };
 *
 *	for each valid name: nearest_offer(&n, name);
 *
 * n.best is then a copy of the nearest, or empty if none was offered.
 */
#ifndef MPNIC_LIB_NEAREST_H
#define MPNIC_LIB_NEAREST_H

#define NEAREST_MAX	64

struct nearest {
	const char *word;
	unsigned int distance;
	char best[NEAREST_MAX];
};

void nearest_offer(struct nearest *n, const char *name);

#endif
