#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The compile probes, the choice of compiler, and why a build stops, on made-up headers.

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/unit/tap.sh
. "$ROOT/selftests/unit/tap.sh"

OLDEST='struct genl_ops { int maxattr; }; int __netif_napi_del, nf_reset_ct;'

# probe DECLARATIONS [FLAG...]: prints the names of what is found.
probe()
{
	mkdir -p include/{linux,net,rdma}
	touch include/rdma/ib_user_ioctl_verbs.h
	touch include/linux/{etherdevice,ethtool,tcp}.h include/net/{genetlink,inet_ecn,rtnetlink}.h
	cat >include/net/udp_tunnel.h <<-'END'
		struct net; struct net_device; struct sk_buff; struct sock; struct socket;
		struct udp_tunnel_sock_cfg;
		void udp_tunnel_notify_add_rx_port(int), udp_tunnel_push_rx_port(int);
		void udp_tunnel_sock_release(struct socket *);
		void netif_napi_add(int, int, int, int), setup_udp_tunnel_sock(int);
		void udp_tunnel_xmit_skb(int), udp_tunnel6_xmit_skb(int);
	END
	echo "$1" >include/linux/netdevice.h
	KERNELRELEASE=5.4.0-9 sh "$ROOT/scripts/make/compat-probe.sh" cc -nostdinc -Iinclude \
		"${@:2}" >probed && sed 's/#define MPNIC_HAVE_\(.*\) 1/\1/' probed | xargs
}

# prints PATTERN COMMAND...
prints()
{
	# shellcheck disable=SC2053
	said=$("${@:2}" 2>&1) && [[ $said == $1 ]]
}

# stops PATTERN COMMAND...: with one line.
stops()
{
	# shellcheck disable=SC2053
	! said=$("${@:2}" 2>&1) && [[ $said == $1 && $said != *$'\n'* ]]
}

# build SETTINGS RECIPE [MAKE-ARGUMENT...]
build()
{
	mkdir -p headers/include/generated
	printf '#define CONFIG_%b\n' "$1" >headers/include/generated/autoconf.h
	printf 'modules:\n\t@%s\n' "$2" >headers/Makefile
	"$ROOT/scripts/make/kmod.sh" headers out "${@:3}"
}

check "a backport is found without its neighbours" \
	prints 'BASELINE DROP_NOMEM NETDEV_TRACKER' \
	probe "$OLDEST enum { SKB_DROP_REASON_NOMEM }; typedef int netdevice_tracker;"
check "a kernel that is too old stops the build" \
	stops '*5.4.0-9 is too old; Linux 5.10 or later is needed' probe ''
check "so does a compiler that the headers do not suit, which is no old kernel" \
	stops '*install the compiler*-fno-such-thing*' probe "$OLDEST" -fno-such-thing
check "so does a KDIR without headers" \
	stops '*holds no kernel headers*' "$ROOT/scripts/make/kmod.sh" "$TMP/nowhere" out
check "so does a tree that is not configured" \
	stops '*holds no kernel headers*' "$ROOT/scripts/make/kmod.sh" "$ROOT" out
check "make adds nothing to the reason" stops why build 'GCC_VERSION 990100' 'echo why; false'

mkdir bin
install /bin/true bin/gcc-98
install /bin/true bin/clang-97
PATH=$TMP/bin:$PATH
# shellcheck disable=SC2016
show='echo $(CC) $(LD)'
check "headers get the compiler that built them" prints 'gcc-98 ld' build 'GCC_VERSION 980100' "$show"
check "or else this machine's" prints 'gcc ld' build 'GCC_VERSION 990100' "$show"
check "or the one that is asked for" prints 'mine ld' build 'GCC_VERSION 980100' "$show" CC=mine
check "those of Clang get Clang" prints 'clang-97 ld.lld' build \
	'CC_IS_CLANG 1\n#define CONFIG_CLANG_VERSION 970001\n#define CONFIG_LD_IS_LLD 1' "$show"
finish
