// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family of uapi/mpnic.yaml: its policies and operations.
 * command.c changes things, and dump.c reports them.
 */
#include <linux/rtnetlink.h>

#include "netlink.h"

static struct netlink_range_validation lease_range = { .min = 1, .max = 600000 };
static struct netlink_range_validation size_range = { .max = U16_MAX };

static const struct nla_policy dev_get_policy[] = {
	[MPNIC_A_DEV_ID] = { .type = NLA_U32 },
};

static const struct nla_policy dev_set_policy[] = {
	[MPNIC_A_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_DEV_KEY] = NLA_POLICY_EXACT_LEN(MPNIC_KEY_LEN),
	[MPNIC_A_DEV_HOST_BITS] = NLA_POLICY_MAX(NLA_U8, 128),
	[MPNIC_A_DEV_NAME] = { .type = NLA_NUL_STRING, .len = MPNIC_NAME_LEN },
	[MPNIC_A_DEV_INFO] = { .type = NLA_BINARY, .len = MPNIC_INFO_LEN },
};

static const struct nla_policy plane_policy[] = {
	[MPNIC_A_PLANE_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_INDEX] = NLA_POLICY_MAX(NLA_U8, MPNIC_MAX_PLANES - 1),
	[MPNIC_A_PLANE_PORT] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_DRAIN] = NLA_POLICY_MAX(NLA_U8, 1),
	[MPNIC_A_PLANE_DRAIN_NOTE] = { .type = NLA_NUL_STRING, .len = MPNIC_NOTE_LEN },
	[MPNIC_A_PLANE_DRAIN_USER] = { .type = NLA_NUL_STRING, .len = MPNIC_NAME_LEN },
	[MPNIC_A_PLANE_DRAIN_TIME] = { .type = NLA_U64 },
	[MPNIC_A_PLANE_FORCE] = { .type = NLA_FLAG },
	[MPNIC_A_PLANE_WEIGHT] = NLA_POLICY_MAX(NLA_U16, MPNIC_MAX_WEIGHT),
	[MPNIC_A_PLANE_HOLD_MS] = { .type = NLA_U32 },
	[MPNIC_A_PLANE_HOLD_NOTE] = { .type = NLA_NUL_STRING, .len = MPNIC_NOTE_LEN },
	[MPNIC_A_PLANE_LEASE_MS] = NLA_POLICY_FULL_RANGE(NLA_U32, &lease_range),
};

static const struct nla_policy peer_policy[] = {
	[MPNIC_A_PEER_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PEER_NODE] = NLA_POLICY_EXACT_LEN(MPNIC_NODE_LEN),
};

static const struct nla_policy listed_policy[] = {
	[MPNIC_A_LISTED_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_LISTED_ADDRESS] = NLA_POLICY_RANGE(NLA_BINARY, 4, 16),
};

static const struct nla_policy probe_policy[] = {
	[MPNIC_A_PROBE_DEV_ID] = { .type = NLA_U32 },
	[MPNIC_A_PROBE_NODE] = NLA_POLICY_EXACT_LEN(MPNIC_NODE_LEN),
	[MPNIC_A_PROBE_SIZE] = NLA_POLICY_FULL_RANGE(NLA_U32, &size_range),
	[MPNIC_A_PROBE_SAMPLE] = NLA_POLICY_RANGE(NLA_U32, 1, 256),
	[MPNIC_A_PROBE_DISCOVER] = NLA_POLICY_MAX(NLA_U8, 15),
};

/* Needs RTNL. */
struct mpnic *mpnic_nl_find(const struct net *net, const struct nlattr *id,
			    struct netlink_ext_ack *extack)
{
	struct mpnic *mp;

	if (!id) {
		NL_SET_ERR_MSG(extack, "The request names no device");
		return ERR_PTR(-EINVAL);
	}
	list_for_each_entry(mp, &mpnic_devices, list)
		if (mp->id == nla_get_u32(id) && mpnic_is_visible(mp, net))
			return mp;
	NL_SET_ERR_MSG_ATTR(extack, id, "There is no such mpnic device");
	return ERR_PTR(-ENODEV);
}

/* An operation's internal_flags hold the attribute that names its device. */
static int begin_request(const struct genl_split_ops *op, struct sk_buff *skb,
			 struct genl_info *info)
{
	struct net *net = genl_info_net(info);
	struct mpnic *mp;

	rtnl_lock();
	mp = mpnic_nl_find(net, info->attrs[op->internal_flags], info->extack);
	if (!IS_ERR(mp) && op->flags & GENL_ADMIN_PERM && !net_eq(mp->net, net)) {
		GENL_SET_ERR_MSG(info,
				 "A device is changed from the namespace of its ports");
		mp = ERR_PTR(-EPERM);
	}
	if (IS_ERR(mp)) {
		rtnl_unlock();
		return PTR_ERR(mp);
	}
	info->user_ptr[0] = mp;
	return 0;
}

static void end_request(const struct genl_split_ops *op, struct sk_buff *skb,
			struct genl_info *info)
{
	rtnl_unlock();
}

#define OP(command, name, device)					\
	.cmd = MPNIC_CMD_##command, .policy = name##_policy,		\
	.maxattr = ARRAY_SIZE(name##_policy) - 1,			\
	.internal_flags = MPNIC_A_##device

static const struct genl_ops ops[] = {
	{
		OP(DEV_GET, dev_get, DEV_ID),
		.doit = mpnic_nl_dev_get,
		.start = mpnic_nl_dev_dump_start,
		.dumpit = mpnic_nl_dev_dump,
	}, {
		OP(DEV_SET, dev_set, DEV_ID),
		.doit = mpnic_nl_dev_set,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(PLANE_ADD, plane, PLANE_DEV_ID),
		.doit = mpnic_nl_plane_add,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(PLANE_DEL, plane, PLANE_DEV_ID),
		.doit = mpnic_nl_plane_del,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(PLANE_SET, plane, PLANE_DEV_ID),
		.doit = mpnic_nl_plane_set,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(PEER_GET, peer, PEER_DEV_ID),
		.doit = mpnic_nl_peer_get,
		.start = mpnic_nl_peer_dump_start,
		.dumpit = mpnic_nl_peer_dump,
	}, {
		OP(LISTED_ADD, listed, LISTED_DEV_ID),
		.doit = mpnic_nl_listed_add,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(LISTED_DEL, listed, LISTED_DEV_ID),
		.doit = mpnic_nl_listed_del,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(LISTED_GET, listed, LISTED_DEV_ID),
		.dumpit = mpnic_nl_listed_dump,
	}, {
		OP(PROBE, probe, PROBE_DEV_ID),
		.doit = mpnic_nl_probe,
	},
};

static const struct genl_multicast_group groups[] = {
	{ .name = MPNIC_MCGRP_EVENTS },
};

struct genl_family mpnic_family __ro_after_init = {
	.name = MPNIC_FAMILY_NAME,
	.version = MPNIC_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.pre_doit = begin_request,
	.post_doit = end_request,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};
