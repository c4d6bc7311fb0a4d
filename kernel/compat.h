/* SPDX-License-Identifier: GPL-2.0 */
/* What older kernels lack, as scripts/make/compat-probe.sh found it. Each item has a probe
 * of its own, or is a macro, since a vendor may have backported any of them.
 */
#ifndef MPNIC_COMPAT_H
#define MPNIC_COMPAT_H

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <linux/tcp.h>
#include <net/genetlink.h>
#include <net/inet_ecn.h>
#include <net/udp_tunnel.h>

#include "probed.h"

#ifdef MPNIC_HAVE_NET_GRO_H
#include <net/gro.h>
#endif

#ifdef MPNIC_HAVE_NET_GSO_H
#include <net/gso.h>
#endif

#ifdef MPNIC_HAVE_NET_NETDEV_LOCK_H
#include <net/netdev_lock.h>
#endif

/* Time, RCU, work and random numbers */

#ifndef unrcu_pointer
#define unrcu_pointer(p) ((__force void *)(p))
#endif

#ifndef KTIME_MIN
#define KTIME_MIN (-KTIME_MAX - 1)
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

#ifndef MPNIC_HAVE_PERCPU_WQ
#define system_percpu_wq system_wq
#endif

#ifndef MPNIC_HAVE_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifndef INIT_CSD
#define INIT_CSD(csd, function, argument) \
	(*(csd) = (call_single_data_t){ .func = (function), .info = (argument) })
#endif

#ifndef MPNIC_HAVE_RANDOM_BELOW
#define get_random_u32_below(ceiling) reciprocal_scale(get_random_u32(), ceiling)
#endif

#ifndef MPNIC_HAVE_RANDOM_U16
#define get_random_u16() ((u16)get_random_u32())
#endif

/* Drop reasons */

#ifndef MPNIC_HAVE_DROP_REASONS
enum skb_drop_reason { SKB_DROP_REASON_NOT_SPECIFIED };

static __always_inline void kfree_skb_reason(struct sk_buff *skb, enum skb_drop_reason reason)
{
	kfree_skb(skb);
}
#endif

#ifndef MPNIC_HAVE_DROP_DEV_HDR
#define SKB_DROP_REASON_DEV_HDR SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_DEV_READY
#define SKB_DROP_REASON_DEV_READY SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_FULL_RING
#define SKB_DROP_REASON_FULL_RING SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_IP_OUTNOROUTES
#define SKB_DROP_REASON_IP_OUTNOROUTES SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_IP_RPFILTER
#define SKB_DROP_REASON_IP_RPFILTER SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_NOMEM
#define SKB_DROP_REASON_NOMEM SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_NO_SOCKET
#define SKB_DROP_REASON_NO_SOCKET SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_OTHERHOST
#define SKB_DROP_REASON_OTHERHOST SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_PKT_TOO_BIG
#define SKB_DROP_REASON_PKT_TOO_BIG SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_PKT_TOO_SMALL
#define SKB_DROP_REASON_PKT_TOO_SMALL SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_QDISC_DROP
#define SKB_DROP_REASON_QDISC_DROP SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_UNHANDLED_PROTO
#define SKB_DROP_REASON_UNHANDLED_PROTO SKB_DROP_REASON_NOT_SPECIFIED
#endif
#ifndef MPNIC_HAVE_DROP_XFRM_POLICY
#define SKB_DROP_REASON_XFRM_POLICY SKB_DROP_REASON_NOT_SPECIFIED
#endif

/* Packets */

#ifndef MPNIC_HAVE_FRAGS_READABLE
#define skb_frags_readable(skb) ((void)(skb), true)
#endif

#ifndef MPNIC_HAVE_CSUM_IS_SCTP
#define skb_csum_is_sctp(skb) ((skb)->csum_not_inet)
#endif

#ifndef MPNIC_HAVE_TCP_ALL_HEADERS
#define skb_tcp_all_headers(skb) (skb_transport_offset(skb) + tcp_hdrlen(skb))
#endif

#ifndef MPNIC_HAVE_GET_DSFIELD
static inline int skb_get_dsfield(struct sk_buff *skb)
{
	__be16 protocol = skb_protocol(skb, true);

	if (protocol == htons(ETH_P_IP) && pskb_network_may_pull(skb, sizeof(struct iphdr)))
		return ipv4_get_dsfield(ip_hdr(skb));
	if (protocol == htons(ETH_P_IPV6) && pskb_network_may_pull(skb, sizeof(struct ipv6hdr)))
		return ipv6_get_dsfield(ipv6_hdr(skb));
	return -1;
}
#endif

#ifndef MPNIC_HAVE_GRO_HEADER
static inline void *skb_gro_header(struct sk_buff *skb, unsigned int end, unsigned int offset)
{
	return skb_gro_header_hard(skb, end) ? skb_gro_header_slow(skb, end, offset) :
					       skb_gro_header_fast(skb, offset);
}
#endif

static inline void mpnic_set_shared_frag(struct sk_buff *skb)
{
#ifdef MPNIC_HAVE_SHINFO_FLAGS
	skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
#else
	skb_shinfo(skb)->tx_flags |= SKBTX_SHARED_FRAG;
#endif
}

static inline bool mpnic_pp_recycle(const struct sk_buff *skb)
{
#ifdef MPNIC_HAVE_PP_RECYCLE
	return skb->pp_recycle;
#else
	return false;
#endif
}

/* Before Linux 6.0, Soft-RoCE frees a queue pair without waiting for its packets, whose
 * destructor then uses it. No header shows the fix, but it came with the erdma driver, and
 * vendors take the RDMA stack whole.
 */
#define MPNIC_RXE_WAITS __is_defined(MPNIC_HAVE_RDMA_ERDMA)

/* UDP tunnels */

#ifndef MPNIC_HAVE_TUNNEL_SETUP_SK
#define setup_udp_tunnel_sock(net, sk, cfg) \
	setup_udp_tunnel_sock(net, (sk)->sk_socket, cfg)
#endif

#ifndef MPNIC_HAVE_TUNNEL_RELEASE_SK
#define udp_tunnel_sock_release(sk) udp_tunnel_sock_release((sk)->sk_socket)
#endif

#ifndef MPNIC_HAVE_TUNNEL_NOTIFY_SK
#define udp_tunnel_notify_add_rx_port(sk, type) \
	udp_tunnel_notify_add_rx_port((sk)->sk_socket, type)
#define udp_tunnel_notify_del_rx_port(sk, type) \
	udp_tunnel_notify_del_rx_port((sk)->sk_socket, type)
#endif

#ifndef MPNIC_HAVE_TUNNEL_PUSH_SK
#define udp_tunnel_push_rx_port(dev, sk, type) \
	udp_tunnel_push_rx_port(dev, (sk)->sk_socket, type)
#define udp_tunnel_drop_rx_port(dev, sk, type) \
	udp_tunnel_drop_rx_port(dev, (sk)->sk_socket, type)
#endif

/* The last argument of both, the flags for skb->cb, is dropped. */
#ifndef MPNIC_HAVE_TUNNEL_CB_FLAGS
#define udp_tunnel_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l, ...) \
	udp_tunnel_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l)
#endif

#ifndef MPNIC_HAVE_TUNNEL6_CB_FLAGS
#define udp_tunnel6_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l, ...) \
	udp_tunnel6_xmit_skb(a, b, c, d, e, f, g, h, i, j, k, l)
#endif

/* Netlink and ethtool */

#ifndef MPNIC_HAVE_SPLIT_OPS
#define genl_split_ops genl_ops
#endif

#ifndef MPNIC_HAVE_NLA_STRSCPY
#define nla_strscpy nla_strlcpy
#endif

#ifndef GENL_REQ_ATTR_CHECK
#define GENL_REQ_ATTR_CHECK(info, type) ({				\
	bool missing = !(info)->attrs[type];				\
									\
	if (missing)							\
		GENL_SET_ERR_MSG(info, "The request lacks " #type);	\
	missing;							\
})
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

#ifndef MPNIC_HAVE_ETHTOOL_SPRINTF
#define ethtool_sprintf(data, ...) do {				\
	snprintf(*(data), ETH_GSTRING_LEN, __VA_ARGS__);	\
	*(data) += ETH_GSTRING_LEN;				\
} while (0)
#endif

/* Net devices */

#ifndef MPNIC_HAVE_ETH_HW_ADDR_SET
#define eth_hw_addr_set(dev, address) ether_addr_copy((dev)->dev_addr, address)
#endif

#ifndef MPNIC_HAVE_NAPI_DEFAULT_WEIGHT
#define netif_napi_add(dev, napi, poll) netif_napi_add(dev, napi, poll, NAPI_POLL_WEIGHT)
#endif

#ifndef MPNIC_HAVE_NETDEV_TRACKER
#define netdevice_tracker struct {}
#endif

#ifndef MPNIC_HAVE_NETDEV_HOLD
#define netdev_hold(dev, ...) dev_hold(dev)
#define netdev_put(dev, ...) dev_put(dev)
#endif

/* A kernel that lacks this has no BIG TCP. */
#ifndef MPNIC_HAVE_TSO_MAX_SIZE
#define netif_set_tso_max_size(...) do { } while (0)
#endif

static inline bool mpnic_has_big_gro(const struct net_device *dev)
{
#ifdef MPNIC_HAVE_GRO_MAX_SIZE
	return READ_ONCE(dev->gro_max_size) > GRO_LEGACY_MAX_SIZE;
#else
	return false;
#endif
}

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
