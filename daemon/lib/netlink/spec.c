// SPDX-License-Identifier: GPL-2.0
/* Generated from uapi/mpnic.yaml by scripts/make/netlink-gen.sh; edit the YAML. */
#include "lib/netlink/client.h"
#include "lib/netlink/spec.h"

#define OBJECT struct mpnic_dev
static const struct field dev_reply[] = {
	[MPNIC_A_DEV_ID] = FIELD(U32, id),
	[MPNIC_A_DEV_IFNAME] = FIELD(STRING, ifname),
	[MPNIC_A_DEV_IFINDEX] = FIELD(U32, ifindex),
	[MPNIC_A_DEV_MOVED] = FIELD(FLAG, moved),
	[MPNIC_A_DEV_RUNNING] = FIELD(FLAG, running),
	[MPNIC_A_DEV_MTU] = FIELD(U32, mtu),
	[MPNIC_A_DEV_MAC] = FIELD(BINARY, mac),
	[MPNIC_A_DEV_NODE] = FIELD(BINARY, node),
	[MPNIC_A_DEV_FABRIC_ID] = FIELD(U32, fabric_id),
	[MPNIC_A_DEV_UDP_PORT] = FIELD(U16, udp_port),
	[MPNIC_A_DEV_HAS_KEY] = FIELD(FLAG, has_key),
	[MPNIC_A_DEV_HOST_BITS] = FIELD(U8, host_bits),
	[MPNIC_A_DEV_NAME] = FIELD(STRING, name),
	[MPNIC_A_DEV_INFO] = SIZED(BINARY, info, info_len),
	[MPNIC_A_DEV_VERSION] = FIELD(STRING, version),
	[MPNIC_A_DEV_PEERS] = FIELD(U32, peers),
	[MPNIC_A_DEV_TX_HELD] = FIELD(U64, tx_held),
	[MPNIC_A_DEV_RX_HELD] = FIELD(U64, rx_held),
	[MPNIC_A_DEV_PLANE] = { .type = FIELD_NEST },
	[MPNIC_A_DEV_STATS] = FIELD(COUNTERS, stats),
	[MPNIC_A_DEV_OPEN] = FIELD(FLAG, open),
	[MPNIC_A_DEV_FINGERPRINT] = LIST(BINARY, fingerprints, n_fingerprints),
	[MPNIC_A_DEV_GIVE_UP_MS] = FIELD(U32, give_up_ms),
	[MPNIC_A_DEV_WIRE_VERSION] = FIELD(U8, wire_version),
	[MPNIC_A_DEV_NETWORK] = LIST(PREFIX, networks, n_networks),
};

#undef OBJECT
const struct field_table mpnic_dev_reply = FIELD_TABLE(dev_reply);

#define OBJECT struct mpnic_plane
static const struct field plane_reply[] = {
	[MPNIC_A_PLANE_INDEX] = FIELD(U8, index),
	[MPNIC_A_PLANE_PORT] = FIELD(U32, port),
	[MPNIC_A_PLANE_PORT_NAME] = FIELD(STRING, port_name),
	[MPNIC_A_PLANE_STATE] = FIELD(U8, state),
	[MPNIC_A_PLANE_REASON] = FIELD(U8, reason),
	[MPNIC_A_PLANE_SPEED] = FIELD(U32, speed),
	[MPNIC_A_PLANE_MTU] = FIELD(U32, mtu),
	[MPNIC_A_PLANE_ADDRESS] = LIST(ADDRESS, addresses, n_addresses),
	[MPNIC_A_PLANE_DRAIN] = FIELD(U8, drain),
	[MPNIC_A_PLANE_DRAIN_NOTE] = FIELD(STRING, drain_note),
	[MPNIC_A_PLANE_DRAIN_USER] = FIELD(STRING, drain_user),
	[MPNIC_A_PLANE_DRAIN_TIME] = FIELD(U64, drain_time),
	[MPNIC_A_PLANE_WEIGHT] = FIELD(U16, weight),
	[MPNIC_A_PLANE_HOLD_MS] = FIELD(U32, hold_ms),
	[MPNIC_A_PLANE_HOLD_NOTE] = FIELD(STRING, hold_note),
	[MPNIC_A_PLANE_LEASE_MS] = FIELD(U32, lease_ms),
	[MPNIC_A_PLANE_ACTIVE_PEERS] = FIELD(U32, active_peers),
	[MPNIC_A_PLANE_FAILED_PEERS] = FIELD(U32, failed_peers),
	[MPNIC_A_PLANE_RTT_NS] = FIELD(U64, rtt_ns),
	[MPNIC_A_PLANE_LOSS_PPM] = FIELD(U32, loss_ppm),
	[MPNIC_A_PLANE_HEARS_OWN] = FIELD(U32, hears_own),
	[MPNIC_A_PLANE_FOREIGN_FABRIC_ID] = OPTIONAL(U32, foreign_fabric_id, has_foreign_fabric_id),
	[MPNIC_A_PLANE_STATS] = FIELD(COUNTERS, stats),
	[MPNIC_A_PLANE_NO_CARRIER] = FIELD(FLAG, no_carrier),
	[MPNIC_A_PLANE_STRANGER] = { .type = FIELD_NEST },
	[MPNIC_A_PLANE_NEIGHBOUR] = OPTIONAL(BINARY, neighbour, has_neighbour),
};

#undef OBJECT
const struct field_table mpnic_plane_reply = FIELD_TABLE(plane_reply);

#define OBJECT struct mpnic_stranger
static const struct field stranger_reply[] = {
	[MPNIC_A_STRANGER_ODDITY] = FIELD(U8, oddity),
	[MPNIC_A_STRANGER_VALUE] = FIELD(U32, value),
	[MPNIC_A_STRANGER_ADDRESS] = FIELD(ADDRESS, address),
	[MPNIC_A_STRANGER_NODE] = OPTIONAL(BINARY, node, has_node),
	[MPNIC_A_STRANGER_HEARD_MS] = FIELD(U32, heard_ms),
};

#undef OBJECT
const struct field_table mpnic_stranger_reply = FIELD_TABLE(stranger_reply);

#define OBJECT struct mpnic_peer
static const struct field peer_reply[] = {
	[MPNIC_A_PEER_DEV_ID] = FIELD(U32, dev_id),
	[MPNIC_A_PEER_NODE] = FIELD(BINARY, node),
	[MPNIC_A_PEER_MAC] = FIELD(BINARY, mac),
	[MPNIC_A_PEER_NAME] = FIELD(STRING, name),
	[MPNIC_A_PEER_INFO] = SIZED(BINARY, info, info_len),
	[MPNIC_A_PEER_STATE] = FIELD(U8, state),
	[MPNIC_A_PEER_LISTED] = FIELD(FLAG, listed),
	[MPNIC_A_PEER_ACTIVE] = FIELD(FLAG, active),
	[MPNIC_A_PEER_FEATURES] = FIELD(U32, features),
	[MPNIC_A_PEER_MTU] = FIELD(U32, mtu),
	[MPNIC_A_PEER_HEARD_MS] = FIELD(U32, heard_ms),
	[MPNIC_A_PEER_QUEUED] = FIELD(U32, queued),
	[MPNIC_A_PEER_RX_HELD] = FIELD(U32, rx_held),
	[MPNIC_A_PEER_PATH] = { .type = FIELD_NEST },
	[MPNIC_A_PEER_CHANNELS] = FIELD(U32, channels),
};

#undef OBJECT
const struct field_table mpnic_peer_reply = FIELD_TABLE(peer_reply);

#define OBJECT struct mpnic_path
static const struct field path_reply[] = {
	[MPNIC_A_PATH_PLANE] = FIELD(U8, plane),
	[MPNIC_A_PATH_STATE] = FIELD(U8, state),
	[MPNIC_A_PATH_REASON] = FIELD(U8, reason),
	[MPNIC_A_PATH_DIRECTION] = FIELD(U8, direction),
	[MPNIC_A_PATH_SUSPECT] = FIELD(FLAG, suspect),
	[MPNIC_A_PATH_ADDRESS] = FIELD(ADDRESS, address),
	[MPNIC_A_PATH_CHANGED_MS] = FIELD(U32, changed_ms),
	[MPNIC_A_PATH_ANSWERED_MS] = FIELD(U32, answered_ms),
	[MPNIC_A_PATH_RX_IDLE_MS] = FIELD(U32, rx_idle_ms),
	[MPNIC_A_PATH_RTT_NS] = FIELD(U64, rtt_ns),
	[MPNIC_A_PATH_WINDOW] = FIELD(U32, window),
	[MPNIC_A_PATH_IN_FLIGHT] = FIELD(U32, in_flight),
	[MPNIC_A_PATH_LOSS_PPM] = FIELD(U32, loss_ppm),
	[MPNIC_A_PATH_TX_SEGMENTS] = FIELD(U64, tx_segments),
	[MPNIC_A_PATH_RX_SEGMENTS] = FIELD(U64, rx_segments),
	[MPNIC_A_PATH_LOST] = FIELD(U64, lost),
	[MPNIC_A_PATH_REPAIRS] = FIELD(U64, repairs),
	[MPNIC_A_PATH_CHANGES] = FIELD(U32, changes),
	[MPNIC_A_PATH_PINGS] = FIELD(U32, pings),
	[MPNIC_A_PATH_PINGS_REACHED] = FIELD(U32, pings_reached),
	[MPNIC_A_PATH_PINGS_RETURNED] = FIELD(U32, pings_returned),
	[MPNIC_A_PATH_PING_RTT_NS] = FIELD(U64, ping_rtt_ns),
	[MPNIC_A_PATH_HEARS] = FIELD(U32, hears),
	[MPNIC_A_PATH_FAR_PLANE] = FIELD(U8, far_plane),
	[MPNIC_A_PATH_CROSSED] = FIELD(FLAG, crossed),
	[MPNIC_A_PATH_FORWARDED] = FIELD(FLAG, forwarded),
};

#undef OBJECT
const struct field_table mpnic_path_reply = FIELD_TABLE(path_reply);

#define OBJECT struct mpnic_listed
static const struct field listed_reply[] = {
	[MPNIC_A_LISTED_ADDRESS] = FIELD(ADDRESS, address),
	[MPNIC_A_LISTED_NODE] = OPTIONAL(BINARY, node, has_node),
};

#undef OBJECT
const struct field_table mpnic_listed_reply = FIELD_TABLE(listed_reply);

#define OBJECT struct mpnic_ping
static const struct field probe_reply[] = {
	[MPNIC_A_PROBE_PLANES] = FIELD(U32, planes),
	[MPNIC_A_PROBE_PADDED] = FIELD(U32, padded),
};

#undef OBJECT
const struct field_table mpnic_probe_reply = FIELD_TABLE(probe_reply);

#define OBJECT struct mpnic_echo
static const struct field echo_reply[] = {
	[MPNIC_A_ECHO_TICKET] = FIELD(U32, ticket),
	[MPNIC_A_ECHO_DEV_ID] = FIELD(U32, dev_id),
	[MPNIC_A_ECHO_NODE] = FIELD(BINARY, node),
	[MPNIC_A_ECHO_PLANE] = FIELD(U8, plane),
	[MPNIC_A_ECHO_RTT_NS] = FIELD(U32, rtt_ns),
	[MPNIC_A_ECHO_REACHED] = FIELD(U32, reached),
	[MPNIC_A_ECHO_REACHED_STAMP] = FIELD(U32, reached_stamp),
	[MPNIC_A_ECHO_RETURNED] = FIELD(U32, returned),
	[MPNIC_A_ECHO_RETURNED_STAMP] = FIELD(U32, returned_stamp),
};

#undef OBJECT
const struct field_table mpnic_echo_reply = FIELD_TABLE(echo_reply);

#define OBJECT struct mpnic_event
static const struct field event_reply[] = {
	[MPNIC_A_EVENT_DEV_ID] = FIELD(U32, dev_id),
	[MPNIC_A_EVENT_IFNAME] = FIELD(STRING, ifname),
	[MPNIC_A_EVENT_PLANE] = FIELD(U8, plane),
	[MPNIC_A_EVENT_PORT_NAME] = FIELD(STRING, port_name),
	[MPNIC_A_EVENT_NODE] = FIELD(BINARY, node),
	[MPNIC_A_EVENT_NAME] = FIELD(STRING, name),
	[MPNIC_A_EVENT_STATE] = FIELD(U8, state),
	[MPNIC_A_EVENT_REASON] = FIELD(U8, reason),
	[MPNIC_A_EVENT_DIRECTION] = FIELD(U8, direction),
	[MPNIC_A_EVENT_PEER_STATE] = FIELD(U8, peer_state),
};

#undef OBJECT
const struct field_table mpnic_event_reply = FIELD_TABLE(event_reply);

#define OBJECT struct mpnic_detour
static const struct field detour_reply[] = {
	[MPNIC_A_DETOUR_WAY] = FIELD(U8, way),
	[MPNIC_A_DETOUR_NODE] = OPTIONAL(BINARY, node, has_node),
};

#undef OBJECT
const struct field_table mpnic_detour_reply = FIELD_TABLE(detour_reply);

#define OBJECT struct mpnic_create
static const struct field link_request[] = {
	[IFLA_MPNIC_FABRIC_ID] = FIELD(U32, fabric_id),
	[IFLA_MPNIC_UDP_PORT] = FIELD(U16, udp_port),
	[IFLA_MPNIC_HOST_BITS] = FIELD(U8, host_bits),
	[IFLA_MPNIC_GIVE_UP_MS] = FIELD(U32, give_up_ms),
};

#undef OBJECT
const struct field_table mpnic_link_request = FIELD_TABLE(link_request);

#define OBJECT struct mpnic_dev_change
static const struct field dev_request[] = {
	[MPNIC_A_DEV_NAME] = FIELD(STRING, name),
	[MPNIC_A_DEV_GIVE_UP_MS] = FIELD(U32, give_up_ms),
};

#undef OBJECT
const struct field_table mpnic_dev_request = FIELD_TABLE(dev_request);

#define OBJECT struct mpnic_plane_change
static const struct field plane_request[] = {
	[MPNIC_A_PLANE_DRAIN] = OPTIONAL(U8, drain, set_drain),
	[MPNIC_A_PLANE_DRAIN_NOTE] = FIELD(STRING, drain_note),
	[MPNIC_A_PLANE_DRAIN_USER] = FIELD(STRING, drain_user),
	[MPNIC_A_PLANE_DRAIN_TIME] = FIELD(U64, drain_time),
	[MPNIC_A_PLANE_FORCE] = FIELD(FLAG, force),
	[MPNIC_A_PLANE_WEIGHT] = OPTIONAL(U16, weight, set_weight),
	[MPNIC_A_PLANE_HOLD_MS] = OPTIONAL(U32, hold_ms, set_hold),
	[MPNIC_A_PLANE_HOLD_NOTE] = FIELD(STRING, hold_note),
	[MPNIC_A_PLANE_LEASE_MS] = FIELD(U32, lease_ms),
};

#undef OBJECT
const struct field_table mpnic_plane_request = FIELD_TABLE(plane_request);

#define OBJECT struct mpnic_ping
static const struct field probe_request[] = {
	[MPNIC_A_PROBE_SIZE] = FIELD(U32, size),
	[MPNIC_A_PROBE_TICKET] = FIELD(U32, ticket),
	[MPNIC_A_PROBE_TRAIN] = FIELD(U8, train),
};

#undef OBJECT
const struct field_table mpnic_probe_request = FIELD_TABLE(probe_request);

#define OBJECT struct mpnic_load
static const struct field load_request[] = {
	[MPNIC_A_LOAD_TICKET] = FIELD(U32, ticket),
	[MPNIC_A_LOAD_PACKETS] = FIELD(U16, packets),
	[MPNIC_A_LOAD_BATCH] = FIELD(U8, batch),
	[MPNIC_A_LOAD_FLOW] = FIELD(U8, flow),
	[MPNIC_A_LOAD_REFLECT] = FIELD(FLAG, reflect),
};

#undef OBJECT
const struct field_table mpnic_load_request = FIELD_TABLE(load_request);

const char *mpnic_state_name(enum mpnic_state value)
{
	static const char *const names[] = {
		[MPNIC_STATE_UP] = "up",
		[MPNIC_STATE_DOWN] = "down",
		[MPNIC_STATE_ISOLATED] = "isolated",
		[MPNIC_STATE_DRAINED] = "drained",
		[MPNIC_STATE_PROBING] = "probing",
	};

	return value < ARRAY_SIZE(names) ? names[value] : "unknown";
}

const char *mpnic_reason_name(enum mpnic_reason value)
{
	static const char *const names[] = {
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
		[MPNIC_REASON_ELSEWHERE] = "elsewhere",
	};

	return value < ARRAY_SIZE(names) ? names[value] : "unknown";
}

const char *mpnic_direction_name(enum mpnic_direction value)
{
	static const char *const names[] = {
		[MPNIC_DIRECTION_NONE] = "none",
		[MPNIC_DIRECTION_TX] = "tx",
		[MPNIC_DIRECTION_RX] = "rx",
		[MPNIC_DIRECTION_BOTH] = "both",
	};

	return value < ARRAY_SIZE(names) ? names[value] : "unknown";
}

const char *mpnic_peer_state_name(enum mpnic_peer_state value)
{
	static const char *const names[] = {
		[MPNIC_PEER_STATE_HEARD] = "heard",
		[MPNIC_PEER_STATE_CONNECTING] = "connecting",
		[MPNIC_PEER_STATE_UP] = "up",
		[MPNIC_PEER_STATE_LOST] = "lost",
	};

	return value < ARRAY_SIZE(names) ? names[value] : "unknown";
}

const char *mpnic_oddity_name(enum mpnic_oddity value)
{
	static const char *const names[] = {
		[MPNIC_ODDITY_VERSION] = "version",
		[MPNIC_ODDITY_FABRIC] = "fabric",
		[MPNIC_ODDITY_KEY] = "key",
		[MPNIC_ODDITY_IDENTITY] = "identity",
	};

	return value < ARRAY_SIZE(names) ? names[value] : "unknown";
}

const char *mpnic_way_name(enum mpnic_way value)
{
	static const char *const names[] = {
		[MPNIC_WAY_ACCELERATED] = "accelerated",
		[MPNIC_WAY_OUTSIDE] = "outside",
		[MPNIC_WAY_ROUTER] = "router",
		[MPNIC_WAY_DEVICE_DOWN] = "device-down",
		[MPNIC_WAY_NO_SOURCE] = "no-source",
		[MPNIC_WAY_UNCLAIMED] = "unclaimed",
		[MPNIC_WAY_PEER_NETWORK] = "peer-network",
		[MPNIC_WAY_UNREACHABLE] = "unreachable",
		[MPNIC_WAY_CONTESTED] = "contested",
	};

	return value < ARRAY_SIZE(names) ? names[value] : "unknown";
}

const char *mpnic_dev_stat_name(unsigned int value)
{
	static const char *const names[] = {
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
		[MPNIC_A_DEV_STATS_RELAY_LOOKUPS] = "relay_lookups",
		[MPNIC_A_DEV_STATS_RELAY_SEARCHES] = "relay_searches",
		[MPNIC_A_DEV_STATS_RELAY_FLOODS] = "relay_floods",
		[MPNIC_A_DEV_STATS_RELAY_LIMITED] = "relay_limited",
		[MPNIC_A_DEV_STATS_RELAY_FULL] = "relay_full",
	};

	return value < ARRAY_SIZE(names) ? names[value] : NULL;
}

const char *mpnic_plane_stat_name(unsigned int value)
{
	static const char *const names[] = {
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
		[MPNIC_A_PLANE_STATS_TX_LOAD_BYTES] = "tx_load_bytes",
		[MPNIC_A_PLANE_STATS_RX_LOAD_BYTES] = "rx_load_bytes",
	};

	return value < ARRAY_SIZE(names) ? names[value] : NULL;
}
