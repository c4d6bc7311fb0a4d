/* SPDX-License-Identifier: GPL-2.0 */
/* What older kernels lack, as scripts/make/compat-probe.sh found it. */
#ifndef MPNIC_COMPAT_H
#define MPNIC_COMPAT_H

#include <linux/netdevice.h>
#include <net/udp_tunnel.h>

#include "probed.h"

#ifdef MPNIC_HAVE_GSO_HEADER
#include <net/gso.h>
#endif

#ifdef MPNIC_HAVE_NETDEV_LOCK_HEADER
#include <net/netdev_lock.h>
#endif

#ifndef MPNIC_HAVE_SPLIT_OPS
#include <net/genetlink.h>
#define genl_split_ops genl_ops
#endif

#ifndef MPNIC_HAVE_PERCPU_WQ
#define system_percpu_wq system_wq
#endif

#ifndef MPNIC_HAVE_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifndef MPNIC_HAVE_FRAGS_READABLE
#define skb_frags_readable(skb) true
#endif

#ifndef MPNIC_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef MPNIC_HAVE_TUNNEL_SK
#define setup_udp_tunnel_sock(net, sk, cfg) \
	setup_udp_tunnel_sock(net, (sk)->sk_socket, cfg)
#define udp_tunnel_sock_release(sk) udp_tunnel_sock_release((sk)->sk_socket)
#define udp_tunnel_notify_add_rx_port(sk, type) \
	udp_tunnel_notify_add_rx_port((sk)->sk_socket, type)
#define udp_tunnel_notify_del_rx_port(sk, type) \
	udp_tunnel_notify_del_rx_port((sk)->sk_socket, type)
#define udp_tunnel_push_rx_port(dev, sk, type) \
	udp_tunnel_push_rx_port(dev, (sk)->sk_socket, type)
#define udp_tunnel_drop_rx_port(dev, sk, type) \
	udp_tunnel_drop_rx_port(dev, (sk)->sk_socket, type)
#endif

/* The last argument of both, the flags for skb->cb, is dropped. */
#ifndef MPNIC_HAVE_TUNNEL_CB_FLAGS
#define udp_tunnel_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l, ...) \
	udp_tunnel_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l)
#define udp_tunnel6_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l, ...) \
	udp_tunnel6_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l)
#endif

#ifdef MPNIC_HAVE_NEWLINK_PARAMS
#define MPNIC_DEFINE_NEWLINK(...)
#define MPNIC_NEWLINK(function) function
#else
struct rtnl_newlink_params {
	struct net *net;
	struct nlattr **tb;
	struct nlattr **data;
};

static inline struct net *rtnl_newlink_link_net(struct rtnl_newlink_params *params)
{
	return params->net;
}

#define MPNIC_DEFINE_NEWLINK(function)						\
static int function##_old(struct net *net, struct net_device *dev,		\
			  struct nlattr *tb[], struct nlattr *data[],		\
			  struct netlink_ext_ack *extack)			\
{										\
	return function(dev, &(struct rtnl_newlink_params){ net, tb, data },	\
			extack);						\
}

#define MPNIC_NEWLINK(function) function##_old
#endif

/* For ndo_init. Newer kernels allocate and free these counters themselves. */
static inline int mpnic_tstats_init(struct net_device *dev)
{
#ifdef MPNIC_HAVE_PCPU_STAT_TYPE
	dev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS;
	return 0;
#else
	dev->tstats = netdev_alloc_pcpu_stats(struct pcpu_sw_netstats);
	return dev->tstats ? 0 : -ENOMEM;
#endif
}

static inline void mpnic_tstats_free(struct net_device *dev)
{
#ifndef MPNIC_HAVE_PCPU_STAT_TYPE
	free_percpu(dev->tstats);
#endif
}

static inline void mpnic_set_lltx(struct net_device *dev)
{
#ifdef MPNIC_HAVE_LLTX_FIELD
	dev->lltx = true;
#else
	dev->features |= NETIF_F_LLTX;
#endif
}

#endif
