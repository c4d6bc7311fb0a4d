// SPDX-License-Identifier: GPL-2.0
/* Generated from uapi/mpnic.yaml by scripts/make/netlink-gen.sh; edit the YAML. */
#include "netlink/policy.h"

/* Not const, since Linux 6.1 takes no such range. */
static struct netlink_range_validation ifla_mpnic_fabric_id_range = {
	.min = 0, .max = 16777215,
};

static struct netlink_range_validation ifla_mpnic_give_up_ms_range = {
	.min = 500, .max = 60000,
};

static struct netlink_range_validation mpnic_a_dev_give_up_ms_range = {
	.min = 500, .max = 60000,
};

static struct netlink_range_validation mpnic_a_plane_lease_ms_range = {
	.min = 1, .max = 600000,
};

static struct netlink_range_validation mpnic_a_probe_size_range = {
	.min = 0, .max = 65535,
};

const struct nla_policy mpnic_link_nl_policy[IFLA_MPNIC_MAX + 1] = {
	[IFLA_MPNIC_PORT] = { .type = NLA_U32 },
	[IFLA_MPNIC_FABRIC_ID] = NLA_POLICY_FULL_RANGE(NLA_U32, &ifla_mpnic_fabric_id_range),
	[IFLA_MPNIC_UDP_PORT] = NLA_POLICY_MIN(NLA_U16, 1),
	[IFLA_MPNIC_KEY] = NLA_POLICY_EXACT_LEN(16),
	[IFLA_MPNIC_HOST_BITS] = NLA_POLICY_MAX(NLA_U8, 128),
	[IFLA_MPNIC_ACCEPT_KEY] = NLA_POLICY_EXACT_LEN(16),
	[IFLA_MPNIC_OPEN] = { .type = NLA_FLAG },
	[IFLA_MPNIC_GIVE_UP_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &ifla_mpnic_give_up_ms_range),
};

const struct nla_policy mpnic_dev_get_nl_policy[MPNIC_A_DEV_MAX + 1] = {
	[MPNIC_A_DEV_ID] = { .type = NLA_U32 },
};

const struct nla_policy mpnic_dev_set_nl_policy[MPNIC_A_DEV_MAX + 1] = {
	[MPNIC_A_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_DEV_KEY] = NLA_POLICY_EXACT_LEN(16),
	[MPNIC_A_DEV_HOST_BITS] = NLA_POLICY_MAX(NLA_U8, 128),
	[MPNIC_A_DEV_NAME] = { .type = NLA_NUL_STRING, .len = 63 },
	[MPNIC_A_DEV_INFO] = { .type = NLA_BINARY, .len = 160 },
	[MPNIC_A_DEV_ACCEPT_KEY] = NLA_POLICY_EXACT_LEN(16),
	[MPNIC_A_DEV_OPEN] = { .type = NLA_FLAG },
	[MPNIC_A_DEV_GIVE_UP_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &mpnic_a_dev_give_up_ms_range),
	[MPNIC_A_DEV_ACCELERATE] = { .type = NLA_FLAG },
	[MPNIC_A_DEV_NETWORK] = NLA_POLICY_RANGE(NLA_BINARY, 5, 17),
	[MPNIC_A_DEV_ROUTER] = NLA_POLICY_RANGE(NLA_BINARY, 4, 16),
};

const struct nla_policy mpnic_plane_add_nl_policy[MPNIC_A_PLANE_MAX + 1] = {
	[MPNIC_A_PLANE_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_INDEX] = NLA_POLICY_MAX(NLA_U8, 31),
	[MPNIC_A_PLANE_PORT] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_DRAIN] = NLA_POLICY_MAX(NLA_U8, 1),
	[MPNIC_A_PLANE_DRAIN_NOTE] = { .type = NLA_NUL_STRING, .len = 255 },
	[MPNIC_A_PLANE_DRAIN_USER] = { .type = NLA_NUL_STRING, .len = 63 },
	[MPNIC_A_PLANE_DRAIN_TIME] = { .type = NLA_U64 },
	[MPNIC_A_PLANE_WEIGHT] = NLA_POLICY_MAX(NLA_U16, 1000),
	[MPNIC_A_PLANE_HOLD_MS] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_HOLD_NOTE] = { .type = NLA_NUL_STRING, .len = 255 },
	[MPNIC_A_PLANE_LEASE_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &mpnic_a_plane_lease_ms_range),
};

const struct nla_policy mpnic_plane_del_nl_policy[MPNIC_A_PLANE_MAX + 1] = {
	[MPNIC_A_PLANE_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_INDEX] = NLA_POLICY_MAX(NLA_U8, 31),
	[MPNIC_A_PLANE_FORCE] = { .type = NLA_FLAG },
};

const struct nla_policy mpnic_plane_set_nl_policy[MPNIC_A_PLANE_MAX + 1] = {
	[MPNIC_A_PLANE_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_INDEX] = NLA_POLICY_MAX(NLA_U8, 31),
	[MPNIC_A_PLANE_DRAIN] = NLA_POLICY_MAX(NLA_U8, 1),
	[MPNIC_A_PLANE_DRAIN_NOTE] = { .type = NLA_NUL_STRING, .len = 255 },
	[MPNIC_A_PLANE_DRAIN_USER] = { .type = NLA_NUL_STRING, .len = 63 },
	[MPNIC_A_PLANE_DRAIN_TIME] = { .type = NLA_U64 },
	[MPNIC_A_PLANE_FORCE] = { .type = NLA_FLAG },
	[MPNIC_A_PLANE_WEIGHT] = NLA_POLICY_MAX(NLA_U16, 1000),
	[MPNIC_A_PLANE_HOLD_MS] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_HOLD_NOTE] = { .type = NLA_NUL_STRING, .len = 255 },
	[MPNIC_A_PLANE_LEASE_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &mpnic_a_plane_lease_ms_range),
};

const struct nla_policy mpnic_peer_get_nl_policy[MPNIC_A_PEER_MAX + 1] = {
	[MPNIC_A_PEER_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PEER_NODE] = NLA_POLICY_EXACT_LEN(6),
};

const struct nla_policy mpnic_listed_add_nl_policy[MPNIC_A_LISTED_MAX + 1] = {
	[MPNIC_A_LISTED_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_LISTED_ADDRESS] = NLA_POLICY_RANGE(NLA_BINARY, 4, 16),
};

const struct nla_policy mpnic_listed_del_nl_policy[MPNIC_A_LISTED_MAX + 1] = {
	[MPNIC_A_LISTED_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_LISTED_ADDRESS] = NLA_POLICY_RANGE(NLA_BINARY, 4, 16),
};

const struct nla_policy mpnic_listed_get_nl_policy[MPNIC_A_LISTED_MAX + 1] = {
	[MPNIC_A_LISTED_DEV_ID] = { .type = NLA_U32 },
};

const struct nla_policy mpnic_probe_nl_policy[MPNIC_A_PROBE_MAX + 1] = {
	[MPNIC_A_PROBE_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PROBE_NODE] = NLA_POLICY_EXACT_LEN(6),
	[MPNIC_A_PROBE_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &mpnic_a_probe_size_range),
	[MPNIC_A_PROBE_SAMPLE] = NLA_POLICY_RANGE(NLA_U32, 1, 256),
	[MPNIC_A_PROBE_DISCOVER] = NLA_POLICY_MAX(NLA_U8, 15),
	[MPNIC_A_PROBE_TICKET] = { .type = NLA_U32 },
	[MPNIC_A_PROBE_TRAIN] = NLA_POLICY_RANGE(NLA_U8, 1, 16),
};

const struct nla_policy mpnic_load_nl_policy[MPNIC_A_LOAD_MAX + 1] = {
	[MPNIC_A_LOAD_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_LOAD_NODE] = NLA_POLICY_EXACT_LEN(6),
	[MPNIC_A_LOAD_PLANE] = NLA_POLICY_MAX(NLA_U8, 31),
	[MPNIC_A_LOAD_TICKET] = { .type = NLA_U32 },
	[MPNIC_A_LOAD_PACKETS] = NLA_POLICY_MAX(NLA_U16, 256),
	[MPNIC_A_LOAD_BATCH] = NLA_POLICY_RANGE(NLA_U8, 1, 64),
	[MPNIC_A_LOAD_FLOW] = NLA_POLICY_MAX(NLA_U8, 15),
	[MPNIC_A_LOAD_REFLECT] = { .type = NLA_FLAG },
};

const struct nla_policy mpnic_detour_get_nl_policy[MPNIC_A_DETOUR_MAX + 1] = {
	[MPNIC_A_DETOUR_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_DETOUR_ADDRESS] = NLA_POLICY_RANGE(NLA_BINARY, 4, 16),
	[MPNIC_A_DETOUR_SOURCE] = NLA_POLICY_RANGE(NLA_BINARY, 4, 16),
	[MPNIC_A_DETOUR_IFINDEX] = { .type = NLA_U32 },
};
