/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_NETLINK_H
#define MPNIC_NETLINK_H

#include <net/genetlink.h>

#include "device.h"

extern struct genl_family mpnic_family;

/* May a caller in @net read @mp? */
static inline bool mpnic_is_visible(const struct mpnic *mp, const struct net *net)
{
	return net_eq(mp->net, net) || net_eq(dev_net(mp->dev), net);
}

struct mpnic *mpnic_nl_find(const struct net *net, const struct nlattr *id,
			    struct netlink_ext_ack *extack);

/* The handlers; those of requests run under RTNL, with the device found. */
int mpnic_nl_dev_get(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_peer_get(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_dev_dump_start(struct netlink_callback *cb);
int mpnic_nl_peer_dump_start(struct netlink_callback *cb);
int mpnic_nl_dev_dump(struct sk_buff *skb, struct netlink_callback *cb);
int mpnic_nl_peer_dump(struct sk_buff *skb, struct netlink_callback *cb);
int mpnic_nl_listed_dump(struct sk_buff *skb, struct netlink_callback *cb);

int mpnic_nl_dev_set(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_plane_add(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_plane_del(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_plane_set(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_listed_add(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_listed_del(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_probe(struct sk_buff *skb, struct genl_info *info);

#endif
