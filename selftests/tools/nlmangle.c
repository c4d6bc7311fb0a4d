// SPDX-License-Identifier: GPL-2.0
/* Send the module damaged netlink requests, and count how they are answered. */
#include <stdio.h>

#include "requests.h"
#include "seeded.h"

/* Making and deleting a device takes long. */
#define LINK_EVERY	50

/* Only what the module itself reads is damaged. */
static uint8_t *own_part(enum request request, struct nlmsghdr *nlh)
{
	if (request == LINK_ADD)
		return (uint8_t *)memmem(nlh, nlh->nlmsg_len, "mpnic", 5) + 8 + NLA_HDRLEN;
	return mnl_nlmsg_get_payload(nlh);
}

static void spoil(enum request request, struct nlmsghdr *nlh)
{
	static const uint8_t long_text[300] = { [0 ... 299] = 'x' };
	uint8_t *part = own_part(request, nlh);
	size_t len = (uint8_t *)mnl_nlmsg_get_payload_tail(nlh) - part;

	switch (request == LINK_ADD ? 0 : below(8)) {
	case 1:
		nlh->nlmsg_len -= below(len + 1);
		break;
	case 2:
		nlh->nlmsg_flags ^= NLM_F_DUMP;
		break;
	case 3:
		mnl_attr_put(nlh, below(32), below(below(2) ? 9 : sizeof(long_text)), long_text);
		break;
	default:
		damage(part, len);
	}
}

int main(int argc, char **argv)
{
	uint32_t count, taken = 0;

	if (argc != 3)
		errx(2, "usage: nlmangle SEED COUNT");
	srandom(parse_count(argv[1]));
	count = parse_count(argv[2]);
	find_lab();
	for (uint32_t n = 0; n < count; n++) {
		enum request request = n % LINK_EVERY ? DEV_GET + below(REQUESTS - DEV_GET) :
							LINK_ADD;
		struct nlmsghdr *nlh = make_request(request);
		int error;

		spoil(request, nlh);
		error = exchange(socket_for(request), nlh, 0, NULL, 0);
		taken += !error;
		if (request == LINK_ADD && ask(LINK_DEL) != (error ? ENODEV : 0))
			errx(1, "request %u was answered \"%s\", but mp1 says otherwise", n,
			     strerror(error));
	}
	printf("%u taken, %u refused\n", taken, count - taken);
	return ask(DEV_SET) || ask(DEV_GET);
}
