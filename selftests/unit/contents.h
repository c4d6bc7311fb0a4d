/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_UNIT_CONTENTS_H
#define MPNIC_UNIT_CONTENTS_H

#include <limits.h>
#include <stdio.h>

#include "lib/util/files.h"

/* Empty if the file is missing. It lasts until the next call. */
static inline const char *contents(const char *folder, const char *name)
{
	static char text[32768];
	char path[PATH_MAX];
	FILE *f = fopen(path_join(path, folder, name), "r");

	text[f ? fread(text, 1, sizeof(text) - 1, f) : 0] = '\0';
	if (f)
		fclose(f);
	return text;
}

#endif
