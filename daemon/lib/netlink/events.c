// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <stdlib.h>

#include "lib/netlink/netlink.h"

/* A plane that fails sends an event for each of thousands of peers. */
#define EVENTS_SOCKET_BUFFER	(4 << 20)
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

static int subscribe(struct mpnic_events *events, uint32_t group)
{
	int fd = mnl_socket_get_fd(events->sock), size = EVENTS_SOCKET_BUFFER;
	/* The controller's group, which tells of unloading, has its family's number. */
	uint32_t groups[] = { group, GENL_ID_CTRL };

	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		if (mnl_socket_setsockopt(events->sock, NETLINK_ADD_MEMBERSHIP, &groups[i],
					  sizeof(groups[i])))
			return -errno;
	}
	return fcntl(fd, F_SETFL, O_NONBLOCK) ? -errno : 0;
}

int mpnic_events_open(struct mpnic_client *c, struct mpnic_events **events)
{
	int err = netlink_resolve(c, MPNIC_FAMILY_NAME, &c->family, &c->group);
	struct mpnic_events *e;

	if (err)
		return err;
	e = calloc(1, sizeof(*e));
	if (!e)
		return netlink_fail(c, -ENOMEM, NULL);
	e->family = c->family;
	e->sock = netlink_socket(NETLINK_GENERIC);
	err = e->sock ? subscribe(e, c->group) : -errno;
	if (err) {
		mpnic_events_close(e);
		return netlink_fail(c, err, NULL);
	}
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
