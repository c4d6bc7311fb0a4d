// SPDX-License-Identifier: GPL-2.0
/* Ask the module for every change, and print those that this user is not forbidden. */
#include <stdio.h>

#include "requests.h"

int main(void)
{
	static const struct {
		enum request request;
		const char *name;
	} changes[] = {
		{ LINK_ADD, "link-add" },
		{ PLANE_ADD, "plane-add" },
		{ PLANE_SET, "plane-set" },
		{ PLANE_DEL, "plane-del" },
		{ LISTED_ADD, "listed-add" },
		{ LISTED_DEL, "listed-del" },
		{ LOAD, "load" },
		{ DEV_SET, "dev-set" },
	};

	find_lab();
	fputs("permitted:", stdout);
	for (size_t i = 0; i < MNL_ARRAY_SIZE(changes); i++)
		if (ask(changes[i].request) != EPERM)
			printf(" %s", changes[i].name);
	putchar('\n');
	ask(LINK_DEL);
	return 0;
}
