// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <netinet/ether.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/netlink/names.h"
#include "lib/util/util.h"

static const char *const states[] = {
	[MPNIC_STATE_UP] = "up",
	[MPNIC_STATE_DOWN] = "down",
	[MPNIC_STATE_ISOLATED] = "isolated",
	[MPNIC_STATE_DRAINED] = "drained",
	[MPNIC_STATE_PROBING] = "probing",
};

static const char *const reasons[] = {
	[MPNIC_REASON_NONE] = "none",
	[MPNIC_REASON_CARRIER] = "carrier",
	[MPNIC_REASON_PEER_CARRIER] = "peer-carrier",
	[MPNIC_REASON_NO_ADDRESS] = "no-address",
	[MPNIC_REASON_NO_ROUTE] = "no-route",
	[MPNIC_REASON_NO_PLANE] = "no-plane",
	[MPNIC_REASON_NO_ANSWER] = "no-answer",
	[MPNIC_REASON_LOSS] = "loss",
	[MPNIC_REASON_MTU] = "mtu",
	[MPNIC_REASON_DRAIN] = "drain",
	[MPNIC_REASON_PEER_DRAIN] = "peer-drain",
	[MPNIC_REASON_HELD] = "held",
	[MPNIC_REASON_PEER_HELD] = "peer-held",
};

static const char *const directions[] = {
	[MPNIC_DIRECTION_NONE] = "none",
	[MPNIC_DIRECTION_TX] = "tx",
	[MPNIC_DIRECTION_RX] = "rx",
	[MPNIC_DIRECTION_BOTH] = "both",
};

static const char *const peer_states[] = {
	[MPNIC_PEER_STATE_HEARD] = "heard",
	[MPNIC_PEER_STATE_CONNECTING] = "connecting",
	[MPNIC_PEER_STATE_UP] = "up",
	[MPNIC_PEER_STATE_LOST] = "lost",
};

static const char *const dev_stats[] = {
	[MPNIC_A_DEV_STATS_TX_PACKETS] = "tx_packets",
	[MPNIC_A_DEV_STATS_TX_BYTES] = "tx_bytes",
	[MPNIC_A_DEV_STATS_RX_PACKETS] = "rx_packets",
	[MPNIC_A_DEV_STATS_RX_BYTES] = "rx_bytes",
	[MPNIC_A_DEV_STATS_TX_FLOODED] = "tx_flooded",
	[MPNIC_A_DEV_STATS_RX_FLOODED] = "rx_flooded",
	[MPNIC_A_DEV_STATS_RX_FLOOD_COPIES] = "rx_flood_copies",
	[MPNIC_A_DEV_STATS_RX_REORDERED] = "rx_reordered",
	[MPNIC_A_DEV_STATS_RX_SKIPPED] = "rx_skipped",
	[MPNIC_A_DEV_STATS_TX_MARKED] = "tx_marked",
	[MPNIC_A_DEV_STATS_TX_DROP_QUEUE_FULL] = "tx_drop_queue_full",
	[MPNIC_A_DEV_STATS_TX_DROP_EXPIRED] = "tx_drop_expired",
	[MPNIC_A_DEV_STATS_TX_DROP_GIVEN_UP] = "tx_drop_given_up",
	[MPNIC_A_DEV_STATS_TX_DROP_NO_MEMORY] = "tx_drop_no_memory",
	[MPNIC_A_DEV_STATS_TX_DROP_MALFORMED] = "tx_drop_malformed",
	[MPNIC_A_DEV_STATS_TX_DROP_TOO_BIG] = "tx_drop_too_big",
	[MPNIC_A_DEV_STATS_RX_DROP_SHORT] = "rx_drop_short",
	[MPNIC_A_DEV_STATS_RX_DROP_MALFORMED] = "rx_drop_malformed",
	[MPNIC_A_DEV_STATS_RX_DROP_VERSION] = "rx_drop_version",
	[MPNIC_A_DEV_STATS_RX_DROP_PORT] = "rx_drop_port",
	[MPNIC_A_DEV_STATS_RX_DROP_FABRIC] = "rx_drop_fabric",
	[MPNIC_A_DEV_STATS_RX_DROP_KEY] = "rx_drop_key",
	[MPNIC_A_DEV_STATS_RX_DROP_SESSION] = "rx_drop_session",
	[MPNIC_A_DEV_STATS_RX_DROP_SOURCE] = "rx_drop_source",
	[MPNIC_A_DEV_STATS_RX_DROP_WINDOW] = "rx_drop_window",
	[MPNIC_A_DEV_STATS_RX_DROP_FULL] = "rx_drop_full",
	[MPNIC_A_DEV_STATS_RX_DROP_NO_MEMORY] = "rx_drop_no_memory",
	[MPNIC_A_DEV_STATS_PEERS_REFUSED] = "peers_refused",
	[MPNIC_A_DEV_STATS_MACS_REFUSED] = "macs_refused",
	[MPNIC_A_DEV_STATS_RESETS_SENT] = "resets_sent",
	[MPNIC_A_DEV_STATS_TX_CUT] = "tx_cut",
	[MPNIC_A_DEV_STATS_TX_FLOOD_SPRAYED] = "tx_flood_sprayed",
	[MPNIC_A_DEV_STATS_SESSIONS] = "sessions",
};

static const char *const plane_stats[] = {
	[MPNIC_A_PLANE_STATS_TX_SEGMENTS] = "tx_segments",
	[MPNIC_A_PLANE_STATS_TX_BYTES] = "tx_bytes",
	[MPNIC_A_PLANE_STATS_RX_SEGMENTS] = "rx_segments",
	[MPNIC_A_PLANE_STATS_RX_BYTES] = "rx_bytes",
	[MPNIC_A_PLANE_STATS_TX_REPAIRS] = "tx_repairs",
	[MPNIC_A_PLANE_STATS_TX_LOST] = "tx_lost",
	[MPNIC_A_PLANE_STATS_RX_DUPLICATES] = "rx_duplicates",
	[MPNIC_A_PLANE_STATS_RX_MERGED] = "rx_merged",
	[MPNIC_A_PLANE_STATS_RX_CONGESTED] = "rx_congested",
	[MPNIC_A_PLANE_STATS_TX_ACKS] = "tx_acks",
	[MPNIC_A_PLANE_STATS_TX_ACK_BYTES] = "tx_ack_bytes",
	[MPNIC_A_PLANE_STATS_TX_CONTROL] = "tx_control",
	[MPNIC_A_PLANE_STATS_RX_CONTROL] = "rx_control",
	[MPNIC_A_PLANE_STATS_TX_NO_ROUTE] = "tx_no_route",
	[MPNIC_A_PLANE_STATS_RX_WRONG_PLANE] = "rx_wrong_plane",
	[MPNIC_A_PLANE_STATS_RX_WRONG_FABRIC] = "rx_wrong_fabric",
	[MPNIC_A_PLANE_STATS_RX_WRONG_KEY] = "rx_wrong_key",
	[MPNIC_A_PLANE_STATS_ISOLATIONS] = "isolations",
	[MPNIC_A_PLANE_STATS_TX_REROUTES] = "tx_reroutes",
	[MPNIC_A_PLANE_STATS_TX_POLLS] = "tx_polls",
};

const char *mpnic_state_name(enum mpnic_state state)
{
	return state < ARRAY_SIZE(states) ? states[state] : "unknown";
}

const char *mpnic_reason_name(enum mpnic_reason reason)
{
	return reason < ARRAY_SIZE(reasons) ? reasons[reason] : "unknown";
}

const char *mpnic_direction_name(enum mpnic_direction direction)
{
	return direction < ARRAY_SIZE(directions) ? directions[direction] : "unknown";
}

const char *mpnic_peer_state_name(enum mpnic_peer_state state)
{
	return state < ARRAY_SIZE(peer_states) ? peer_states[state] : "unknown";
}

const char *mpnic_dev_stat_name(unsigned int attr)
{
	return attr < ARRAY_SIZE(dev_stats) ? dev_stats[attr] : NULL;
}

const char *mpnic_plane_stat_name(unsigned int attr)
{
	return attr < ARRAY_SIZE(plane_stats) ? plane_stats[attr] : NULL;
}

const char *mpnic_node_format(const struct mpnic_node *node, char buf[MPNIC_NODE_STRLEN])
{
	const uint8_t *b = node->bytes;

	snprintf(buf, MPNIC_NODE_STRLEN, "%02x:%02x:%02x:%02x:%02x:%02x",
		 b[0], b[1], b[2], b[3], b[4], b[5]);
	return buf;
}

bool mpnic_node_parse(const char *text, struct mpnic_node *node)
{
	struct ether_addr mac;

	if (strlen(text) != MPNIC_NODE_STRLEN - 1 || !ether_aton_r(text, &mac))
		return false;
	memcpy(node->bytes, &mac, sizeof(node->bytes));
	return true;
}

const char *mpnic_addr_format(const struct mpnic_addr *addr, char buf[MPNIC_ADDR_STRLEN])
{
	buf[0] = '\0';
	if (addr->len)
		inet_ntop(addr->len == 4 ? AF_INET : AF_INET6, addr->bytes, buf, MPNIC_ADDR_STRLEN);
	return buf;
}

bool mpnic_addr_parse(const char *text, struct mpnic_addr *addr)
{
	memset(addr, 0, sizeof(*addr));
	if (inet_pton(AF_INET, text, addr->bytes) == 1)
		addr->len = 4;
	else if (inet_pton(AF_INET6, text, addr->bytes) == 1)
		addr->len = 16;
	return addr->len;
}

const char *mpnic_fingerprint_format(const struct mpnic_fingerprint *print,
				     char buf[MPNIC_FINGERPRINT_STRLEN])
{
	buf[0] = '\0';
	for (int i = 0; i < MPNIC_FINGERPRINT_LEN; i++)
		str_append(buf, MPNIC_FINGERPRINT_STRLEN, "%02x", print->bytes[i]);
	return buf;
}

bool mpnic_fingerprint_parse(const char *text, struct mpnic_fingerprint *print)
{
	char *end;
	uint64_t value = htobe64(strtoull(text, &end, 16));

	memcpy(print->bytes, &value, sizeof(print->bytes));
	return end - text == MPNIC_FINGERPRINT_STRLEN - 1 && !*end;
}

void json_add_node(struct json_object *to, const char *key, const struct mpnic_node *node)
{
	char text[MPNIC_NODE_STRLEN];

	json_add_text(to, key, node ? mpnic_node_format(node, text) : NULL);
}

void json_add_addr(struct json_object *to, const char *key, const struct mpnic_addr *addr)
{
	char text[MPNIC_ADDR_STRLEN];

	json_add_text(to, key, addr->len ? mpnic_addr_format(addr, text) : NULL);
}

void json_add_planes(struct json_object *to, const char *key, uint32_t mask)
{
	struct json_object *list = json_add_array(to, key);

	for_each_plane(i, mask)
		json_add_number(list, NULL, i);
}
