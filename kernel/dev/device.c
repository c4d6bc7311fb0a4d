// SPDX-License-Identifier: GPL-2.0
/* The net device and its operations. */
#include <linux/etherdevice.h>
#include <net/rtnetlink.h>

#include "dev/socket.h"
#include "discovery/traffic.h"
#include "lib/frame.h"

#define FEATURES	(NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_RXCSUM |	\
			 NETIF_F_HIGHDMA | NETIF_F_ALL_TSO | NETIF_F_GSO_UDP_L4)
/* For users without CAP_NET_ADMIN, all together: one sample, and two runs of mpctl. */
#define PROBES_PER_SECOND	256
#define DISCOVERIES_PER_SECOND	2

DEFINE_MUTEX(mpnic_mutex);	/* see device.h */
LIST_HEAD(mpnic_devices);

static u64 sum_stats(const struct mpnic *mp, int first, int last)
{
	u64 sum = 0;

	for (int stat = first; stat <= last; stat++)
		sum += mpnic_stat(mp->underlay.stats, stat);
	return sum;
}

static void mpnic_get_stats64(struct net_device *dev,
			      struct rtnl_link_stats64 *stats)
{
	const struct mpnic *mp = netdev_priv(dev);

	stats->tx_packets = mpnic_stat(mp->underlay.stats, MPNIC_STAT(TX_PACKETS));
	stats->tx_bytes = mpnic_stat(mp->underlay.stats, MPNIC_STAT(TX_BYTES));
	stats->rx_packets = mpnic_stat(mp->underlay.stats, MPNIC_STAT(RX_PACKETS));
	stats->rx_bytes = mpnic_stat(mp->underlay.stats, MPNIC_STAT(RX_BYTES));
	stats->multicast = mpnic_stat(mp->underlay.stats, MPNIC_STAT(RX_FLOODED));
	stats->tx_dropped = sum_stats(mp, MPNIC_STAT(TX_DROP_QUEUE_FULL),
				      MPNIC_STAT(TX_DROP_TOO_BIG));
	stats->rx_errors = sum_stats(mp, MPNIC_STAT(RX_DROP_SHORT),
				     MPNIC_STAT(RX_DROP_VERSION));
	stats->rx_dropped = sum_stats(mp, MPNIC_STAT(RX_DROP_PORT),
				      MPNIC_STAT(RX_DROP_NO_MEMORY));
	stats->rx_missed_errors = mpnic_stat(mp->underlay.stats, MPNIC_STAT(RX_SKIPPED));
}

/* Without a @peer, the frame is flooded. Needs RCU, with bottom halves off. */
void mpnic_device_send(struct mpnic *mp, struct mpnic_peer *peer, struct sk_buff *skb)
{
	struct mpnic_stats __percpu *stats = mp->underlay.stats;
	struct sk_buff_head out;

	if (unlikely(skb_cow_head(skb, MPNIC_HEADROOM)))
		return mpnic_drop(stats, skb, MPNIC_STAT(TX_DROP_NO_MEMORY));
	mpnic_count(stats, MPNIC_STAT(TX_PACKETS));
	mpnic_add(stats, MPNIC_STAT(TX_BYTES), skb->len);
	skb_tx_timestamp(skb);
	/* The port would report a second one. */
	if (unlikely(skb_shinfo(skb)->tx_flags & SKBTX_SW_TSTAMP))
		skb_shinfo(skb)->tx_flags &= ~SKBTX_SW_TSTAMP;
	/* A frame may wait for seconds, and must pin nothing meanwhile. */
	skb_dst_drop(skb);
	nf_reset_ct(skb);
	/* A pacing qdisc would hold or drop it, and the path be blamed. */
	skb->tstamp = 0;
	skb_reset_mac_header(skb);
	/* We offer no tunnel offloads, so any inner offsets are stale. */
	skb->encapsulation = 0;

	if (unlikely(!peer))
		return mpnic_flood(&mp->flooder, skb);
	__skb_queue_head_init(&out);
	mpnic_peer_send(peer, skb, mpnic_flow_of(&mp->fragments, skb), ktime_get(), &out);
	mpnic_output(&mp->underlay, &out);
}

/* Always says that the frame was taken: on a drop code, Soft-RoCE in older
 * kernels sends again at once.
 */
static netdev_tx_t mpnic_xmit(struct sk_buff *skb, struct net_device *dev)
{
	struct mpnic *mp = netdev_priv(dev);
	struct mpnic_stats __percpu *stats = mp->underlay.stats;
	struct mpnic_peer *peer = NULL;

	/* Generic XDP can still redirect to a device that is being stopped. */
	if (unlikely(!READ_ONCE(mp->running))) {
		kfree_skb_reason(skb, SKB_DROP_REASON_DEV_READY);
		return NETDEV_TX_OK;
	}
	/* A container on the device must not reach a peer's other interfaces. */
	if (unlikely(!pskb_may_pull(skb, ETH_HLEN) || mpnic_is_diverted(skb))) {
		mpnic_drop(stats, skb, MPNIC_STAT(TX_DROP_MALFORMED));
		return NETDEV_TX_OK;
	}
	/* The frame may wait for longer than its queue pair lives. */
	if (!MPNIC_RXE_WAITS && skb->sk && mpnic_is_roce(skb))
		skb_orphan(skb);
	rcu_read_lock();
	if (likely(!is_multicast_ether_addr(skb->data)))
		peer = mpnic_fdb_lookup(&mp->directory.fdb, skb->data);
	mpnic_device_send(mp, peer, skb);
	rcu_read_unlock();
	return NETDEV_TX_OK;
}

static int mpnic_open(struct net_device *dev)
{
	struct mpnic *mp = netdev_priv(dev);

	mp->directory.identity.boot = get_random_u32_below(U32_MAX) + 1;
	mpnic_planes_refresh(mp);
	mpnic_inlets_start(&mp->transport.inlets);
	/* Pairs with the acquire in mpnic_receive(). */
	smp_store_release(&mp->running, true);
	mpnic_announce_start(&mp->directory.announcer);
	mpnic_accel_join(mp);
	/* Now that answers can be taken, the ports greet their links. */
	mod_delayed_work(system_percpu_wq, &mp->underlay.work, 0);
	return 0;
}

static int mpnic_stop(struct net_device *dev)
{
	struct mpnic *mp = netdev_priv(dev);

	mpnic_accel_leave(mp);
	mutex_lock(&mpnic_mutex);
	WRITE_ONCE(mp->running, false);
	mutex_unlock(&mpnic_mutex);
	/* After this nothing is sent or received, so no peer can appear. */
	synchronize_net();
	mpnic_flood_stop(&mp->flooder);
	mpnic_directory_flush(&mp->directory);
	mpnic_inlets_stop(&mp->transport.inlets);
	return 0;
}

static int mpnic_change_mtu(struct net_device *dev, int mtu)
{
	struct mpnic *mp = netdev_priv(dev);

	WRITE_ONCE(dev->mtu, mtu);
	mpnic_planes_refresh(mp);
	mpnic_identity_changed(&mp->directory.identity);
	return 0;
}

static int mpnic_set_mac_address(struct net_device *dev, void *address)
{
	struct mpnic *mp = netdev_priv(dev);
	int err = eth_mac_addr(dev, address);

	if (!err)
		mpnic_identity_changed(&mp->directory.identity);
	return err;
}

/* Every multicast frame is passed up, but uppers want to be able to ask. */
static void mpnic_set_rx_mode(struct net_device *dev)
{
}

static int mpnic_init(struct net_device *dev)
{
	struct mpnic *mp = netdev_priv(dev);
	struct mpnic_underlay *underlay = &mp->underlay;
	int err;

	netdev_lockdep_set_classes(dev);
	spin_lock_init(&underlay->view_lock);
	INIT_DELAYED_WORK(&underlay->work, mpnic_planes_work);
	INIT_LIST_HEAD(&mp->list);
	mpnic_flood_init(&mp->flooder, &mp->directory);
	mpnic_limit_init(&mp->probe_limit, PROBES_PER_SECOND);
	mpnic_limit_init(&mp->discover_limit, DISCOVERIES_PER_SECOND);
	mp->fragments.seed = get_random_u32();

	underlay->stats = alloc_percpu(struct mpnic_stats);
	if (!underlay->stats)
		return -ENOMEM;
	/* The tunnel code counts into these. They include acks, and are not shown. */
	err = mpnic_tstats_init(dev);
	if (err)
		goto undo_stats;
	err = mpnic_directory_init(&mp->directory, underlay, &mp->transport, mpnic_peer_ring);
	if (err)
		goto undo_tstats;
	err = mpnic_accel_init(mp);
	if (err)
		goto undo_directory;
	err = mpnic_transport_init(&mp->transport, underlay, num_online_cpus());
	if (!err)
		return 0;

	mpnic_accel_destroy(mp);
undo_directory:
	mpnic_directory_destroy(&mp->directory);
undo_tstats:
	mpnic_tstats_free(dev);
undo_stats:
	free_percpu(underlay->stats);
	return err;
}

/* The device is down by now, so it has no peers. */
static void mpnic_uninit(struct net_device *dev)
{
	struct mpnic *mp = netdev_priv(dev);
	struct mpnic_plane *plane;

	mutex_lock(&mpnic_mutex);
	list_del_rcu(&mp->list);
	mutex_unlock(&mpnic_mutex);
	mpnic_accel_stop(mp);
	while ((plane = mpnic_plane_from(mp, 0)))
		mpnic_plane_detach(plane);
	mpnic_listed_destroy(&mp->directory.listed);
	/* Its grace period also ends all who could queue the work. */
	mpnic_inlets_destroy(&mp->transport.inlets);
	cancel_delayed_work_sync(&mp->underlay.work);
	mpnic_accel_destroy(mp);
	mpnic_socket_put(mp->socket);
	mp->socket = NULL;
}

static void mpnic_free(struct net_device *dev)
{
	struct mpnic *mp = netdev_priv(dev);

	mpnic_directory_destroy(&mp->directory);
	mpnic_transport_destroy(&mp->transport);
	mpnic_tstats_free(dev);
	free_percpu(mp->underlay.stats);
	mpnic_keyring_free(rcu_replace_pointer(mp->underlay.keyring, NULL, true));
}

static const struct net_device_ops mpnic_netdev_ops = {
	.ndo_init = mpnic_init,
	.ndo_uninit = mpnic_uninit,
	.ndo_open = mpnic_open,
	.ndo_stop = mpnic_stop,
	.ndo_start_xmit = mpnic_xmit,
	.ndo_get_stats64 = mpnic_get_stats64,
	.ndo_change_mtu = mpnic_change_mtu,
	.ndo_set_mac_address = mpnic_set_mac_address,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_set_rx_mode = mpnic_set_rx_mode,
};

bool mpnic_is_device(const struct net_device *dev)
{
	return dev->netdev_ops == &mpnic_netdev_ops;
}

void mpnic_device_setup(struct net_device *dev)
{
	static const struct device_type type = { .name = KBUILD_MODNAME };
	struct mpnic *mp = netdev_priv(dev);

	ether_setup(dev);
	SET_NETDEV_DEVTYPE(dev, &type);
	dev->netdev_ops = &mpnic_netdev_ops;
	dev->ethtool_ops = &mpnic_ethtool_ops;
	dev->needs_free_netdev = true;
	dev->priv_destructor = mpnic_free;
	dev->needed_headroom = MPNIC_HEADROOM;
	dev->max_mtu = ETH_MAX_MTU - MPNIC_OVERHEAD;

	dev->features |= FEATURES;
	dev->hw_features |= FEATURES;
	dev->vlan_features |= FEATURES;
	mpnic_set_lltx(dev);
	dev->priv_flags &= ~IFF_TX_SKB_SHARING;
	dev->priv_flags |= IFF_NO_QUEUE | IFF_LIVE_ADDR_CHANGE | IFF_DISABLE_NETPOLL;
	/* BIG TCP may be turned on: a frame too large for a cell is divided. */
	netif_set_tso_max_size(dev, GSO_MAX_SIZE);

	mp->underlay.dev = dev;
	/* Not marked as random: udev would put the machine id's in its place. */
	eth_random_addr(mp->directory.identity.node);
	eth_hw_addr_set(dev, mp->directory.identity.node);
}
