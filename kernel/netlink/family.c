// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family of uapi/mpnic.yaml: its operations.
 * command.c changes things, and dump.c reports them.
 */
#include <linux/rtnetlink.h>

#include "netlink/family.h"
#include "netlink/policy.h"

/* Needs RTNL, mpnic_mutex or RCU. */
struct mpnic *mpnic_nl_find(const struct net *net, const struct nlattr *id,
			    struct netlink_ext_ack *extack)
{
	struct mpnic *mp;

	if (!id) {
		NL_SET_ERR_MSG(extack, "The request names no device");
		return ERR_PTR(-EINVAL);
	}
	list_for_each_entry_rcu(mp, &mpnic_devices, list,
				lockdep_rtnl_is_held() || lockdep_is_held(&mpnic_mutex))
		if (mp->id == nla_get_u32(id) && mpnic_is_visible(mp, net))
			return mp;
	NL_SET_ERR_MSG_ATTR(extack, id, "There is no such mpnic device");
	return ERR_PTR(-ENODEV);
}

static void end_request(const struct genl_split_ops *op, struct sk_buff *skb,
			struct genl_info *info)
{
	if (!op->internal_flags)
		return;
	if (op->flags & GENL_ADMIN_PERM)
		rtnl_unlock();
	else
		mutex_unlock(&mpnic_mutex);
}

/* An operation's internal_flags hold the attribute that names its device, if that is to
 * be found and locked here.
 */
static int begin_request(const struct genl_split_ops *op, struct sk_buff *skb,
			 struct genl_info *info)
{
	struct net *net = genl_info_net(info);
	struct mpnic *mp;

	if (!op->internal_flags)
		return 0;
	if (op->flags & GENL_ADMIN_PERM)
		rtnl_lock();
	else
		mutex_lock(&mpnic_mutex);
	mp = mpnic_nl_find(net, info->attrs[op->internal_flags], info->extack);
	if (!IS_ERR(mp) && op->flags & GENL_ADMIN_PERM && !net_eq(mp->underlay.net, net)) {
		GENL_SET_ERR_MSG(info,
				 "A device is changed from the namespace of its ports");
		mp = ERR_PTR(-EPERM);
	}
	if (IS_ERR(mp)) {
		end_request(op, skb, info);
		return PTR_ERR(mp);
	}
	info->user_ptr[0] = mp;
	return 0;
}

#define OP(command, name, device)					\
	.cmd = MPNIC_CMD_##command, .policy = mpnic_##name##_nl_policy,	\
	.maxattr = ARRAY_SIZE(mpnic_##name##_nl_policy) - 1,		\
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
		OP(PLANE_ADD, plane_add, PLANE_DEV_ID),
		.doit = mpnic_nl_plane_add,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(PLANE_DEL, plane_del, PLANE_DEV_ID),
		.doit = mpnic_nl_plane_del,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(PLANE_SET, plane_set, PLANE_DEV_ID),
		.doit = mpnic_nl_plane_set,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(PEER_GET, peer_get, PEER_DEV_ID),
		.doit = mpnic_nl_peer_get,
		.start = mpnic_nl_peer_dump_start,
		.dumpit = mpnic_nl_peer_dump,
	}, {
		OP(LISTED_ADD, listed_add, LISTED_DEV_ID),
		.doit = mpnic_nl_listed_add,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(LISTED_DEL, listed_del, LISTED_DEV_ID),
		.doit = mpnic_nl_listed_del,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(LISTED_GET, listed_get, LISTED_DEV_ID),
		.dumpit = mpnic_nl_listed_dump,
	}, {
		OP(PROBE, probe, PROBE_DEV_ID),
		.doit = mpnic_nl_probe,
	}, {
		.cmd = MPNIC_CMD_LOAD,
		.policy = mpnic_load_nl_policy,
		.maxattr = MPNIC_A_LOAD_MAX,
		.doit = mpnic_nl_load,
		.flags = GENL_ADMIN_PERM,
	}, {
		OP(DETOUR_GET, detour_get, DETOUR_DEV_ID),
		.doit = mpnic_nl_detour_get,
	},
};

static const struct genl_multicast_group groups[] = {
	[MPNIC_GROUP_EVENTS] = { .name = MPNIC_MCGRP_EVENTS },
	[MPNIC_GROUP_ECHOES] = { .name = MPNIC_MCGRP_ECHOES },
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
