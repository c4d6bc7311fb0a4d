// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/genetlink.h>
#include <stdlib.h>

#include "lib/netlink/netlink.h"

#define EVENTS_BATCH		256
#define EVENTS_FLUSH_MAX	65536

struct mpnic_events {
	struct mnl_socket *sock;
	uint16_t family;
	union {
		struct nlmsghdr hdr;
		char bytes[8192];
	} buf;
};

int mpnic_events_open(struct mpnic_client *c, struct mpnic_events **events)
{
	struct mpnic_events *e = calloc(1, sizeof(*e));
	/* The controller's group, which tells of unloading, has its family's number. */
	uint32_t group = GENL_ID_CTRL;
	int err;

	if (!e)
		return netlink_fail(c, -ENOMEM, NULL);
	err = netlink_subscribe(c, MPNIC_MCGRP_EVENTS, &e->sock);
	if (!err && mnl_socket_setsockopt(e->sock, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		err = netlink_fail(c, -errno, NULL);
	if (err) {
		mpnic_events_close(e);
		return err;
	}
	e->family = c->family;
	*events = e;
	return 0;
}

void mpnic_events_close(struct mpnic_events *events)
{
	if (events && events->sock)
		mnl_socket_close(events->sock);
	free(events);
}

int mpnic_events_fd(const struct mpnic_events *events)
{
	return mnl_socket_get_fd(events->sock);
}

static bool is_unload(const struct mpnic_events *events, const struct nlmsghdr *msg)
{
	const struct genlmsghdr *genl = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attr;

	if (msg->nlmsg_type != GENL_ID_CTRL || genl->cmd != CTRL_CMD_DELFAMILY)
		return false;
	mnl_attr_for_each(attr, msg, sizeof(*genl)) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			return mnl_attr_get_u16(attr) == events->family;
	}
	return false;
}

static int read_one(struct mpnic_events *events, mpnic_event_fn fn, void *arg)
{
	int len = (int)mnl_socket_recvfrom(events->sock, &events->buf, sizeof(events->buf));
	struct mpnic_event event;

	if (len < 0)
		return -errno;
	for (const struct nlmsghdr *msg = &events->buf.hdr; mnl_nlmsg_ok(msg, len);
	     msg = mnl_nlmsg_next(msg, &len)) {
		if (is_unload(events, msg))
			return -ENOPKG;
		if (msg->nlmsg_type != events->family)
			continue;
		mpnic_parse_event(msg, &event);
		if (event.cmd >= MPNIC_CMD_PLANE_NTF && event.cmd <= MPNIC_CMD_PEER_NTF)
			fn(&event, arg);
	}
	return 0;
}

int mpnic_events_read(struct mpnic_events *events, mpnic_event_fn fn, void *arg)
{
	unsigned int limit = EVENTS_BATCH;
	int result = 0;

	for (unsigned int i = 0; i < limit; i++) {
		int err = read_one(events, fn, arg);

		if (err == -EAGAIN || err == -EINTR)
			break;
		if (err == -ENOBUFS) {
			/* The kernel reports no further loss until the queue has been empty. */
			limit = EVENTS_FLUSH_MAX;
			result = err;
		} else if (err) {
			return err;
		}
	}
	return result;
}
