/* SPDX-License-Identifier: GPL-2.0 */
/* A valid message for each of the module's requests. They are made for a lab host:
 * its mp0 has the lab's key and a peer, and the port "spare" is free.
 */
#ifndef REQUESTS_H
#define REQUESTS_H

#include <err.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdbool.h>
#include <string.h>

#include "uapi/mpnic.h"

#define SPARE_PLANE	9

enum request {
	LINK_ADD, LINK_DEL, LINK_UP, LINK_DOWN,
	/* The rest are of generic netlink. */
	DEV_GET, DEV_DUMP, DEV_SET, PLANE_ADD, PLANE_DEL, PLANE_SET, PEER_GET, PEER_DUMP,
	LISTED_ADD, LISTED_DEL, LISTED_DUMP, PROBE_PEER, PROBE_ALL, LOAD, DETOUR_GET, REQUESTS
};

static struct {
	int route, generic;
	uint16_t family;
	uint32_t dev, spare;
	uint8_t node[MPNIC_NODE_LEN];
} lab;

static struct nlmsghdr *begin(uint16_t type, uint16_t flags)
{
	static struct nlmsghdr buffer[256];
	struct nlmsghdr *nlh = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	nlh->nlmsg_type = type;
	nlh->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return nlh;
}

static struct nlmsghdr *begin_generic(uint16_t family, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *nlh = begin(family, flags);
	struct genlmsghdr *head = mnl_nlmsg_put_extra_header(nlh, sizeof(*head));

	head->cmd = command;
	return nlh;
}

static struct nlmsghdr *command(uint8_t number, uint16_t flags, uint16_t device_attribute)
{
	struct nlmsghdr *nlh = begin_generic(lab.family, number, flags);

	mnl_attr_put_u32(nlh, device_attribute, lab.dev);
	return nlh;
}

/* These are about a second device, mp1, with a UDP port of its own. */
static struct nlmsghdr *make_link_request(enum request request)
{
	struct nlmsghdr *nlh = begin(request == LINK_DEL ? RTM_DELLINK : RTM_NEWLINK,
				     request == LINK_ADD ? NLM_F_CREATE | NLM_F_EXCL : 0);
	struct ifinfomsg *link = mnl_nlmsg_put_extra_header(nlh, sizeof(*link));
	struct nlattr *info, *data;

	link->ifi_change = IFF_UP;
	link->ifi_flags = request == LINK_UP ? IFF_UP : 0;
	mnl_attr_put_strz(nlh, IFLA_IFNAME, "mp1");
	if (request != LINK_ADD)
		return nlh;
	info = mnl_attr_nest_start(nlh, IFLA_LINKINFO);
	mnl_attr_put_strz(nlh, IFLA_INFO_KIND, "mpnic");
	data = mnl_attr_nest_start(nlh, IFLA_INFO_DATA);
	mnl_attr_put_u32(nlh, IFLA_MPNIC_PORT, lab.spare);
	mnl_attr_put_u32(nlh, IFLA_MPNIC_PORT, 0);
	mnl_attr_put_u32(nlh, IFLA_MPNIC_PORT, if_nametoindex("p0"));
	mnl_attr_put_u32(nlh, IFLA_MPNIC_FABRIC_ID, 7);
	mnl_attr_put_u16(nlh, IFLA_MPNIC_UDP_PORT, 6090);
	mnl_attr_put(nlh, IFLA_MPNIC_KEY, MPNIC_KEY_LEN, "key of the spare");
	mnl_attr_put(nlh, IFLA_MPNIC_ACCEPT_KEY, MPNIC_KEY_LEN, "its previous key");
	mnl_attr_put_u32(nlh, IFLA_MPNIC_GIVE_UP_MS, MPNIC_MIN_GIVE_UP_MS);
	mnl_attr_put_u8(nlh, IFLA_MPNIC_HOST_BITS, 8);
	mnl_attr_nest_end(nlh, data);
	mnl_attr_nest_end(nlh, info);
	return nlh;
}

static struct nlmsghdr *make_plane_request(uint8_t number)
{
	struct nlmsghdr *nlh = command(number, 0, MPNIC_A_PLANE_DEV_ID);

	mnl_attr_put_u8(nlh, MPNIC_A_PLANE_INDEX, SPARE_PLANE);
	if (number == MPNIC_CMD_PLANE_DEL)
		return nlh;
	if (number == MPNIC_CMD_PLANE_ADD)
		mnl_attr_put_u32(nlh, MPNIC_A_PLANE_PORT, lab.spare);
	mnl_attr_put_u8(nlh, MPNIC_A_PLANE_DRAIN, 1);
	mnl_attr_put_strz(nlh, MPNIC_A_PLANE_DRAIN_NOTE, "note");
	mnl_attr_put_strz(nlh, MPNIC_A_PLANE_DRAIN_USER, "user");
	mnl_attr_put_u64(nlh, MPNIC_A_PLANE_DRAIN_TIME, 1);
	mnl_attr_put_u16(nlh, MPNIC_A_PLANE_WEIGHT, 500);
	mnl_attr_put_u32(nlh, MPNIC_A_PLANE_HOLD_MS, 100);
	mnl_attr_put_strz(nlh, MPNIC_A_PLANE_HOLD_NOTE, "note");
	mnl_attr_put_u32(nlh, MPNIC_A_PLANE_LEASE_MS, 200);
	return nlh;
}

static struct nlmsghdr *make_request(enum request request)
{
	static const uint8_t address[16] = { 0xfe, 0x80, [15] = 9 };
	static const uint8_t lab_key[MPNIC_KEY_LEN] = {
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	};
	struct nlmsghdr *nlh;

	switch (request) {
	case DEV_GET:
	case DEV_DUMP:
		return command(MPNIC_CMD_DEV_GET, request == DEV_GET ? 0 : NLM_F_DUMP,
			       MPNIC_A_DEV_ID);
	case DEV_SET:
		nlh = command(MPNIC_CMD_DEV_SET, 0, MPNIC_A_DEV_ID);
		mnl_attr_put(nlh, MPNIC_A_DEV_KEY, MPNIC_KEY_LEN, lab_key);
		mnl_attr_put(nlh, MPNIC_A_DEV_ACCEPT_KEY, MPNIC_KEY_LEN, "one accepted too");
		mnl_attr_put_u32(nlh, MPNIC_A_DEV_GIVE_UP_MS, MPNIC_DEFAULT_GIVE_UP_MS);
		mnl_attr_put_u8(nlh, MPNIC_A_DEV_HOST_BITS, 0);
		mnl_attr_put_strz(nlh, MPNIC_A_DEV_NAME, "h1");
		mnl_attr_put(nlh, MPNIC_A_DEV_INFO, 0, "");
		mnl_attr_put(nlh, MPNIC_A_DEV_ACCELERATE, 0, "");
		mnl_attr_put(nlh, MPNIC_A_DEV_NETWORK, 5, (uint8_t[]){ 198, 19, 0, 0, 16 });
		mnl_attr_put(nlh, MPNIC_A_DEV_ROUTER, 4, (uint8_t[]){ 198, 19, 0, 1 });
		return nlh;
	case PLANE_ADD:
		return make_plane_request(MPNIC_CMD_PLANE_ADD);
	case PLANE_DEL:
		return make_plane_request(MPNIC_CMD_PLANE_DEL);
	case PLANE_SET:
		return make_plane_request(MPNIC_CMD_PLANE_SET);
	case PEER_GET:
		nlh = command(MPNIC_CMD_PEER_GET, 0, MPNIC_A_PEER_DEV_ID);
		mnl_attr_put(nlh, MPNIC_A_PEER_NODE, sizeof(lab.node), lab.node);
		return nlh;
	case PEER_DUMP:
		return command(MPNIC_CMD_PEER_GET, NLM_F_DUMP, MPNIC_A_PEER_DEV_ID);
	case LISTED_ADD:
	case LISTED_DEL:
		nlh = command(request == LISTED_ADD ? MPNIC_CMD_LISTED_ADD : MPNIC_CMD_LISTED_DEL,
			      0, MPNIC_A_LISTED_DEV_ID);
		mnl_attr_put(nlh, MPNIC_A_LISTED_ADDRESS, sizeof(address), address);
		return nlh;
	case LISTED_DUMP:
		return command(MPNIC_CMD_LISTED_GET, NLM_F_DUMP, MPNIC_A_LISTED_DEV_ID);
	case PROBE_PEER:
		nlh = command(MPNIC_CMD_PROBE, 0, MPNIC_A_PROBE_DEV_ID);
		mnl_attr_put(nlh, MPNIC_A_PROBE_NODE, sizeof(lab.node), lab.node);
		mnl_attr_put_u32(nlh, MPNIC_A_PROBE_SIZE, 1400);
		mnl_attr_put_u32(nlh, MPNIC_A_PROBE_TICKET, 1);
		mnl_attr_put_u8(nlh, MPNIC_A_PROBE_TRAIN, 2);
		return nlh;
	case PROBE_ALL:
		nlh = command(MPNIC_CMD_PROBE, 0, MPNIC_A_PROBE_DEV_ID);
		mnl_attr_put_u32(nlh, MPNIC_A_PROBE_SAMPLE, 2);
		mnl_attr_put_u8(nlh, MPNIC_A_PROBE_DISCOVER, 0);
		return nlh;
	case LOAD:
		nlh = command(MPNIC_CMD_LOAD, 0, MPNIC_A_LOAD_DEV_ID);
		mnl_attr_put(nlh, MPNIC_A_LOAD_NODE, sizeof(lab.node), lab.node);
		mnl_attr_put_u8(nlh, MPNIC_A_LOAD_PLANE, 0);
		mnl_attr_put_u32(nlh, MPNIC_A_LOAD_TICKET, 1);
		mnl_attr_put_u16(nlh, MPNIC_A_LOAD_PACKETS, 3);
		mnl_attr_put_u8(nlh, MPNIC_A_LOAD_BATCH, 2);
		mnl_attr_put_u8(nlh, MPNIC_A_LOAD_FLOW, 1);
		mnl_attr_put(nlh, MPNIC_A_LOAD_REFLECT, 0, "");
		return nlh;
	case DETOUR_GET:
		nlh = command(MPNIC_CMD_DETOUR_GET, 0, MPNIC_A_DETOUR_DEV_ID);
		mnl_attr_put(nlh, MPNIC_A_DETOUR_ADDRESS, 4, (uint8_t[]){ 198, 19, 0, 2 });
		mnl_attr_put(nlh, MPNIC_A_DETOUR_SOURCE, 4, (uint8_t[]){ 198, 19, 0, 3 });
		mnl_attr_put_u32(nlh, MPNIC_A_DETOUR_IFINDEX, lab.spare);
		return nlh;
	default:
		return make_link_request(request);
	}
}

static int socket_for(enum request request)
{
	return request < DEV_GET ? lab.route : lab.generic;
}

/* The kernel answers before send() returns. Gives the errno in the answer, and
 * copies the attribute @type of its messages to @value.
 */
static int collect(int fd, uint16_t type, void *value, size_t size)
{
	static struct nlmsghdr buffer[4096];
	int len, error = 0;

	while ((len = recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT)) > 0) {
		for (struct nlmsghdr *nlh = buffer; mnl_nlmsg_ok(nlh, len);
		     nlh = mnl_nlmsg_next(nlh, &len)) {
			struct nlattr *attr;

			if (nlh->nlmsg_type < NLMSG_MIN_TYPE) {
				error = -*(int *)mnl_nlmsg_get_payload(nlh);
				continue;
			}
			mnl_attr_for_each(attr, nlh, GENL_HDRLEN)
				if (value && mnl_attr_get_type(attr) == type)
					memcpy(value, mnl_attr_get_payload(attr), size);
		}
	}
	return errno == EAGAIN ? error : errno;
}

static int exchange(int fd, const struct nlmsghdr *nlh, uint16_t type, void *value, size_t size)
{
	return send(fd, nlh, nlh->nlmsg_len, 0) < 0 ? errno : collect(fd, type, value, size);
}

static int ask(enum request request)
{
	return exchange(socket_for(request), make_request(request), 0, NULL, 0);
}

static void find_lab(void)
{
	struct nlmsghdr *nlh = begin_generic(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);

	lab.generic = fd;
	lab.route = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	lab.spare = if_nametoindex("spare");
	mnl_attr_put_strz(nlh, CTRL_ATTR_FAMILY_NAME, MPNIC_FAMILY_NAME);
	if (exchange(fd, nlh, CTRL_ATTR_FAMILY_ID, &lab.family, sizeof(lab.family)) ||
	    exchange(fd, make_request(DEV_DUMP), MPNIC_A_DEV_ID, &lab.dev, sizeof(lab.dev)) ||
	    exchange(fd, make_request(PEER_DUMP), MPNIC_A_PEER_NODE, lab.node, sizeof(lab.node)))
		errx(1, "cannot read the lab's device and its peers");
}

#endif
