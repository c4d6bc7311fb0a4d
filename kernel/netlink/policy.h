/* SPDX-License-Identifier: GPL-2.0 */
/* Generated from uapi/mpnic.yaml by scripts/make/netlink-gen.sh; edit the YAML. */
#ifndef MPNIC_NETLINK_POLICY_H
#define MPNIC_NETLINK_POLICY_H

#include <net/netlink.h>

#include "../../uapi/mpnic.h"

extern const struct nla_policy mpnic_link_nl_policy[IFLA_MPNIC_MAX + 1];
extern const struct nla_policy mpnic_dev_get_nl_policy[MPNIC_A_DEV_MAX + 1];
extern const struct nla_policy mpnic_dev_set_nl_policy[MPNIC_A_DEV_MAX + 1];
extern const struct nla_policy mpnic_plane_add_nl_policy[MPNIC_A_PLANE_MAX + 1];
extern const struct nla_policy mpnic_plane_del_nl_policy[MPNIC_A_PLANE_MAX + 1];
extern const struct nla_policy mpnic_plane_set_nl_policy[MPNIC_A_PLANE_MAX + 1];
extern const struct nla_policy mpnic_peer_get_nl_policy[MPNIC_A_PEER_MAX + 1];
extern const struct nla_policy mpnic_listed_add_nl_policy[MPNIC_A_LISTED_MAX + 1];
extern const struct nla_policy mpnic_listed_del_nl_policy[MPNIC_A_LISTED_MAX + 1];
extern const struct nla_policy mpnic_listed_get_nl_policy[MPNIC_A_LISTED_MAX + 1];
extern const struct nla_policy mpnic_probe_nl_policy[MPNIC_A_PROBE_MAX + 1];
extern const struct nla_policy mpnic_load_nl_policy[MPNIC_A_LOAD_MAX + 1];
extern const struct nla_policy mpnic_detour_get_nl_policy[MPNIC_A_DETOUR_MAX + 1];

#endif
