// SPDX-License-Identifier: GPL-2.0
/* Ask for loads and trains at each limit and past it, and print the answers that are wrong. */
#include <stdio.h>
#include <unistd.h>

#include "requests.h"

#define OMIT	0
#define NOBODY	65534

static const struct trial {
	enum request request;
	uint16_t type;
	size_t len;
	uint32_t value;
	int error;
} trials[] = {
	{ LOAD, MPNIC_A_LOAD_PACKETS, 2, MPNIC_LOAD_PACKETS, 0 },
	{ LOAD, MPNIC_A_LOAD_PACKETS, 2, MPNIC_LOAD_PACKETS + 1, ERANGE },
	{ LOAD, MPNIC_A_LOAD_PACKETS, OMIT, 0, 0 },
	{ LOAD, MPNIC_A_LOAD_BATCH, 1, 0, ERANGE },
	{ LOAD, MPNIC_A_LOAD_BATCH, 1, MPNIC_LOAD_BATCH, 0 },
	{ LOAD, MPNIC_A_LOAD_BATCH, 1, MPNIC_LOAD_BATCH + 1, ERANGE },
	{ LOAD, MPNIC_A_LOAD_FLOW, 1, MPNIC_LOAD_FLOWS - 1, 0 },
	{ LOAD, MPNIC_A_LOAD_FLOW, 1, MPNIC_LOAD_FLOWS, ERANGE },
	{ LOAD, MPNIC_A_LOAD_PLANE, 1, MPNIC_MAX_PLANES - 1, ENOLINK },
	{ LOAD, MPNIC_A_LOAD_PLANE, 1, MPNIC_MAX_PLANES, ERANGE },
	{ LOAD, MPNIC_A_LOAD_PLANE, OMIT, 0, EINVAL },
	{ LOAD, MPNIC_A_LOAD_NODE, 4, 0, ERANGE },
	{ LOAD, MPNIC_A_LOAD_NODE, OMIT, 0, EINVAL },
	{ LOAD, MPNIC_A_LOAD_DEV_ID, 4, UINT32_MAX, ENODEV },
	{ LOAD, MPNIC_A_LOAD_DEV_ID, OMIT, 0, EINVAL },
	{ DEV_SET, MPNIC_A_DEV_ACCELERATE, OMIT, 0, EINVAL },
	{ DEV_SET, MPNIC_A_DEV_NETWORK, 4, 10, ERANGE },
	{ DEV_SET, MPNIC_A_DEV_ROUTER, 4, 0, EINVAL },
	{ DETOUR_GET, MPNIC_A_DETOUR_ADDRESS, OMIT, 0, EINVAL },
	{ DETOUR_GET, MPNIC_A_DETOUR_SOURCE, OMIT, 0, 0 },
	{ DETOUR_GET, MPNIC_A_DETOUR_IFINDEX, 4, UINT32_MAX, 0 },
	{ PROBE_PEER, MPNIC_A_PROBE_TRAIN, 1, 0, ERANGE },
	{ PROBE_PEER, MPNIC_A_PROBE_TRAIN, 1, MPNIC_MAX_TRAIN, 0 },
	{ PROBE_PEER, MPNIC_A_PROBE_TRAIN, 1, MPNIC_MAX_TRAIN + 1, ERANGE },
	{ PROBE_PEER, MPNIC_A_PROBE_SIZE, OMIT, 0, EINVAL },
	{ PROBE_PEER, MPNIC_A_PROBE_SIZE, 4, UINT16_MAX, 0 },
	{ PROBE_PEER, MPNIC_A_PROBE_SIZE, 4, UINT16_MAX + 1, ERANGE },
	{ PROBE_PEER, MPNIC_A_PROBE_TICKET, 4, UINT32_MAX, 0 },
};

static const struct trial unprivileged[] = {
	{ PROBE_PEER, MPNIC_A_PROBE_TICKET, 4, MPNIC_PRIVILEGED_TICKET - 1, 0 },
	{ PROBE_PEER, MPNIC_A_PROBE_TICKET, 4, MPNIC_PRIVILEGED_TICKET, EPERM },
	{ PROBE_PEER, MPNIC_A_PROBE_TICKET, 4, UINT32_MAX, EPERM },
};

/* The valid request, with one attribute replaced. */
static int try(const struct trial *t)
{
	const struct nlmsghdr *valid = make_request(t->request);
	struct nlmsghdr nlh[64] = { *valid };
	const struct nlattr *attr;

	nlh->nlmsg_len = NLMSG_HDRLEN;
	memcpy(mnl_nlmsg_put_extra_header(nlh, GENL_HDRLEN), valid + 1, GENL_HDRLEN);
	mnl_attr_for_each(attr, valid, GENL_HDRLEN)
		if (attr->nla_type != t->type)
			mnl_attr_put(nlh, attr->nla_type, mnl_attr_get_payload_len(attr),
				     mnl_attr_get_payload(attr));
	if (t->len == sizeof(uint8_t))
		mnl_attr_put_u8(nlh, t->type, t->value);
	else if (t->len == sizeof(uint16_t))
		mnl_attr_put_u16(nlh, t->type, t->value);
	else if (t->len == sizeof(uint32_t))
		mnl_attr_put_u32(nlh, t->type, t->value);
	return exchange(lab.generic, nlh, 0, NULL, 0);
}

static bool any_wrong(const char *who, const struct trial *list, size_t count)
{
	bool wrong = false;

	for (size_t i = 0; i < count; i++) {
		int error = try(&list[i]);

		if (error == list[i].error)
			continue;
		printf("%s's trial %zu was answered \"%s\"\n", who, i, strerror(error));
		wrong = true;
	}
	return wrong;
}

int main(void)
{
	bool wrong;

	find_lab();
	wrong = any_wrong("root", trials, MNL_ARRAY_SIZE(trials)) || ask(LOAD);
	if (setuid(NOBODY))
		err(1, "cannot give up privilege");
	return any_wrong("a user", unprivileged, MNL_ARRAY_SIZE(unprivileged)) || wrong;
}
