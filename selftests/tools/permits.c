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
	struct nlmsghdr *probe;

	find_lab();
	fputs("permitted:", stdout);
	for (size_t i = 0; i < MNL_ARRAY_SIZE(changes); i++)
		if (ask(changes[i].request) != EPERM)
			printf(" %s", changes[i].name);
	/* Of two attributes, the later counts. */
	probe = make_request(PROBE_PEER);
	mnl_attr_put_u32(probe, MPNIC_A_PROBE_TICKET, MPNIC_PRIVILEGED_TICKET);
	if (exchange(lab.generic, probe, 0, NULL, 0) != EPERM)
		fputs(" privileged-probe", stdout);
	putchar('\n');
	ask(LINK_DEL);
	return 0;
}
