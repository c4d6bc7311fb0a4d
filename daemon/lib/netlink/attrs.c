// SPDX-License-Identifier: GPL-2.0
/* Turns the family's messages into the structures of types.h. */
#include <linux/genetlink.h>
#include <string.h>
#include <sys/param.h>

#include "lib/netlink/netlink.h"

static uint64_t get_uint(const struct nlattr *attr)
{
	switch (mnl_attr_get_payload_len(attr)) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attr);
	case sizeof(uint16_t):
		return mnl_attr_get_u16(attr);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attr);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attr);
	default:
		return 0;
	}
}

static size_t get_bytes(const struct nlattr *attr, void *buf, size_t size)
{
	size_t len = MIN(mnl_attr_get_payload_len(attr), size);

	memcpy(buf, mnl_attr_get_payload(attr), len);
	return len;
}

static void get_string(const struct nlattr *attr, char *buf, size_t size)
{
	buf[get_bytes(attr, buf, size - 1)] = '\0';
}

static void get_node(const struct nlattr *attr, struct mpnic_node *node)
{
	get_bytes(attr, node->bytes, sizeof(node->bytes));
}

static void get_addr(const struct nlattr *attr, struct mpnic_addr *addr)
{
	size_t len = mnl_attr_get_payload_len(attr);

	if (len == 4 || len == 16)
		addr->len = get_bytes(attr, addr->bytes, len);
}

static void get_stats(const struct nlattr *nest, uint64_t *stats, size_t count)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		if (mnl_attr_get_type(attr) < count)
			stats[mnl_attr_get_type(attr)] = get_uint(attr);
	}
}

static void add_stranger(const struct nlattr *nest, struct mpnic_plane *plane)
{
	struct mpnic_stranger who = { .seen = true };
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_STRANGER_ODDITY:
			who.oddity = get_uint(attr);
			break;
		case MPNIC_A_STRANGER_VALUE:
			who.value = get_uint(attr);
			break;
		case MPNIC_A_STRANGER_ADDRESS:
			get_addr(attr, &who.address);
			break;
		case MPNIC_A_STRANGER_NODE:
			who.has_node = true;
			get_node(attr, &who.node);
			break;
		case MPNIC_A_STRANGER_HEARD_MS:
			who.heard_ms = get_uint(attr);
			break;
		}
	}
	if (who.oddity < MPNIC_ODDITIES)
		plane->strangers[who.oddity] = who;
}

static void parse_plane(const struct nlattr *nest, struct mpnic_plane *plane)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_PLANE_INDEX:
			plane->index = get_uint(attr);
			break;
		case MPNIC_A_PLANE_PORT:
			plane->port = get_uint(attr);
			break;
		case MPNIC_A_PLANE_PORT_NAME:
			get_string(attr, plane->port_name, sizeof(plane->port_name));
			break;
		case MPNIC_A_PLANE_STATE:
			plane->state = get_uint(attr);
			break;
		case MPNIC_A_PLANE_REASON:
			plane->reason = get_uint(attr);
			break;
		case MPNIC_A_PLANE_SPEED:
			plane->speed = get_uint(attr);
			break;
		case MPNIC_A_PLANE_MTU:
			plane->mtu = get_uint(attr);
			break;
		case MPNIC_A_PLANE_ADDRESS:
			if (plane->n_addresses < MPNIC_PLANE_ADDRS)
				get_addr(attr, &plane->addresses[plane->n_addresses++]);
			break;
		case MPNIC_A_PLANE_NO_CARRIER:
			plane->no_carrier = true;
			break;
		case MPNIC_A_PLANE_DRAIN:
			plane->drain = get_uint(attr);
			break;
		case MPNIC_A_PLANE_DRAIN_NOTE:
			get_string(attr, plane->drain_note, sizeof(plane->drain_note));
			break;
		case MPNIC_A_PLANE_DRAIN_USER:
			get_string(attr, plane->drain_user, sizeof(plane->drain_user));
			break;
		case MPNIC_A_PLANE_DRAIN_TIME:
			plane->drain_time = get_uint(attr);
			break;
		case MPNIC_A_PLANE_WEIGHT:
			plane->weight = get_uint(attr);
			break;
		case MPNIC_A_PLANE_HOLD_MS:
			plane->hold_ms = get_uint(attr);
			break;
		case MPNIC_A_PLANE_HOLD_NOTE:
			get_string(attr, plane->hold_note, sizeof(plane->hold_note));
			break;
		case MPNIC_A_PLANE_LEASE_MS:
			plane->lease_ms = get_uint(attr);
			break;
		case MPNIC_A_PLANE_ACTIVE_PEERS:
			plane->active_peers = get_uint(attr);
			break;
		case MPNIC_A_PLANE_FAILED_PEERS:
			plane->failed_peers = get_uint(attr);
			break;
		case MPNIC_A_PLANE_RTT_NS:
			plane->rtt_ns = get_uint(attr);
			break;
		case MPNIC_A_PLANE_LOSS_PPM:
			plane->loss_ppm = get_uint(attr);
			break;
		case MPNIC_A_PLANE_HEARS_OWN:
			plane->hears_own = get_uint(attr);
			break;
		case MPNIC_A_PLANE_FOREIGN_FABRIC_ID:
			plane->has_foreign_fabric_id = true;
			plane->foreign_fabric_id = get_uint(attr);
			break;
		case MPNIC_A_PLANE_STRANGER:
			add_stranger(attr, plane);
			break;
		case MPNIC_A_PLANE_STATS:
			get_stats(attr, plane->stats, ARRAY_SIZE(plane->stats));
			break;
		}
	}
}

static void add_plane(const struct nlattr *nest, struct mpnic_dev *dev)
{
	struct mpnic_plane plane = { .weight = MPNIC_MAX_WEIGHT };

	parse_plane(nest, &plane);
	if (plane.index >= MPNIC_MAX_PLANES)
		return;
	dev->planes[plane.index] = plane;
	dev->plane_mask |= BIT(plane.index);
}

void mpnic_parse_dev(const struct nlmsghdr *msg, struct mpnic_dev *dev)
{
	const struct nlattr *attr;

	memset(dev, 0, sizeof(*dev));
	mnl_attr_for_each(attr, msg, sizeof(struct genlmsghdr)) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_DEV_ID:
			dev->id = get_uint(attr);
			break;
		case MPNIC_A_DEV_IFNAME:
			get_string(attr, dev->ifname, sizeof(dev->ifname));
			break;
		case MPNIC_A_DEV_IFINDEX:
			dev->ifindex = get_uint(attr);
			break;
		case MPNIC_A_DEV_MOVED:
			dev->moved = true;
			break;
		case MPNIC_A_DEV_RUNNING:
			dev->running = true;
			break;
		case MPNIC_A_DEV_MTU:
			dev->mtu = get_uint(attr);
			break;
		case MPNIC_A_DEV_MAC:
			get_node(attr, &dev->mac);
			break;
		case MPNIC_A_DEV_NODE:
			get_node(attr, &dev->node);
			break;
		case MPNIC_A_DEV_FABRIC_ID:
			dev->fabric_id = get_uint(attr);
			break;
		case MPNIC_A_DEV_UDP_PORT:
			dev->udp_port = get_uint(attr);
			break;
		case MPNIC_A_DEV_HAS_KEY:
			dev->has_key = true;
			break;
		case MPNIC_A_DEV_OPEN:
			dev->open = true;
			break;
		case MPNIC_A_DEV_FINGERPRINT:
			if (dev->n_fingerprints < MPNIC_MAX_KEYS)
				get_bytes(attr, dev->fingerprints[dev->n_fingerprints++].bytes,
					  MPNIC_FINGERPRINT_LEN);
			break;
		case MPNIC_A_DEV_GIVE_UP_MS:
			dev->give_up_ms = get_uint(attr);
			break;
		case MPNIC_A_DEV_WIRE_VERSION:
			dev->wire_version = get_uint(attr);
			break;
		case MPNIC_A_DEV_HOST_BITS:
			dev->host_bits = get_uint(attr);
			break;
		case MPNIC_A_DEV_NAME:
			get_string(attr, dev->name, sizeof(dev->name));
			break;
		case MPNIC_A_DEV_INFO:
			dev->info_len = get_bytes(attr, dev->info, sizeof(dev->info));
			break;
		case MPNIC_A_DEV_VERSION:
			get_string(attr, dev->version, sizeof(dev->version));
			break;
		case MPNIC_A_DEV_PEERS:
			dev->peers = get_uint(attr);
			break;
		case MPNIC_A_DEV_TX_HELD:
			dev->tx_held = get_uint(attr);
			break;
		case MPNIC_A_DEV_RX_HELD:
			dev->rx_held = get_uint(attr);
			break;
		case MPNIC_A_DEV_PLANE:
			add_plane(attr, dev);
			break;
		case MPNIC_A_DEV_STATS:
			get_stats(attr, dev->stats, ARRAY_SIZE(dev->stats));
			break;
		}
	}
	/* A module of the first wire version tells neither. */
	if (!dev->wire_version) {
		dev->wire_version = 1;
		dev->open = !dev->has_key;
	}
}

static void parse_path(const struct nlattr *nest, struct mpnic_path *path)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_PATH_PLANE:
			path->plane = get_uint(attr);
			break;
		case MPNIC_A_PATH_STATE:
			path->state = get_uint(attr);
			break;
		case MPNIC_A_PATH_REASON:
			path->reason = get_uint(attr);
			break;
		case MPNIC_A_PATH_DIRECTION:
			path->direction = get_uint(attr);
			break;
		case MPNIC_A_PATH_SUSPECT:
			path->suspect = true;
			break;
		case MPNIC_A_PATH_ADDRESS:
			get_addr(attr, &path->address);
			break;
		case MPNIC_A_PATH_CHANGED_MS:
			path->changed_ms = get_uint(attr);
			break;
		case MPNIC_A_PATH_ANSWERED_MS:
			path->answered_ms = get_uint(attr);
			break;
		case MPNIC_A_PATH_RX_IDLE_MS:
			path->rx_idle_ms = get_uint(attr);
			break;
		case MPNIC_A_PATH_RTT_NS:
			path->rtt_ns = get_uint(attr);
			break;
		case MPNIC_A_PATH_WINDOW:
			path->window = get_uint(attr);
			break;
		case MPNIC_A_PATH_IN_FLIGHT:
			path->in_flight = get_uint(attr);
			break;
		case MPNIC_A_PATH_LOSS_PPM:
			path->loss_ppm = get_uint(attr);
			break;
		case MPNIC_A_PATH_TX_SEGMENTS:
			path->tx_segments = get_uint(attr);
			break;
		case MPNIC_A_PATH_RX_SEGMENTS:
			path->rx_segments = get_uint(attr);
			break;
		case MPNIC_A_PATH_LOST:
			path->lost = get_uint(attr);
			break;
		case MPNIC_A_PATH_REPAIRS:
			path->repairs = get_uint(attr);
			break;
		case MPNIC_A_PATH_CHANGES:
			path->changes = get_uint(attr);
			break;
		case MPNIC_A_PATH_PINGS:
			path->pings = get_uint(attr);
			break;
		case MPNIC_A_PATH_PINGS_REACHED:
			path->pings_reached = get_uint(attr);
			break;
		case MPNIC_A_PATH_PINGS_RETURNED:
			path->pings_returned = get_uint(attr);
			break;
		case MPNIC_A_PATH_PING_RTT_NS:
			path->ping_rtt_ns = get_uint(attr);
			break;
		case MPNIC_A_PATH_HEARS:
			path->hears = get_uint(attr);
			break;
		}
	}
}

static void add_path(const struct nlattr *nest, struct mpnic_peer *peer)
{
	struct mpnic_path path = { .answered_ms = MPNIC_NEVER, .rx_idle_ms = MPNIC_NEVER };

	parse_path(nest, &path);
	if (path.plane >= MPNIC_MAX_PLANES)
		return;
	peer->paths[path.plane] = path;
	peer->path_mask |= BIT(path.plane);
}

void mpnic_parse_peer(const struct nlmsghdr *msg, struct mpnic_peer *peer)
{
	const struct nlattr *attr;

	/* Clearing 32 paths for each of thousands of peers would show. */
	memset(peer, 0, offsetof(struct mpnic_peer, paths));
	peer->heard_ms = MPNIC_NEVER;
	mnl_attr_for_each(attr, msg, sizeof(struct genlmsghdr)) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_PEER_DEV_ID:
			peer->dev_id = get_uint(attr);
			break;
		case MPNIC_A_PEER_NODE:
			get_node(attr, &peer->node);
			break;
		case MPNIC_A_PEER_MAC:
			get_node(attr, &peer->mac);
			break;
		case MPNIC_A_PEER_NAME:
			get_string(attr, peer->name, sizeof(peer->name));
			break;
		case MPNIC_A_PEER_INFO:
			peer->info_len = get_bytes(attr, peer->info, sizeof(peer->info));
			break;
		case MPNIC_A_PEER_STATE:
			peer->state = get_uint(attr);
			break;
		case MPNIC_A_PEER_LISTED:
			peer->listed = true;
			break;
		case MPNIC_A_PEER_ACTIVE:
			peer->active = true;
			break;
		case MPNIC_A_PEER_FEATURES:
			peer->features = get_uint(attr);
			break;
		case MPNIC_A_PEER_MTU:
			peer->mtu = get_uint(attr);
			break;
		case MPNIC_A_PEER_HEARD_MS:
			peer->heard_ms = get_uint(attr);
			break;
		case MPNIC_A_PEER_QUEUED:
			peer->queued = get_uint(attr);
			break;
		case MPNIC_A_PEER_CHANNELS:
			peer->channels = get_uint(attr);
			break;
		case MPNIC_A_PEER_RX_HELD:
			peer->rx_held = get_uint(attr);
			break;
		case MPNIC_A_PEER_PATH:
			add_path(attr, peer);
			break;
		}
	}
}

void mpnic_parse_listed(const struct nlmsghdr *msg, struct mpnic_listed *listed)
{
	const struct nlattr *attr;

	memset(listed, 0, sizeof(*listed));
	mnl_attr_for_each(attr, msg, sizeof(struct genlmsghdr)) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_LISTED_ADDRESS:
			get_addr(attr, &listed->address);
			break;
		case MPNIC_A_LISTED_NODE:
			listed->has_node = true;
			get_node(attr, &listed->node);
			break;
		}
	}
}

void mpnic_parse_event(const struct nlmsghdr *msg, struct mpnic_event *event)
{
	const struct genlmsghdr *genl = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attr;

	memset(event, 0, sizeof(*event));
	event->cmd = genl->cmd;
	mnl_attr_for_each(attr, msg, sizeof(*genl)) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_EVENT_DEV_ID:
			event->dev_id = get_uint(attr);
			break;
		case MPNIC_A_EVENT_IFNAME:
			get_string(attr, event->ifname, sizeof(event->ifname));
			break;
		case MPNIC_A_EVENT_PLANE:
			event->plane = get_uint(attr);
			break;
		case MPNIC_A_EVENT_PORT_NAME:
			get_string(attr, event->port_name, sizeof(event->port_name));
			break;
		case MPNIC_A_EVENT_NODE:
			get_node(attr, &event->node);
			break;
		case MPNIC_A_EVENT_NAME:
			get_string(attr, event->name, sizeof(event->name));
			break;
		case MPNIC_A_EVENT_STATE:
			event->state = get_uint(attr);
			break;
		case MPNIC_A_EVENT_REASON:
			event->reason = get_uint(attr);
			break;
		case MPNIC_A_EVENT_DIRECTION:
			event->direction = get_uint(attr);
			break;
		case MPNIC_A_EVENT_PEER_STATE:
			event->peer_state = get_uint(attr);
			break;
		}
	}
}

void mpnic_parse_ping(const struct nlmsghdr *msg, struct mpnic_ping *ping)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, msg, sizeof(struct genlmsghdr)) {
		if (mnl_attr_get_type(attr) == MPNIC_A_PROBE_PLANES)
			ping->planes = get_uint(attr);
		if (mnl_attr_get_type(attr) == MPNIC_A_PROBE_PADDED)
			ping->padded = get_uint(attr);
	}
}

void mpnic_parse_echo(const struct nlmsghdr *msg, struct mpnic_echo *echo)
{
	const struct nlattr *attr;

	memset(echo, 0, sizeof(*echo));
	mnl_attr_for_each(attr, msg, sizeof(struct genlmsghdr)) {
		switch (mnl_attr_get_type(attr)) {
		case MPNIC_A_ECHO_TICKET:
			echo->ticket = get_uint(attr);
			break;
		case MPNIC_A_ECHO_DEV_ID:
			echo->dev_id = get_uint(attr);
			break;
		case MPNIC_A_ECHO_NODE:
			get_node(attr, &echo->node);
			break;
		case MPNIC_A_ECHO_PLANE:
			echo->plane = get_uint(attr);
			break;
		case MPNIC_A_ECHO_RTT_NS:
			echo->rtt_ns = get_uint(attr);
			break;
		}
	}
}
