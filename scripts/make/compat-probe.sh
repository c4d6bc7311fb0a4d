#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Prints a #define for each interface that the kernel has; kernel/compat.h
# reads them. Stable and vendor kernels backport, so versions are no guide.
#
# Usage: compat-probe.sh COMPILER FLAGS...
set -eu

# A name, and a statement that compiles only if the kernel has it. Warnings do not count,
# so a function is named, and called only to count its arguments.
probes=$(cat <<'END'
BASELINE		((struct genl_ops *)0)->maxattr, __netif_napi_del, nf_reset_ct
CSUM_IS_SCTP		skb_csum_is_sctp
DFL_WQ			system_dfl_wq
DROP_DEV_HDR		SKB_DROP_REASON_DEV_HDR
DROP_DEV_READY		SKB_DROP_REASON_DEV_READY
DROP_FULL_RING		SKB_DROP_REASON_FULL_RING
DROP_IP_OUTNOROUTES	SKB_DROP_REASON_IP_OUTNOROUTES
DROP_IP_RPFILTER	SKB_DROP_REASON_IP_RPFILTER
DROP_NOMEM		SKB_DROP_REASON_NOMEM
DROP_NO_SOCKET		SKB_DROP_REASON_NO_SOCKET
DROP_OTHERHOST		SKB_DROP_REASON_OTHERHOST
DROP_PKT_TOO_BIG	SKB_DROP_REASON_PKT_TOO_BIG
DROP_PKT_TOO_SMALL	SKB_DROP_REASON_PKT_TOO_SMALL
DROP_QDISC_DROP		SKB_DROP_REASON_QDISC_DROP
DROP_REASONS		kfree_skb_reason
DROP_UNHANDLED_PROTO	SKB_DROP_REASON_UNHANDLED_PROTO
DROP_XFRM_POLICY	SKB_DROP_REASON_XFRM_POLICY
ETHTOOL_SPRINTF		ethtool_sprintf
ETH_HW_ADDR_SET		eth_hw_addr_set
FRAGS_READABLE		skb_frags_readable
GET_DSFIELD		skb_get_dsfield
GRO_HEADER		skb_gro_header
GRO_MAX_SIZE		dev->gro_max_size > GRO_LEGACY_MAX_SIZE
HRTIMER_SETUP		hrtimer_setup
LLTX_FIELD		dev->lltx
NAPI_DEFAULT_WEIGHT	netif_napi_add(0, 0, 0)
NETDEV_HOLD		netdev_hold
NETDEV_TRACKER		sizeof(netdevice_tracker)
NEWLINK_PARAMS		sizeof(struct rtnl_newlink_params)
NLA_STRSCPY		nla_strscpy
PCPU_STAT_TYPE		dev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS
PERCPU_WQ		system_percpu_wq
PP_RECYCLE		skb->pp_recycle
RANDOM_BELOW		get_random_u32_below
RANDOM_U16		get_random_u16
RDMA_ERDMA		RDMA_DRIVER_ERDMA
SHINFO_FLAGS		SKBFL_SHARED_FRAG
SPLIT_OPS		sizeof(struct genl_split_ops)
TCP_ALL_HEADERS		skb_tcp_all_headers
TSO_MAX_SIZE		netif_set_tso_max_size
TUNNEL6_CB_FLAGS	udp_tunnel6_xmit_skb(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
TUNNEL_CB_FLAGS		udp_tunnel_xmit_skb(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
TUNNEL_NOTIFY_SK	void udp_tunnel_notify_add_rx_port(struct sock *, unsigned short)
TUNNEL_PUSH_SK		void udp_tunnel_push_rx_port(typeof(dev), struct sock *, unsigned short)
TUNNEL_RELEASE_SK	void udp_tunnel_sock_release(struct sock *)
TUNNEL_SETUP_SK	void setup_udp_tunnel_sock(struct net *, struct sock *, struct udp_tunnel_sock_cfg *)
END
)
headers='linux/netdevice.h linux/etherdevice.h linux/ethtool.h linux/tcp.h'
headers="$headers net/genetlink.h net/inet_ecn.h net/rtnetlink.h net/udp_tunnel.h"
headers="$headers rdma/ib_user_ioctl_verbs.h"
found=''

stop()
{
	echo "mpnic: $*" >&2
	exit 1
}

# Each probe passes for a file of its own, so that an error names it.
program()
{
	# shellcheck disable=SC2086
	printf '#include <%s>\n' $headers
	echo "$probes" | while read -r name code; do
		echo "#line 1 \"MPNIC_HAVE_$name\""
		echo "void probe_$name(struct net_device *dev, struct sk_buff *skb) { $code; }"
	done
}

set -- "$@" -DMODULE -DKBUILD_MODNAME='"probe"' -w -x c -

for name in gro gso netdev_lock; do
	if echo "#include <net/$name.h>" | "$@" -E >/dev/null 2>&1; then
		headers="$headers net/$name.h"
		found="$found NET_$(echo "$name" | tr '[:lower:]' '[:upper:]')_H"
	fi
done

# Reading the headers takes all the time, so the probes are compiled together, and those
# that fail are taken out until the rest compile.
until errors=$(program | LC_ALL=C "$@" -fsyntax-only 2>&1); do
	failed=$(echo "$errors" | sed -n 's/^MPNIC_HAVE_\([A-Z0-9_]*\):[0-9].*/\1/p')
	# A broken tool chain must not pass for an old kernel.
	[ "$failed" ] || stop "$1 cannot compile these kernel headers; install the compiler that" \
		"built them, ${CONFIG_CC_VERSION_TEXT:-as /proc/version names it}." \
		"It said: $(echo "$errors" | grep -m 1 -e error -e 'not found')"
	! echo "$failed" | grep -qx BASELINE ||
		stop "Linux ${KERNELRELEASE-} is too old; Linux 5.10 or later is needed"
	probes=$(echo "$probes" | grep -v "$(echo "$failed" | sed 's/.*/^&[[:blank:]]/')")
done

# shellcheck disable=SC2046,SC2086
printf '#define MPNIC_HAVE_%s 1\n' $found $(echo "$probes" | cut -f 1)
