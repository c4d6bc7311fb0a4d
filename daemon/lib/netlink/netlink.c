// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/netlink.h"

/* A plane that fails sends an event for each of thousands of peers. */
#define EVENTS_BUFFER	(4 << 20)

int netlink_fail(struct mpnic_client *c, int err, const char *text)
{
	if (!text)
		text = err == -ENOPKG ? "the mpnic module is not loaded" : strerror(-err);
	str_copy(c->error, text, sizeof(c->error));
	return err;
}

const char *mpnic_error(const struct mpnic_client *c)
{
	return c->error;
}

static struct mnl_socket *netlink_socket(int bus)
{
	struct mnl_socket *sock = mnl_socket_open2(bus, SOCK_CLOEXEC);
	int on = 1;

	if (!sock)
		return NULL;
	if (mnl_socket_setsockopt(sock, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(sock, NETLINK_CAP_ACK, &on, sizeof(on)) ||
	    mnl_socket_bind(sock, 0, MNL_SOCKET_AUTOPID)) {
		int err = errno;

		mnl_socket_close(sock);
		errno = err;
		return NULL;
	}
	return sock;
}

struct mpnic_client *mpnic_open(void)
{
	struct mpnic_client *c = calloc(1, sizeof(*c));

	if (!c)
		return NULL;
	c->genl = netlink_socket(NETLINK_GENERIC);
	if (!c->genl) {
		free(c);
		return NULL;
	}
	return c;
}

void mpnic_close(struct mpnic_client *c)
{
	if (!c)
		return;
	rtnl_close(c->rtnl);
	mnl_socket_close(c->genl);
	free(c);
}

/* An acknowledgment and the end of a dump both hold an errno, then the extended ack. */
static int read_verdict(struct mpnic_client *c, const struct nlmsghdr *msg)
{
	size_t size = msg->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	const struct nlattr *attr;
	int err;

	if (mnl_nlmsg_get_payload_len(msg) < size)
		return netlink_fail(c, -EBADMSG, NULL);
	err = *(const int *)mnl_nlmsg_get_payload(msg);
	if (err >= 0)
		return 0;
	netlink_fail(c, err, NULL);
	if (!(msg->nlmsg_flags & NLM_F_ACK_TLVS))
		return err;
	mnl_attr_for_each(attr, msg, size) {
		if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG &&
		    !mnl_attr_validate(attr, MNL_TYPE_NUL_STRING))
			netlink_fail(c, err, mnl_attr_get_str(attr));
	}
	return err;
}

/* Reads to the end even when fn has had enough: a socket runs one dump at a time. */
static int talk(struct mpnic_client *c, struct mnl_socket *sock, struct nlmsghdr *req,
		netlink_reply_fn fn, void *arg)
{
	int result = 0;

	req->nlmsg_seq = ++c->seq;
	req->nlmsg_flags |= NLM_F_REQUEST;
	if (mnl_socket_sendto(sock, req, req->nlmsg_len) < 0)
		return netlink_fail(c, -errno, NULL);

	for (;;) {
		int len = (int)mnl_socket_recvfrom(sock, &c->reply, sizeof(c->reply));

		if (len < 0 && errno != EINTR)
			return netlink_fail(c, -errno, NULL);
		for (const struct nlmsghdr *msg = &c->reply.hdr; mnl_nlmsg_ok(msg, len);
		     msg = mnl_nlmsg_next(msg, &len)) {
			if (msg->nlmsg_seq != c->seq)
				continue;
			if (msg->nlmsg_type == NLMSG_ERROR || msg->nlmsg_type == NLMSG_DONE)
				return result ? result : read_verdict(c, msg);
			if (fn && !result)
				result = fn(msg, arg);
			if (result < 0)
				netlink_fail(c, result, NULL);
			if (!(req->nlmsg_flags & NLM_F_ACK))
				return result;
		}
	}
}

struct family {
	const char *group_name;
	uint16_t id;
	uint32_t group;
};

static void read_group(const struct nlattr *nest, struct family *family)
{
	const struct nlattr *attr;
	bool wanted = false;
	uint32_t id = 0;

	mnl_attr_for_each_nested(attr, nest) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_ID)
			id = mnl_attr_get_u32(attr);
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_NAME)
			wanted = !strcmp(mnl_attr_get_str(attr), family->group_name);
	}
	if (wanted)
		family->group = id;
}

static int read_family(const struct nlmsghdr *msg, void *arg)
{
	const struct nlattr *attr, *group;
	struct family *family = arg;

	mnl_attr_for_each(attr, msg, sizeof(struct genlmsghdr)) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			family->id = mnl_attr_get_u16(attr);
		if (mnl_attr_get_type(attr) != CTRL_ATTR_MCAST_GROUPS || !family->group_name)
			continue;
		mnl_attr_for_each_nested(group, attr)
			read_group(group, family);
	}
	return 0;
}

static struct nlmsghdr *genl_header(void *buf, uint8_t cmd, uint16_t flags)
{
	struct nlmsghdr *req = mnl_nlmsg_put_header(buf);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(req, sizeof(*genl));

	req->nlmsg_flags = flags | NLM_F_ACK;
	genl->cmd = cmd;
	genl->version = MPNIC_FAMILY_VERSION;
	return req;
}

static int find_family(struct mpnic_client *c, const char *name, struct family *found)
{
	uint32_t buf[32] = {};
	struct nlmsghdr *req = genl_header(buf, CTRL_CMD_GETFAMILY, 0);
	int err;

	req->nlmsg_type = GENL_ID_CTRL;
	mnl_attr_put_strz(req, CTRL_ATTR_FAMILY_NAME, name);
	err = talk(c, c->genl, req, read_family, found);
	return err == -ENOENT ? netlink_fail(c, -ENOPKG, NULL) : err;
}

int netlink_resolve(struct mpnic_client *c, const char *name, uint16_t *family)
{
	struct family found = {};
	int err = find_family(c, name, &found);

	*family = found.id;
	return err;
}

int netlink_subscribe(struct mpnic_client *c, const char *group, struct mnl_socket **sock)
{
	struct family found = { .group_name = group };
	int err = find_family(c, MPNIC_FAMILY_NAME, &found), size = EVENTS_BUFFER, fd;

	c->family = found.id;
	if (err)
		return err;
	if (!found.group)
		return netlink_fail(c, -EPROTONOSUPPORT,
				    "the loaded module is older than this program; reload it");
	*sock = netlink_socket(NETLINK_GENERIC);
	if (!*sock)
		return netlink_fail(c, -errno, NULL);
	fd = mnl_socket_get_fd(*sock);
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	if (mnl_socket_setsockopt(*sock, NETLINK_ADD_MEMBERSHIP, &found.group,
				  sizeof(found.group)) || fcntl(fd, F_SETFL, O_NONBLOCK)) {
		err = netlink_fail(c, -errno, NULL);
		mnl_socket_close(*sock);
		*sock = NULL;
	}
	return err;
}

struct nlmsghdr *netlink_genl_start(struct mpnic_client *c, uint8_t cmd, uint16_t flags)
{
	memset(&c->request, 0, sizeof(c->request));
	return genl_header(&c->request, cmd, flags);
}

int netlink_genl_talk(struct mpnic_client *c, netlink_reply_fn fn, void *arg)
{
	/* A reloaded module gets a new number, and the old one may be another's by now. */
	int err = c->family_pinned ? 0 :
		  netlink_resolve(c, MPNIC_FAMILY_NAME, &c->family);

	return err ?: netlink_family_talk(c, c->family, fn, arg);
}

int netlink_genl_ask(struct mpnic_client *c, netlink_reply_fn fn, void *arg)
{
	c->request.hdr.nlmsg_flags &= ~NLM_F_ACK;
	return netlink_genl_talk(c, fn, arg);
}

int netlink_family_talk(struct mpnic_client *c, uint16_t family, netlink_reply_fn fn, void *arg)
{
	c->request.hdr.nlmsg_type = family;
	return talk(c, c->genl, &c->request.hdr, fn, arg);
}

void mpnic_pin_family(struct mpnic_client *c, bool pinned)
{
	c->family_pinned = pinned;
}

struct nlmsghdr *netlink_start(struct mpnic_client *c, uint16_t type, uint16_t flags)
{
	struct nlmsghdr *req;

	memset(&c->request, 0, sizeof(c->request));
	req = mnl_nlmsg_put_header(&c->request);
	req->nlmsg_type = type;
	req->nlmsg_flags = flags | NLM_F_ACK;
	return req;
}

/* A socket that stayed open would keep ib_core from being unloaded. */
int netlink_rdma_talk(struct mpnic_client *c, netlink_reply_fn fn, void *arg)
{
	struct mnl_socket *sock = netlink_socket(NETLINK_RDMA);
	int err;

	if (!sock)
		return netlink_fail(c, -errno, NULL);
	err = talk(c, sock, &c->request.hdr, fn, arg);
	mnl_socket_close(sock);
	return err;
}
