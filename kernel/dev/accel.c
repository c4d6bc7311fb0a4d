// SPDX-License-Identifier: GPL-2.0
/* The accelerated networks of a device, and how this host joins and leaves them. */
#include <linux/delay.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/l3mdev.h>
#include <net/route.h>

#include "dev/device.h"

/* At once, and after 1, 3, 7 and 15 s: a port's link and addresses may take that long. */
#define ANNOUNCEMENTS	5
/* Further addresses are found when they are asked for. */
#define MAX_FLOODED	64
/* Time for peers to hear that we leave, and for the frames of both ends to arrive. */
#define LEAVE_MS	100

const struct mpnic_network *mpnic_network_of(const struct mpnic *mp,
					     const struct in6_addr *address)
{
	const struct mpnic_networks *networks = rcu_dereference(mp->accel.networks);

	for (u32 i = 0; networks && i < networks->count; i++)
		if (mpnic_network_has(&networks->of[i], address))
			return &networks->of[i];
	return NULL;
}

/* An address on lo or a dummy is often one that many hosts share. */
static bool can_hold(const struct net_device *dev)
{
	return dev->type == ARPHRD_ETHER && (dev->flags & (IFF_UP | IFF_NOARP)) == IFF_UP &&
	       !mpnic_is_device(dev);
}

static bool has_address(const struct mpnic *mp, struct net_device *dev,
			const struct in6_addr *address)
{
	const struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (!ipv6_addr_v4mapped(address))
		return mp->underlay.ipv6 && ipv6_dev_find(mp->underlay.net, address, dev);
	if (in_dev)
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			if (ifa->ifa_local == address->s6_addr32[3])
				return true;
	return false;
}

/* An interface that has @address, and is not in the VRF of the index @vrf, or in none for 0. */
static struct net_device *find_outside(const struct mpnic *mp, const struct in6_addr *address,
				       int vrf)
{
	struct net_device *dev;

	for_each_netdev_rcu(mp->underlay.net, dev)
		if (l3mdev_master_ifindex_rcu(dev) != vrf && has_address(mp, dev, address))
			return dev;
	return NULL;
}

/* The interface of this host that has @address, if that is one to accelerate. */
struct net_device *mpnic_holder_of(const struct mpnic *mp, const struct in6_addr *address)
{
	struct net *net = mp->underlay.net;
	struct net_device *dev = NULL;

	/* Only IPv4's look-up sees into VRFs. */
	if (ipv6_addr_v4mapped(address))
		dev = __ip_dev_find(net, address->s6_addr32[3], false);
	else if (mp->underlay.ipv6)
		dev = ipv6_dev_find(net, address, NULL) ?: find_outside(mp, address, 0);
	return dev && can_hold(dev) && net_eq(net, dev_net(mp->underlay.dev)) ? dev : NULL;
}

static int encrypts(struct net_device *dev, struct netdev_nested_priv *unused)
{
	return netif_is_macsec(dev);
}

/* A diverted packet would leave MACsec out, and does not say which of two VRFs it is for.
 * This is too slow for each packet.
 */
bool mpnic_may_claim(const struct mpnic *mp, const struct in6_addr *address)
{
	struct net_device *dev = mpnic_holder_of(mp, address);

	return dev && !netif_is_macsec(dev) &&
	       !netdev_walk_all_lower_dev_rcu(dev, encrypts, NULL) &&
	       !find_outside(mp, address, l3mdev_master_ifindex_rcu(dev));
}

/* The old way may bring a packet to another interface than the one that has its address, and
 * rp_filter admit it only there. This asks as ARP does before it answers.
 */
bool mpnic_admits(const struct mpnic *mp, struct sk_buff *skb, const struct in6_addr *from,
		  const struct in6_addr *to)
{
	struct net_device *holder;

	if (!ipv6_addr_v4mapped(to))
		return true;
	holder = mpnic_holder_of(mp, to);
	return holder &&
	       !ip_route_input_noref(skb, to->s6_addr32[3], from->s6_addr32[3], 0, holder);
}

static bool is_router(const struct mpnic *mp, const struct in6_addr *address)
{
	const struct mpnic_networks *networks = rcu_dereference(mp->accel.networks);

	for (u32 i = 0; networks && i < networks->router_count; i++)
		if (ipv6_addr_equal(&networks->routers[i], address))
			return true;
	return false;
}

/* Also looks for the address's owner, if that is due. Needs bottom halves off. */
enum mpnic_way mpnic_accel_way(struct mpnic *mp, struct mpnic_detour *detour)
{
	const struct mpnic_network *network = mpnic_network_of(mp, &detour->address);

	detour->peer = NULL;
	if (!network)
		return MPNIC_WAY_OUTSIDE;
	if (is_router(mp, &detour->address))
		return MPNIC_WAY_ROUTER;
	/* Pairs with the release in mpnic_open(). */
	if (!smp_load_acquire(&mp->running) || READ_ONCE(mp->accel.leaving) ||
	    !net_eq(mp->underlay.net, dev_net(mp->underlay.dev)))
		return MPNIC_WAY_DEVICE_DOWN;
	if (!detour->out || !mpnic_network_has(network, &detour->source) ||
	    !can_hold(detour->out) || !has_address(mp, detour->out, &detour->source))
		return MPNIC_WAY_NO_SOURCE;
	return mpnic_claim_find(mp, detour);
}

struct announcement {
	struct mpnic *mp;
	unsigned int count;
};

static void announce_one(const struct in6_addr *address, void *arg)
{
	struct announcement *made = arg;

	if (made->count == MAX_FLOODED || !mpnic_network_of(made->mp, address))
		return;
	mpnic_claim_announce(made->mp, address);
	made->count++;
}

/* Tells all who listen of our addresses: that we claim them or, when leaving, that we do not. */
static unsigned int announce(struct mpnic *mp)
{
	struct announcement made = { mp };
	struct net_device *dev;

	local_bh_disable();
	rcu_read_lock();
	for_each_netdev_rcu(mp->underlay.net, dev)
		if (READ_ONCE(mp->running) && can_hold(dev))
			mpnic_addresses_visit(dev, announce_one, &made);
	rcu_read_unlock();
	local_bh_enable();
	return made.count;
}

struct listing {
	const struct mpnic *mp;
	struct mpnic_keys *keys;
};

static void add_key(const struct in6_addr *address, void *arg)
{
	const struct listing *listing = arg;

	if (mpnic_network_of(listing->mp, address))
		mpnic_keys_add(listing->keys, address);
}

/* Relays do not search for them. */
static void add_keys(struct net_device *dev, struct mpnic_keys *keys)
{
	struct mpnic *mp = netdev_priv(dev);
	struct net_device *holder;

	if (!rcu_access_pointer(mp->accel.networks))
		return;
	for_each_netdev_rcu(mp->underlay.net, holder)
		if (can_hold(holder))
			mpnic_addresses_visit(holder, add_key, &(struct listing) { mp, keys });
}

static void announce_work(struct work_struct *work)
{
	struct mpnic *mp = container_of(to_delayed_work(work), struct mpnic, accel.announce_work);
	u8 made = READ_ONCE(mp->accel.announcements);

	announce(mp);
	WRITE_ONCE(mp->accel.announcements, made + 1);
	if (made + 1 < ANNOUNCEMENTS)
		queue_delayed_work(system_percpu_wq, &mp->accel.announce_work, HZ << made);
}

static void start_announcing(struct mpnic *mp)
{
	mpnic_announce_soon(&mp->directory.announcer);
	WRITE_ONCE(mp->accel.announcements, 0);
	mod_delayed_work(system_percpu_wq, &mp->accel.announce_work, 0);
}

/* Peers hear at once of an address that has gone, so that their next packet finds its new host. */
void mpnic_accel_address_changed(const struct net_device *dev, const struct in6_addr *address,
				 bool added)
{
	struct mpnic *mp;

	local_bh_disable();
	rcu_read_lock();
	list_for_each_entry_rcu(mp, &mpnic_devices, list) {
		if (!net_eq(mp->underlay.net, dev_net(dev)) || !mpnic_network_of(mp, address))
			continue;
		if (added)
			start_announcing(mp);
		else if (READ_ONCE(mp->running))
			mpnic_claim_announce(mp, address);
	}
	rcu_read_unlock();
	local_bh_enable();
}

void mpnic_accel_join(struct mpnic *mp)
{
	WRITE_ONCE(mp->accel.leaving, false);
	if (rtnl_dereference(mp->accel.networks))
		start_announcing(mp);
}

/* Moves both directions to the old way while the device still works, so nothing is lost. */
void mpnic_accel_leave(struct mpnic *mp)
{
	WRITE_ONCE(mp->accel.leaving, true);
	cancel_delayed_work_sync(&mp->accel.announce_work);
	if (rtnl_dereference(mp->accel.networks) && announce(mp))
		msleep(LEAVE_MS);
}

/* Does @new have each network of @old? */
static bool keeps_all(const struct mpnic_networks *new, const struct mpnic_networks *old)
{
	u32 kept = 0;

	for (u32 i = 0; new && old && i < old->count; i++)
		for (u32 j = 0; j < new->count; j++)
			kept += !memcmp(&old->of[i], &new->of[j], sizeof(*old->of));
	return !old || kept == old->count;
}

/* Takes @networks, which may be NULL, unless it fails. Then nothing has changed. */
int mpnic_accel_set(struct mpnic *mp, struct mpnic_networks *networks)
{
	struct mpnic_accel *accel = &mp->accel;
	struct mpnic_networks *old = rtnl_dereference(accel->networks);
	bool shrinks = !keeps_all(networks, old), grows = !keeps_all(old, networks);
	int err;

	if (networks && !old) {
		err = nf_register_net_hooks(mp->underlay.net, accel->hooks,
					    ARRAY_SIZE(accel->hooks));
		if (err)
			return err;
	}
	if (shrinks)
		mpnic_accel_leave(mp);
	mutex_lock(&mpnic_mutex);
	rcu_assign_pointer(accel->networks, networks);
	mutex_unlock(&mpnic_mutex);
	if (old && !networks)
		nf_unregister_net_hooks(mp->underlay.net, accel->hooks, ARRAY_SIZE(accel->hooks));
	if (old)
		kfree_rcu(old, rcu);
	if (shrinks || grows)
		mpnic_accel_join(mp);
	return 0;
}

/* The egress hook of a device would come after the neighbour's look-up, and so would fail
 * with the old interface's link. Linux also lacks it before 5.16.
 */
int mpnic_accel_init(struct mpnic *mp)
{
	struct mpnic_accel *accel = &mp->accel;

	for (int i = 0; i < ARRAY_SIZE(accel->hooks); i++)
		accel->hooks[i] = (struct nf_hook_ops) {
			.hook = mpnic_divert,
			.priv = mp,
			.pf = i ? NFPROTO_IPV6 : NFPROTO_IPV4,
			.hooknum = NF_INET_POST_ROUTING,
			.priority = INT_MAX,
		};
	INIT_DELAYED_WORK(&accel->announce_work, announce_work);
	mp->directory.more_keys = add_keys;
	mp->transport.inlets.undivert = mpnic_undivert;
	return mpnic_claims_init(&accel->claims);
}

/* Call once the device is off the list. */
void mpnic_accel_stop(struct mpnic *mp)
{
	if (rtnl_dereference(mp->accel.networks))
		mpnic_accel_set(mp, NULL);
}

/* Call a grace period after that. */
void mpnic_accel_destroy(struct mpnic *mp)
{
	cancel_delayed_work_sync(&mp->accel.announce_work);
	mpnic_claims_destroy(&mp->accel.claims);
}
