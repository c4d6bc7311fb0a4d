// SPDX-License-Identifier: GPL-2.0
/* Makes devices for rtnetlink, and sees to them when a namespace ends. */
#include <linux/etherdevice.h>
#include <linux/utsname.h>
#include <net/rtnetlink.h>

#include "dev/port.h"
#include "dev/socket.h"
#include "netlink/event.h"
#include "netlink/family.h"
#include "netlink/policy.h"

static int link_validate(struct nlattr *tb[], struct nlattr *data[],
			 struct netlink_ext_ack *extack)
{
	const struct nlattr *mac = tb[IFLA_ADDRESS];

	if (mac && (nla_len(mac) != ETH_ALEN || !is_valid_ether_addr(nla_data(mac)))) {
		NL_SET_ERR_MSG_ATTR(extack, mac,
				    "The address must be a unicast Ethernet address");
		return -EADDRNOTAVAIL;
	}
	return 0;
}

static int read_settings(struct mpnic *mp, struct nlattr *data[], struct netlink_ext_ack *extack)
{
	static struct nlattr *none[IFLA_MPNIC_MAX + 1];
	struct mpnic_underlay *underlay = &mp->underlay;
	struct mpnic_keyring *ring;
	static u32 last_id;

	data = data ?: none;
	ring = mpnic_nl_keyring(NULL, data[IFLA_MPNIC_KEY], data[IFLA_MPNIC_ACCEPT_KEY],
				data[IFLA_MPNIC_OPEN], extack);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	RCU_INIT_POINTER(underlay->keyring, ring);
	mp->id = ++last_id;
	mp->plane_changed = mpnic_event_plane;
	underlay->observer = &mpnic_events;
	underlay->udp_port = htons(MPNIC_DEFAULT_UDP_PORT);
	underlay->give_up_ms = MPNIC_DEFAULT_GIVE_UP_MS;
	strscpy(mp->directory.identity.name, utsname()->nodename, MPNIC_NAME_LEN + 1);
	if (data[IFLA_MPNIC_FABRIC_ID])
		underlay->fabric_id = nla_get_u32(data[IFLA_MPNIC_FABRIC_ID]);
	if (data[IFLA_MPNIC_UDP_PORT])
		underlay->udp_port = htons(nla_get_u16(data[IFLA_MPNIC_UDP_PORT]));
	if (data[IFLA_MPNIC_GIVE_UP_MS])
		underlay->give_up_ms = nla_get_u32(data[IFLA_MPNIC_GIVE_UP_MS]);
	if (data[IFLA_MPNIC_HOST_BITS])
		mp->flooder.host_bits.given = nla_get_u8(data[IFLA_MPNIC_HOST_BITS]);
	return 0;
}

static int prepare_plane(struct mpnic *mp, struct mpnic_plane *planes[],
			 unsigned int index, const struct nlattr *attr,
			 bool mtu_given, struct netlink_ext_ack *extack)
{
	struct net_device *port;

	if (index >= MPNIC_MAX_PLANES) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "A device has at most 32 planes");
		return -E2BIG;
	}
	if (!nla_get_u32(attr))
		return 0;
	port = mpnic_port_find(mp, attr, extack);
	if (IS_ERR(port))
		return PTR_ERR(port);

	for (unsigned int i = 0; i < index; i++) {
		if (planes[i] && planes[i]->port.dev == port) {
			NL_SET_ERR_MSG_ATTR(extack, attr, "The port is given twice");
			return -EEXIST;
		}
	}
	if (mtu_given && port->mtu < mp->underlay.dev->mtu + MPNIC_OVERHEAD) {
		BUILD_BUG_ON(MPNIC_OVERHEAD != 102);
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "The MTU is too large: a port's must be 102 more");
		return -EINVAL;
	}
	planes[index] = mpnic_plane_alloc(mp, port, index);
	return planes[index] ? 0 : -ENOMEM;
}

/* Checks and allocates all planes, and attaches none. */
static int prepare_planes(struct mpnic *mp, struct mpnic_plane *planes[],
			  struct nlattr *tb[], struct netlink_ext_ack *extack)
{
	unsigned int index = 0, port_mtu = UINT_MAX;
	const struct nlattr *data = NULL, *attr;
	int left, err;

	/* The parsed table keeps only the last of a repeated attribute. */
	nla_for_each_nested(attr, tb[IFLA_LINKINFO], left)
		if (nla_type(attr) == IFLA_INFO_DATA)
			data = attr;
	if (!data)
		return 0;

	nla_for_each_nested(attr, data, left) {
		if (nla_type(attr) != IFLA_MPNIC_PORT)
			continue;
		err = prepare_plane(mp, planes, index, attr, tb[IFLA_MTU], extack);
		if (err)
			return err;
		if (planes[index]) {
			port_mtu = min(port_mtu, planes[index]->port.dev->mtu);
			mpnic_device_take_identity(mp, planes[index]->port.dev);
		}
		index++;
	}
	if (!tb[IFLA_MTU] && port_mtu != UINT_MAX)
		mp->underlay.dev->mtu = min(port_mtu - MPNIC_OVERHEAD, mp->underlay.dev->max_mtu);
	return 0;
}

static int open_and_register(struct mpnic *mp, struct netlink_ext_ack *extack)
{
	struct mpnic_socket *socket = mpnic_socket_get(mp->underlay.net, mp->underlay.udp_port);
	int err;

	if (IS_ERR(socket)) {
		if (PTR_ERR(socket) == -EADDRINUSE)
			NL_SET_ERR_MSG(extack, "Another program holds the UDP port");
		return PTR_ERR(socket);
	}
	mp->socket = socket;
	mp->underlay.ipv4 = socket->ipv4;
	mp->underlay.ipv6 = socket->ipv6;
	netif_carrier_off(mp->underlay.dev);
	err = register_netdevice(mp->underlay.dev);
	/* A late failure has been through ndo_uninit, which let it go. */
	if (err && mp->socket)
		mpnic_socket_put(socket);
	return err;
}

static int link_new(struct net_device *dev, struct rtnl_newlink_params *params,
		    struct netlink_ext_ack *extack)
{
	struct mpnic_plane *planes[MPNIC_MAX_PLANES] = {};
	struct mpnic *mp = netdev_priv(dev);
	int err;

	/* A device can hold much memory that no cgroup is charged for. */
	if (!capable(CAP_NET_ADMIN)) {
		NL_SET_ERR_MSG(extack,
			       "Making a device needs CAP_NET_ADMIN in the first user namespace");
		return -EPERM;
	}
	mp->underlay.net = rtnl_newlink_link_net(params);
	err = read_settings(mp, params->data, extack) ?:
	      prepare_planes(mp, planes, params->tb, extack);
	if (!err)
		err = open_and_register(mp, extack);

	for (int i = 0; i < MPNIC_MAX_PLANES; i++) {
		if (err)
			kfree(planes[i]);
		else if (planes[i])
			mpnic_plane_attach(planes[i]);
	}
	if (err) {
		mpnic_keyring_free(rcu_replace_pointer(mp->underlay.keyring, NULL, true));
		return err;
	}
	mutex_lock(&mpnic_mutex);
	list_add_tail_rcu(&mp->list, &mpnic_devices);
	mutex_unlock(&mpnic_mutex);
	mpnic_planes_refresh(mp);
	return 0;
}

static size_t link_size(const struct net_device *dev)
{
	return nla_total_size(sizeof(u32)) + nla_total_size(sizeof(u16));
}

static int link_fill(struct sk_buff *skb, const struct net_device *dev)
{
	const struct mpnic *mp = netdev_priv(dev);

	if (nla_put_u32(skb, IFLA_MPNIC_FABRIC_ID, mp->underlay.fabric_id) ||
	    nla_put_u16(skb, IFLA_MPNIC_UDP_PORT, ntohs(mp->underlay.udp_port)))
		return -EMSGSIZE;
	return 0;
}

static struct net *link_net(const struct net_device *dev)
{
	const struct mpnic *mp = netdev_priv(dev);

	return mp->underlay.net;
}

MPNIC_DEFINE_NEWLINK(link_new)

struct rtnl_link_ops mpnic_link_ops __read_mostly = {
	.kind = KBUILD_MODNAME,
	.priv_size = sizeof(struct mpnic),
	.setup = mpnic_device_setup,
	.maxtype = IFLA_MPNIC_MAX,
	.policy = mpnic_link_nl_policy,
	.validate = link_validate,
	.newlink = MPNIC_NEWLINK(link_new),
	.get_size = link_size,
	.fill_info = link_fill,
	.get_link_net = link_net,
};

static bool go_home(struct mpnic *mp)
{
	struct net *home = maybe_get_net(mp->underlay.net);
	int err;

	if (!home)
		return false;
	err = dev_change_net_namespace(mp->underlay.dev, home, "mp%d");
	put_net(home);
	return !err;
}

/* A device ends with its ports' namespace, and outlives any other. */
void mpnic_link_net_exit(struct net *net)
{
	struct mpnic *mp;
	LIST_HEAD(doomed);

	rtnl_lock();
	list_for_each_entry(mp, &mpnic_devices, list)
		if (net_eq(mp->underlay.net, net) ||
		    (net_eq(dev_net(mp->underlay.dev), net) && !go_home(mp)))
			unregister_netdevice_queue(mp->underlay.dev, &doomed);
	unregister_netdevice_many(&doomed);
	rtnl_unlock();
}
