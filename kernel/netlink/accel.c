// SPDX-License-Identifier: GPL-2.0
/* Reads the accelerated networks from a request, and says which way an address is reached. */
#include "netlink/family.h"

#define MAPPED_BITS	96

static bool read_address(const void *data, int len, struct in6_addr *address)
{
	if (len == sizeof(__be32)) {
		ipv6_addr_set_v4mapped(*(const __be32 *)data, address);
		return mpnic_is_unicast_ipv4(address->s6_addr32[3]);
	}
	if (len != sizeof(*address))
		return false;
	memcpy(address, data, len);
	/* ::/8 has the loopback and the mapped addresses. */
	return address->s6_addr[0] && mpnic_kind_of(address) == MPNIC_KIND_IPV6;
}

static const char *add_network(struct mpnic_networks *networks, const struct nlattr *attr)
{
	struct mpnic_network network, *other = networks->of;
	const u8 *data = nla_data(attr);
	int len = nla_len(attr) - 1;
	struct in6_addr masked;

	if (!read_address(data, len, &network.address) || !data[len] || data[len] > 8 * len)
		return "A network needs a unicast address and a prefix length";
	network.prefix_len = data[len] + (len == sizeof(__be32) ? MAPPED_BITS : 0);
	ipv6_addr_prefix(&masked, &network.address, network.prefix_len);
	if (!ipv6_addr_equal(&masked, &network.address))
		return "A network has no bits set after its prefix";
	for (; other < networks->of + networks->count; other++)
		if (mpnic_network_has(other, &network.address) ||
		    mpnic_network_has(&network, &other->address))
			return "Two networks overlap";
	if (networks->count == MPNIC_MAX_NETWORKS)
		return "A device accelerates at most 16 networks";
	networks->of[networks->count++] = network;
	return NULL;
}

static const char *add_router(struct mpnic_networks *networks, const struct nlattr *attr)
{
	if (networks->router_count == MPNIC_MAX_ROUTERS)
		return "At most 128 routers can be left out";
	if (!read_address(nla_data(attr), nla_len(attr),
			  &networks->routers[networks->router_count++]))
		return "A router needs a unicast address";
	return NULL;
}

/* Applies the whole list of a dev-set, or nothing. */
int mpnic_nl_accelerate(struct mpnic *mp, struct genl_info *info)
{
	struct mpnic_networks *networks;
	const struct nlattr *attr;
	const char *fault = NULL;
	int left, err;

	if (!info->attrs[MPNIC_A_DEV_ACCELERATE]) {
		if (!info->attrs[MPNIC_A_DEV_NETWORK] && !info->attrs[MPNIC_A_DEV_ROUTER])
			return 0;
		GENL_SET_ERR_MSG(info, "Networks and routers need the flag that replaces them");
		return -EINVAL;
	}
	networks = kzalloc(struct_size(networks, routers, MPNIC_MAX_ROUTERS), GFP_KERNEL);
	if (!networks)
		return -ENOMEM;
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) == MPNIC_A_DEV_NETWORK)
			fault = add_network(networks, attr);
		else if (nla_type(attr) == MPNIC_A_DEV_ROUTER)
			fault = add_router(networks, attr);
		if (fault) {
			NL_SET_BAD_ATTR(info->extack, attr);
			info->extack->_msg = fault;
			kfree(networks);
			return -EINVAL;
		}
	}
	err = mpnic_accel_set(mp, networks->count ? networks : NULL);
	if (err || !networks->count)
		kfree(networks);
	return err;
}

int mpnic_nl_put_networks(struct sk_buff *skb, const struct mpnic *mp)
{
	const struct mpnic_networks *networks;

	networks = rcu_dereference_protected(mp->accel.networks, lockdep_is_held(&mpnic_mutex));
	for (u32 i = 0; networks && i < networks->count; i++) {
		const struct mpnic_network *network = &networks->of[i];
		u8 bits = ipv6_addr_v4mapped(&network->address) ? MAPPED_BITS : 0;
		u8 data[sizeof(network->address) + 1];

		memcpy(data, &network->address, sizeof(network->address));
		data[sizeof(network->address)] = network->prefix_len - bits;
		if (nla_put(skb, MPNIC_A_DEV_NETWORK, sizeof(data) - bits / 8, data + bits / 8))
			return -EMSGSIZE;
	}
	return 0;
}

int mpnic_nl_put_way(struct sk_buff *skb, struct mpnic *mp, void *object)
{
	struct genl_info *info = object;
	const struct nlattr *address = info->attrs[MPNIC_A_DETOUR_ADDRESS];
	const struct nlattr *source = info->attrs[MPNIC_A_DETOUR_SOURCE];
	const struct nlattr *out = info->attrs[MPNIC_A_DETOUR_IFINDEX];
	struct mpnic_detour detour = {};
	int err;

	if (!address || !read_address(nla_data(address), nla_len(address), &detour.address) ||
	    (source && !read_address(nla_data(source), nla_len(source), &detour.source))) {
		GENL_SET_ERR_MSG(info, "The request needs unicast addresses");
		return -EINVAL;
	}
	if (!net_eq(mp->underlay.net, genl_info_net(info))) {
		GENL_SET_ERR_MSG(info, "A device accelerates only the namespace of its ports");
		return -EPERM;
	}
	local_bh_disable();
	rcu_read_lock();
	detour.out = out ? dev_get_by_index_rcu(mp->underlay.net, nla_get_u32(out)) : NULL;
	err = nla_put_u8(skb, MPNIC_A_DETOUR_WAY, mpnic_accel_way(mp, &detour));
	if (!err && detour.peer)
		err = nla_put(skb, MPNIC_A_DETOUR_NODE, MPNIC_NODE_LEN, detour.peer->node);
	rcu_read_unlock();
	local_bh_enable();
	return err;
}
