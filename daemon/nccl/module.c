// SPDX-License-Identifier: GPL-2.0 OR MIT
/* lib/netlink needs libmnl, which a job's container may lack. */
#include <errno.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/util/util.h"
#include "nccl/module.h"
#include "uapi/mpnic.h"

/* A device with 32 planes takes less than 64 KiB. */
#define REPLY_MAX	(128 * 1024)

struct attrs {
	const char *next, *end;
};

/* Moves on to the next attribute of a type, and gives what it holds. */
static bool next_attr(struct attrs *attrs, uint16_t type, struct attrs *payload)
{
	while (attrs->end - attrs->next >= NLA_HDRLEN) {
		const struct nlattr *attr = (const void *)attrs->next;

		if (attr->nla_len < NLA_HDRLEN || attr->nla_len > attrs->end - attrs->next)
			break;
		*payload = (struct attrs){ attrs->next + NLA_HDRLEN, attrs->next + attr->nla_len };
		attrs->next += NLA_ALIGN(attr->nla_len);
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return true;
	}
	return false;
}

static void get(struct attrs attrs, uint16_t type, void *value, size_t size)
{
	struct attrs payload;

	if (next_attr(&attrs, type, &payload) && (size_t)(payload.end - payload.next) <= size)
		memcpy(value, payload.next, payload.end - payload.next);
}

typedef int reply_fn(struct attrs attrs, void *arg);

/* Returns 1 while more is to come. */
static int read_replies(int fd, void *buf, reply_fn *take, void *arg)
{
	ssize_t len = TEMP_FAILURE_RETRY(recv(fd, buf, REPLY_MAX, 0));

	if (len < 0)
		return -errno;
	for (const struct nlmsghdr *msg = buf; NLMSG_OK(msg, len); msg = NLMSG_NEXT(msg, len)) {
		const char *data = NLMSG_DATA(msg);
		int err;

		/* Both begin with the outcome. */
		if (msg->nlmsg_type == NLMSG_DONE || msg->nlmsg_type == NLMSG_ERROR)
			return *(const int *)data;
		err = take((struct attrs){ data + GENL_HDRLEN, (const char *)msg + msg->nlmsg_len },
			   arg);
		if (err)
			return err;
	}
	return 1;
}

static int talk(int fd, const struct nlmsghdr *request, reply_fn *take, void *arg)
{
	void *buf = malloc(REPLY_MAX);
	int err = 1;

	if (!buf)
		return -ENOMEM;
	if (send(fd, request, request->nlmsg_len, 0) < 0)
		err = -errno;
	while (err > 0)
		err = read_replies(fd, buf, take, arg);
	free(buf);
	return err;
}

static int take_family(struct attrs attrs, void *family)
{
	get(attrs, CTRL_ATTR_FAMILY_ID, family, sizeof(uint16_t));
	return 0;
}

static int take_device(struct attrs attrs, void *arg)
{
	struct module_ports *ports = arg;
	struct module_port device = {};
	uint32_t ifindex = 0;
	struct attrs plane;

	get(attrs, MPNIC_A_DEV_ID, &device.device_id, sizeof(device.device_id));
	get(attrs, MPNIC_A_DEV_IFNAME, device.ifname, sizeof(device.ifname));
	get(attrs, MPNIC_A_DEV_IFINDEX, &ifindex, sizeof(ifindex));
	device.here = if_nametoindex(device.ifname) == ifindex;
	while (next_attr(&attrs, MPNIC_A_DEV_PLANE, &plane)) {
		struct module_port port = device;

		if (ports->count == ARRAY_SIZE(ports->ports))
			return -E2BIG;
		get(plane, MPNIC_A_PLANE_INDEX, &port.plane, sizeof(port.plane));
		get(plane, MPNIC_A_PLANE_PORT, &port.ifindex, sizeof(port.ifindex));
		get(plane, MPNIC_A_PLANE_PORT_NAME, port.name, sizeof(port.name));
		ports->ports[ports->count++] = port;
	}
	return 0;
}

static int ask(int fd, struct module_ports *ports)
{
	struct {
		struct nlmsghdr header;
		struct genlmsghdr genl;
		struct nlattr attr;
		char name[NLA_ALIGN(sizeof(MPNIC_FAMILY_NAME))];
	} request = {
		.header = { sizeof(request), GENL_ID_CTRL, NLM_F_REQUEST | NLM_F_ACK, 0, 0 },
		.genl = { .cmd = CTRL_CMD_GETFAMILY, .version = 1 },
		.attr = { NLA_HDRLEN + sizeof(MPNIC_FAMILY_NAME), CTRL_ATTR_FAMILY_NAME },
		.name = MPNIC_FAMILY_NAME,
	};
	uint16_t family = 0;
	int err = talk(fd, &request.header, take_family, &family);

	if (err)
		return err;
	request.header.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN);
	request.header.nlmsg_type = family;
	request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	request.genl.cmd = MPNIC_CMD_DEV_GET;
	request.genl.version = MPNIC_FAMILY_VERSION;
	return talk(fd, &request.header, take_device, ports);
}

int module_ports_read(struct module_ports *ports)
{
	int fd, err;

	ports->count = 0;
	/* Asking would make the kernel load it. */
	if (access("/sys/module/mpnic", F_OK))
		return 0;
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	if (fd < 0)
		return -errno;
	err = ask(fd, ports);
	close(fd);
	if (err)
		ports->count = 0;
	return err;
}
