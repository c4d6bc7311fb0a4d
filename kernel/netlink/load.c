// SPDX-License-Identifier: GPL-2.0
/* The netlink request for a burst of load. One CPU cannot fill a fast port, so several
 * make it at once. Like the data path, it therefore finds the device under RCU alone.
 */
#include "discovery/handshake.h"
#include "netlink/family.h"
#include "path/echo.h"

static int load_peer(struct mpnic_peer *peer, struct genl_info *info, struct sk_buff_head *out)
{
	struct nlattr **attrs = info->attrs;
	const struct nlattr *packets = attrs[MPNIC_A_LOAD_PACKETS];
	const struct mpnic_burst load = {
		.ticket = attrs[MPNIC_A_LOAD_TICKET] ? nla_get_u32(attrs[MPNIC_A_LOAD_TICKET]) : 0,
		.packets = packets ? nla_get_u16(packets) : 0,
		.batch = attrs[MPNIC_A_LOAD_BATCH] ? nla_get_u8(attrs[MPNIC_A_LOAD_BATCH]) : 1,
		.flow = attrs[MPNIC_A_LOAD_FLOW] ? nla_get_u8(attrs[MPNIC_A_LOAD_FLOW]) : 0,
		.reflect = nla_get_flag(attrs[MPNIC_A_LOAD_REFLECT]),
	};
	u8 plane = nla_get_u8(attrs[MPNIC_A_LOAD_PLANE]);
	struct mpnic_paths *paths = &peer->paths;
	ktime_t now;

	if (mpnic_peer_state(peer) != MPNIC_PEER_STATE_UP) {
		GENL_SET_ERR_MSG(info, "The peer does not answer");
		return -EHOSTUNREACH;
	}
	if (!(mpnic_paths_planes(paths) & READ_ONCE(paths->underlay->view.carrier) & BIT(plane))) {
		NL_SET_ERR_MSG_ATTR(info->extack, attrs[MPNIC_A_LOAD_PLANE],
				    "The plane has no carrier, or no path to the peer");
		return -ENOLINK;
	}
	mpnic_load_send(paths, paths->of[plane], &load, out);
	now = ktime_get();
	spin_lock(&paths->lock);
	mpnic_peer_touch(peer, now);
	mpnic_echo_tally(paths, paths->of[plane], &load, now, out);
	spin_unlock(&paths->lock);
	return 0;
}

static int load_device(struct mpnic *mp, struct genl_info *info)
{
	const struct nlattr *node = info->attrs[MPNIC_A_LOAD_NODE];
	struct mpnic_peer *peer;
	struct sk_buff_head out;
	int err;

	if (mpnic_is_pod(mp, genl_info_net(info))) {
		GENL_SET_ERR_MSG(info, "A pod shares the device, and may not load it");
		return -EPERM;
	}
	/* Pairs with the release in mpnic_open(). */
	if (!smp_load_acquire(&mp->running)) {
		GENL_SET_ERR_MSG(info, "The device is down");
		return -ENETDOWN;
	}
	peer = mpnic_peer_find(&mp->directory, nla_data(node));
	if (!peer) {
		NL_SET_ERR_MSG_ATTR(info->extack, node, "There is no such peer");
		return -ENOENT;
	}
	__skb_queue_head_init(&out);
	err = load_peer(peer, info, &out);
	mpnic_output(&mp->underlay, &out);
	return err;
}

int mpnic_nl_load(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;
	struct mpnic *mp;
	int err;

	if (!attrs[MPNIC_A_LOAD_NODE] || !attrs[MPNIC_A_LOAD_PLANE]) {
		GENL_SET_ERR_MSG(info, "A load needs a peer and a plane");
		return -EINVAL;
	}
	local_bh_disable();
	rcu_read_lock();
	mp = mpnic_nl_find(genl_info_net(info), attrs[MPNIC_A_LOAD_DEV_ID], info->extack);
	err = IS_ERR(mp) ? PTR_ERR(mp) : load_device(mp, info);
	rcu_read_unlock();
	local_bh_enable();
	return err;
}
