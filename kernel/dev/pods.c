// SPDX-License-Identifier: GPL-2.0
/* A namespace with an interface on top of a device, such as a pod's macvlan, may read the
 * device and probe its peers.
 */
#include "dev/pods.h"

/* No one waits longer for the answer to a ping. */
#define PROBER_LASTS	(2 * HZ)

struct search {
	const struct net *net;
	struct net_device *found;
};

static int match(struct net_device *upper, struct netdev_nested_priv *priv)
{
	struct search *search = priv->data;

	if (net_eq(dev_net(upper), search->net))
		search->found = upper;
	return !!search->found;
}

/* Needs RCU. @net is only compared, so it may have ended. */
static struct net_device *upper_in(const struct mpnic *mp, const struct net *net)
{
	struct search search = { .net = net };
	struct netdev_nested_priv priv = { .data = &search };

	netdev_walk_all_upper_dev_rcu(mp->underlay.dev, match, &priv);
	return search.found;
}

/* The device's index or, in a pod, that of its interface on top; 0 if it has none. */
int mpnic_ifindex_in(const struct mpnic *mp, const struct net *net)
{
	const struct net_device *dev;
	int ifindex;

	rcu_read_lock();
	dev = mpnic_is_pod(mp, net) ? upper_in(mp, net) : mp->underlay.dev;
	ifindex = dev ? READ_ONCE(dev->ifindex) : 0;
	rcu_read_unlock();
	return ifindex;
}

static bool is_listening(const struct mpnic_prober *prober)
{
	return READ_ONCE(prober->net) && jiffies - READ_ONCE(prober->at) < PROBER_LASTS;
}

/* Has echoes told to @net for a while. Returns false if too many pods probe at once. */
bool mpnic_prober_add(struct mpnic *mp, const struct net *net)
{
	struct mpnic_prober *slot = NULL;

	lockdep_assert_held(&mpnic_mutex);
	if (!mpnic_is_pod(mp, net))
		return true;
	for (int i = 0; i < ARRAY_SIZE(mp->probers); i++)
		if (mp->probers[i].net == net || (!slot && !is_listening(&mp->probers[i])))
			slot = &mp->probers[i];
	if (!slot)
		return false;
	WRITE_ONCE(slot->at, jiffies);
	WRITE_ONCE(slot->net, net);
	return true;
}

/* NULL unless the pod has probed lately, and is still there. Needs RCU. */
struct net *mpnic_prober_net(const struct mpnic *mp, const struct mpnic_prober *prober)
{
	const struct net *net = READ_ONCE(prober->net);
	const struct net_device *upper;

	if (!is_listening(prober) || !mpnic_is_pod(mp, net))
		return NULL;
	upper = upper_in(mp, net);
	return upper ? dev_net(upper) : NULL;
}
