// SPDX-License-Identifier: GPL-2.0
/* Set both of mp0's keys, then print in hexadecimal all that netlink tells of the device.
 * Unlike mpctl and ip, this shows attributes that it does not know.
 */
#include <stdio.h>

#include "requests.h"

static void print_answer(int fd, const struct nlmsghdr *request)
{
	static uint8_t buffer[1 << 16];
	ssize_t len;

	if (send(fd, request, request->nlmsg_len, 0) < 0)
		err(1, "cannot ask");
	while ((len = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0)
		for (ssize_t i = 0; i < len; i++)
			printf("%02x", buffer[i]);
	putchar('\n');
}

int main(void)
{
	static const enum request requests[] = { DEV_GET, DEV_DUMP, PEER_DUMP, LISTED_DUMP };
	struct nlmsghdr *links;

	find_lab();
	if (ask(DEV_SET))
		errx(1, "cannot set the keys");
	for (size_t i = 0; i < MNL_ARRAY_SIZE(requests); i++)
		print_answer(lab.generic, make_request(requests[i]));
	links = begin(RTM_GETLINK, NLM_F_DUMP);
	mnl_nlmsg_put_extra_header(links, sizeof(struct ifinfomsg));
	print_answer(lab.route, links);
	return 0;
}
