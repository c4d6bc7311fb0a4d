// SPDX-License-Identifier: GPL-2.0
/* Reads ports and follows their changes. Ports are never written to. */
#include <linux/ethtool.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/l3mdev.h>

#include "dev/plane.h"
#include "dev/port.h"
#include "dev/socket.h"

static int is_mpnic(struct net_device *dev, struct netdev_nested_priv *priv)
{
	return mpnic_is_device(dev);
}

static struct mpnic_plane *plane_of(const struct mpnic *mp,
				    const struct net_device *port)
{
	struct mpnic_plane *plane;

	if (!net_eq(mp->underlay.net, dev_net(port)))
		return NULL;
	mpnic_for_each_plane(plane, mp)
		if (plane->port.dev == port)
			return plane;
	return NULL;
}

/* Arriving packets could not tell two such devices apart. */
static bool is_claimed(const struct mpnic *mp, const struct net_device *port)
{
	struct mpnic *other;

	list_for_each_entry(other, &mpnic_devices, list)
		if (other->underlay.fabric_id == mp->underlay.fabric_id &&
		    other->underlay.udp_port == mp->underlay.udp_port && plane_of(other, port))
			return true;
	return false;
}

/* Returns the port that @attr names, if @mp can use it. */
struct net_device *mpnic_port_find(const struct mpnic *mp,
				   const struct nlattr *attr,
				   struct netlink_ext_ack *extack)
{
	struct net_device *port = __dev_get_by_index(mp->underlay.net, nla_get_u32(attr));
	struct netdev_nested_priv priv = {};
	int err = -EINVAL;

	if (!port) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "The port does not exist");
		err = -ENODEV;
	} else if (port->flags & IFF_LOOPBACK) {
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "The loopback device cannot be a port");
	} else if (mpnic_is_device(port) ||
		   netdev_walk_all_lower_dev(port, is_mpnic, &priv)) {
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "An mpnic device, or one on top of it, cannot be a port");
		err = -ELOOP;
	} else if (netif_is_l3_master(port)) {
		NL_SET_ERR_MSG_ATTR(extack, attr, "A VRF cannot be a port; name its member");
	} else if (netdev_master_upper_dev_get(port) && !netif_is_l3_slave(port)) {
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "The port belongs to a bridge, bond or other master");
		err = -EBUSY;
	} else if (port->mtu < MPNIC_MIN_PORT_MTU) {
		BUILD_BUG_ON(MPNIC_MIN_PORT_MTU != 1382);
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "A port needs an MTU of at least 1382");
	} else if (plane_of(mp, port)) {
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "The port is already a plane of this device");
		err = -EEXIST;
	} else if (is_claimed(mp, port)) {
		NL_SET_ERR_MSG_ATTR(extack, attr,
				    "Another device with the same fabric id already uses the port");
		err = -EBUSY;
	} else {
		return port;
	}
	return ERR_PTR(err);
}

static void find_ipv4(const struct net_device *port, struct in6_addr *address)
{
	struct in_device *in_dev = __in_dev_get_rtnl(port);
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return;
	in_dev_for_each_ifa_rtnl(ifa, in_dev) {
		if (ifa->ifa_flags & IFA_F_SECONDARY ||
		    ifa->ifa_scope > RT_SCOPE_LINK || ipv4_is_loopback(ifa->ifa_local))
			continue;
		ipv6_addr_set_v4mapped(ifa->ifa_local, address);
		/* Global addresses follow the others, and are better. */
		if (ifa->ifa_scope == RT_SCOPE_UNIVERSE)
			return;
	}
}

static bool find_ipv6(struct net_device *port, struct mpnic_addresses *addresses)
{
	struct inet6_dev *idev = __in6_dev_get(port);
	const struct inet6_ifaddr *ifa;
	bool tentative = false;

	if (!idev)
		return false;
	read_lock_bh(&idev->lock);
	/* The newest come first, and the oldest is kept. */
	list_for_each_entry(ifa, &idev->addr_list, if_list) {
		enum mpnic_kind kind = mpnic_kind_of(&ifa->addr);

		if (ifa->flags & (IFA_F_DADFAILED | IFA_F_TEMPORARY) ||
		    kind == MPNIC_KIND_IPV4 || ipv6_addr_loopback(&ifa->addr))
			continue;
		/* A hello has room only for what follows fe80::/64. */
		if (kind == MPNIC_KIND_LINK_LOCAL &&
		    (ifa->addr.s6_addr32[0] != htonl(0xfe800000) ||
		     ifa->addr.s6_addr32[1]))
			continue;
		if (ifa->flags & IFA_F_TENTATIVE)
			tentative = true;
		else
			addresses->of[kind] = ifa->addr;
	}
	read_unlock_bh(&idev->lock);
	return tentative;
}

/* Where a routed host keeps the address that stands for all its ports. */
static bool is_lender(const struct net_device *dev)
{
	return dev->flags & IFF_LOOPBACK || netif_is_l3_master(dev) ||
	       (dev->rtnl_link_ops && !strcmp(dev->rtnl_link_ops->kind, "dummy"));
}

/* Returns true if a further address is still being checked for duplicates. So does the next. */
bool mpnic_port_addresses(struct net_device *port,
			  struct mpnic_addresses *addresses)
{
	memset(addresses, 0, sizeof(*addresses));
	find_ipv4(port, &addresses->of[MPNIC_KIND_IPV4]);
	return find_ipv6(port, addresses);
}

/* As "ip unnumbered" does on a router: each IP version from the first lender in the port's VRF. */
bool mpnic_port_borrow(struct net_device *port, struct mpnic_addresses *addresses)
{
	int vrf = l3mdev_master_ifindex(port);
	struct mpnic_addresses lent;
	struct net_device *dev;
	bool tentative = false;

	for_each_netdev(dev_net(port), dev) {
		if (!is_lender(dev) || !netif_running(dev) || l3mdev_master_ifindex(dev) != vrf)
			continue;
		tentative |= mpnic_port_addresses(dev, &lent);
		mpnic_for_each_bit(kind, ~mpnic_kinds(addresses) & MPNIC_ROUTABLE_KINDS)
			addresses->of[kind] = lent.of[kind];
	}
	return tentative;
}

u32 mpnic_port_speed(struct net_device *port)
{
	struct ethtool_link_ksettings settings;

	if (!netif_running(port) ||
	    __ethtool_get_link_ksettings(port, &settings) ||
	    settings.base.speed == (u32)SPEED_UNKNOWN)
		return 0;
	return settings.base.speed;
}

static void port_changed(struct net_device *port, bool gone)
{
	struct mpnic_plane *plane;
	struct mpnic *mp;

	list_for_each_entry(mp, &mpnic_devices, list) {
		plane = plane_of(mp, port);
		if (!plane)
			continue;
		if (gone)
			mpnic_plane_detach(plane);
		mpnic_planes_refresh(mp);
		/* The port's driver may hold the lock that asking for its speed takes. */
		mp->speeds_stale = true;
		mod_delayed_work(system_percpu_wq, &mp->underlay.work, 0);
	}
}

/* IPv6 calls for this in atomic context, so the work does the reading. */
static void review_addresses(const struct net_device *dev)
{
	struct mpnic *mp;

	rcu_read_lock();
	list_for_each_entry_rcu(mp, &mpnic_devices, list)
		if (plane_of(mp, dev) || (is_lender(dev) && net_eq(mp->underlay.net, dev_net(dev))))
			mod_delayed_work(system_percpu_wq, &mp->underlay.work, 0);
	rcu_read_unlock();
}

static bool is_at_or_under(struct net_device *lower, struct net_device *upper)
{
	return lower == upper || netdev_has_upper_dev(lower, upper);
}

/* Ports have no link to the device, so the core would not see this loop. */
static int check_stacking(struct net_device *lower,
			  struct netdev_notifier_changeupper_info *info)
{
	const struct mpnic_plane *plane;
	struct mpnic *mp;

	list_for_each_entry(mp, &mpnic_devices, list) {
		if (!info->linking || !is_at_or_under(mp->underlay.dev, lower))
			continue;
		mpnic_for_each_plane(plane, mp) {
			if (!is_at_or_under(info->upper_dev, plane->port.dev))
				continue;
			NL_SET_ERR_MSG_MOD(info->info.extack,
					   "A device cannot lie under its own port");
			return -ELOOP;
		}
	}
	return 0;
}

static int netdev_event(struct notifier_block *block, unsigned long event,
			void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);

	switch (event) {
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGE:
	case NETDEV_CHANGEMTU:
	case NETDEV_CHANGEUPPER:
	case NETDEV_UNREGISTER:
		port_changed(dev, event == NETDEV_UNREGISTER);
		if (is_lender(dev))
			review_addresses(dev);
		break;
	case NETDEV_PRECHANGEUPPER:
		return notifier_from_errno(check_stacking(dev, info));
	case NETDEV_UDP_TUNNEL_PUSH_INFO:
	case NETDEV_UDP_TUNNEL_DROP_INFO:
		mpnic_sockets_offload(dev, event == NETDEV_UDP_TUNNEL_PUSH_INFO);
		break;
	}
	return NOTIFY_DONE;
}

static void address_changed(struct net_device *dev, enum mpnic_kind kind,
			    u8 added_host_bits)
{
	struct mpnic *mp;

	if (mpnic_is_device(dev)) {
		mp = netdev_priv(dev);
		if (added_host_bits && net_eq(mp->underlay.net, dev_net(dev)))
			WRITE_ONCE(mp->flooder.host_bits.last[kind], added_host_bits);
	}
	rcu_read_lock();
	list_for_each_entry_rcu(mp, &mpnic_devices, list)
		if (dev == mp->underlay.dev || netdev_has_upper_dev_all_rcu(mp->underlay.dev, dev))
			mpnic_announce_soon(&mp->directory.announcer);
	rcu_read_unlock();
	review_addresses(dev);
}

static int ipv4_event(struct notifier_block *block, unsigned long event,
		      void *info)
{
	const struct in_ifaddr *ifa = info;
	struct in6_addr address;

	ipv6_addr_set_v4mapped(ifa->ifa_local, &address);
	mpnic_accel_address_changed(ifa->ifa_dev->dev, &address, event == NETDEV_UP);
	address_changed(ifa->ifa_dev->dev, MPNIC_KIND_IPV4,
			event == NETDEV_UP ? 32 - ifa->ifa_prefixlen : 0);
	return NOTIFY_DONE;
}

static int ipv6_event(struct notifier_block *block, unsigned long event,
		      void *info)
{
	const struct inet6_ifaddr *ifa = info;

	mpnic_accel_address_changed(ifa->idev->dev, &ifa->addr, event == NETDEV_UP);
	address_changed(ifa->idev->dev, mpnic_kind_of(&ifa->addr),
			event == NETDEV_UP ? 128 - ifa->prefix_len : 0);
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_event };
static struct notifier_block ipv4_notifier = { .notifier_call = ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = ipv6_event };

int mpnic_ports_init(void)
{
	int err;

	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		return err;
	err = register_inetaddr_notifier(&ipv4_notifier);
	if (err)
		goto undo_netdev;
	err = register_inet6addr_notifier(&ipv6_notifier);
	if (err)
		goto undo_ipv4;
	return 0;

undo_ipv4:
	unregister_inetaddr_notifier(&ipv4_notifier);
undo_netdev:
	unregister_netdevice_notifier(&netdev_notifier);
	return err;
}

void mpnic_ports_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
}
