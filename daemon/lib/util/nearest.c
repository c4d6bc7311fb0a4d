// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/nearest.h"
#include "lib/util/util.h"

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static unsigned int edit_distance(const char *a, const char *b)
{
	size_t la = strnlen(a, NEAREST_MAX - 1), lb = strnlen(b, NEAREST_MAX - 1);
	unsigned int d[NEAREST_MAX][NEAREST_MAX] = {};

	for (size_t i = 0; i <= la; i++) {
		for (size_t j = 0; j <= lb; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			d[i][j] = MIN(d[i - 1][j], d[i][j - 1]) + 1;
			d[i][j] = MIN(d[i][j], d[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
		}
	}
	return d[la][lb];
}

void nearest_offer(struct nearest *n, const char *name)
{
	unsigned int distance = 2 * edit_distance(n->word, name);
	size_t len = strlen(n->word);

	/* An abbreviation beats a slip of one letter. */
	if (len > 1 && distance && !strncasecmp(n->word, name, len))
		distance = 1;
	if (!n->best[0] || distance < n->distance) {
		n->distance = distance;
		str_copy(n->best, name, sizeof(n->best));
	}
}
