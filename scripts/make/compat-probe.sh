#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Prints a #define for each interface that the kernel has; kernel/compat.h
# reads them. Stable and vendor kernels backport, so versions are no guide.
#
# Usage: compat-probe.sh COMPILER FLAGS...
set -eu

compiles() {
	code=$1
	shift
	printf '#include <linux/netdevice.h>\n%s\n' "$code" |
		"$@" -DMODULE -DKBUILD_MODNAME='"probe"' -Wno-unused \
			-S -o /dev/null -x c -
}

probe() {
	name=$1
	shift
	if compiles "$@" 2>/dev/null; then
		echo "#define MPNIC_HAVE_$name 1"
	fi
}

# A broken tool chain must not pass for an old kernel.
compiles '' "$@"

probe LLTX_FIELD 'static bool f(struct net_device *d) { return d->lltx; }' "$@"
probe PCPU_STAT_TYPE 'static int type = NETDEV_PCPU_STAT_TSTATS;' "$@"
probe GSO_HEADER '#include <net/gso.h>' "$@"
probe NETDEV_LOCK_HEADER '#include <net/netdev_lock.h>' "$@"
probe PERCPU_WQ 'static void *p = &system_percpu_wq;' "$@"
probe DFL_WQ 'static void *p = &system_dfl_wq;' "$@"
probe FRAGS_READABLE 'static void *p = skb_frags_readable;' "$@"
probe HRTIMER_SETUP 'static void *p = hrtimer_setup;' "$@"
probe NEWLINK_PARAMS '#include <net/rtnetlink.h>
static struct rtnl_newlink_params params = { .tb = NULL };' "$@"
probe TUNNEL_SK '#include <net/udp_tunnel.h>
void udp_tunnel_sock_release(struct sock *sk);' "$@"
probe TUNNEL_CB_FLAGS '#include <net/udp_tunnel.h>
static void f(void) { udp_tunnel_xmit_skb(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0); }' "$@"
probe SPLIT_OPS '#include <net/genetlink.h>
static struct genl_split_ops op = { .cmd = 1 };' "$@"
