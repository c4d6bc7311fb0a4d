// SPDX-License-Identifier: GPL-2.0
/* The addresses of a device and of all on top of it, in any namespace: VLANs, bridges,
 * and the macvlan and ipvlan interfaces of pods.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "discovery/directory.h"

/* IPv4 comes IPv4-mapped. Needs RCU, and @visit must not sleep. */
void mpnic_addresses_visit(const struct net_device *dev, mpnic_take_t *visit, void *arg)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	struct inet6_dev *idev = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa6;
	const struct in_ifaddr *ifa;
	struct in6_addr address;

	if (in_dev) {
		in_dev_for_each_ifa_rcu(ifa, in_dev) {
			ipv6_addr_set_v4mapped(ifa->ifa_local, &address);
			visit(&address, arg);
		}
	}
	if (!idev)
		return;
	read_lock_bh(&idev->lock);
	list_for_each_entry(ifa6, &idev->addr_list, if_list)
		if (!(ifa6->flags & IFA_F_DADFAILED))
			visit(&ifa6->addr, arg);
	read_unlock_bh(&idev->lock);
}

static void add_key(const struct in6_addr *address, void *keys)
{
	mpnic_keys_add(keys, address);
}

static int add_device(struct net_device *dev, struct netdev_nested_priv *priv)
{
	mpnic_addresses_visit(dev, add_key, priv->data);
	return 0;
}

void mpnic_addresses_collect(const struct mpnic_directory *dir, struct mpnic_keys *keys)
{
	struct net_device *dev = dir->underlay->dev;
	struct netdev_nested_priv priv = { .data = keys };

	keys->count = 0;
	rcu_read_lock();
	add_device(dev, &priv);
	dir->more_keys(dev, keys);
	netdev_walk_all_upper_dev_rcu(dev, add_device, &priv);
	rcu_read_unlock();
}
