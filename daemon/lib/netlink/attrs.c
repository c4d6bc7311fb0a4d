// SPDX-License-Identifier: GPL-2.0
/* What the tables cannot say of a reply: defaults, and where each nest goes. */
#include <linux/genetlink.h>

#include "lib/netlink/netlink.h"

static void add_stranger(const struct nlattr *nest, void *arg)
{
	struct mpnic_stranger who = { .seen = true };
	struct mpnic_plane *plane = arg;

	fields_read_nest(&mpnic_stranger_reply, nest, &who, NULL);
	if (who.oddity < MPNIC_ODDITIES)
		plane->strangers[who.oddity] = who;
}

static void add_plane(const struct nlattr *nest, void *arg)
{
	struct mpnic_plane plane = { .weight = MPNIC_MAX_WEIGHT };
	struct mpnic_dev *dev = arg;

	fields_read_nest(&mpnic_plane_reply, nest, &plane, add_stranger);
	if (plane.index >= MPNIC_MAX_PLANES)
		return;
	dev->planes[plane.index] = plane;
	dev->plane_mask |= BIT(plane.index);
}

void mpnic_parse_dev(const struct nlmsghdr *msg, struct mpnic_dev *dev)
{
	memset(dev, 0, sizeof(*dev));
	fields_read(&mpnic_dev_reply, msg, dev, add_plane);
}

static void add_path(const struct nlattr *nest, void *arg)
{
	struct mpnic_path path = { .answered_ms = MPNIC_NEVER, .rx_idle_ms = MPNIC_NEVER };
	struct mpnic_peer *peer = arg;

	fields_read_nest(&mpnic_path_reply, nest, &path, NULL);
	if (path.plane >= MPNIC_MAX_PLANES)
		return;
	peer->paths[path.plane] = path;
	if (path.reason == MPNIC_REASON_ELSEWHERE)
		peer->elsewhere |= BIT(path.plane);
	else
		peer->path_mask |= BIT(path.plane);
}

void mpnic_parse_peer(const struct nlmsghdr *msg, struct mpnic_peer *peer)
{
	/* Clearing 32 paths for each of thousands of peers would show. */
	memset(peer, 0, offsetof(struct mpnic_peer, paths));
	peer->heard_ms = MPNIC_NEVER;
	fields_read(&mpnic_peer_reply, msg, peer, add_path);
}

void mpnic_parse_event(const struct nlmsghdr *msg, struct mpnic_event *event)
{
	const struct genlmsghdr *genl = mnl_nlmsg_get_payload(msg);

	*event = (struct mpnic_event){ .cmd = genl->cmd };
	fields_read(&mpnic_event_reply, msg, event, NULL);
}
