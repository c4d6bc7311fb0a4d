/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MPNIC_NETLINK_FAMILY_H
#define MPNIC_NETLINK_FAMILY_H

#include <net/genetlink.h>

#include "dev/pods.h"

enum mpnic_group { MPNIC_GROUP_EVENTS, MPNIC_GROUP_ECHOES };

extern struct genl_family mpnic_family;
extern struct rtnl_link_ops mpnic_link_ops;

void mpnic_link_net_exit(struct net *net);

struct mpnic *mpnic_nl_find(const struct net *net, const struct nlattr *id,
			    struct netlink_ext_ack *extack);

/* What @key, @accepted and @open ask for; with none of them, no key. */
struct mpnic_keyring *mpnic_nl_keyring(const struct mpnic_keyring *old, const struct nlattr *key,
				       const struct nlattr *accepted, const struct nlattr *open,
				       struct netlink_ext_ack *extack);

int mpnic_nl_accelerate(struct mpnic *mp, struct genl_info *info);
int mpnic_nl_put_networks(struct sk_buff *skb, const struct mpnic *mp);
int mpnic_nl_put_way(struct sk_buff *skb, struct mpnic *mp, void *info);

/* The handlers. Those of requests have the device found: under RTNL if they change it,
 * and else under mpnic_mutex. Only that of a load finds it by itself.
 */
int mpnic_nl_dev_get(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_peer_get(struct sk_buff *skb, struct genl_info *info);
int mpnic_nl_detour_get(struct sk_buff *skb, struct genl_info *info);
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
int mpnic_nl_load(struct sk_buff *skb, struct genl_info *info);

#endif
