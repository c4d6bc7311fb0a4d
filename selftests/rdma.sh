#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Soft-RoCE crosses every plane and loses nothing to a dead one. Unreliable
# datagrams have no repair of their own: one loss would end the exchange.
#
# Soft-RoCE works in the first namespace only, so both devices move there.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

remove_rdma()
{
	rdma link del mpnic_rxe1
	rdma link del mpnic_rxe2
	ip link del mpnic1
	ip link del mpnic2
} 2>/dev/null

lend_device()
{
	ip -n "h$1" link set mp0 down netns $$ name "mpnic$1" &&
		nsbatch <<-END &&
		sysctl ipv4/conf/mpnic$1/accept_local 1
		sysctl ipv4/conf/mpnic$1/arp_ignore 1
		sysctl ipv4/conf/mpnic$1/rp_filter 0
		sysctl ipv6/conf/mpnic$1/disable_ipv6 1
		END
		ip -batch - <<<"addr add ${ADDR[$1]}/24 dev mpnic$1"$'\n'"link set mpnic$1 up" &&
		rdma link add "mpnic_rxe$1" type rxe netdev "mpnic$1"
}

is_listening_on()
{
	[[ $(ss -Htln "sport = $1") ]]
}

# exchange rc|ud SIZE COUNT: the two ends meet over loopback, then use GID 1, the IPv4 address.
exchange()
{
	local run=(timeout $((30 * ${MPNIC_PATIENCE:-1})) "ibv_$1_pingpong" -e -c -g 1 -s "$2" -n "$3"
		-p $((++MEETING))) server

	"${run[@]}" -d mpnic_rxe2 &
	server=$!
	wait_for 20 is_listening_on "$MEETING" && "${run[@]}" -d mpnic_rxe1 127.0.0.1 && wait "$server"
}

crosses_all()
{
	local p

	exchange "$@" || return
	for p in "${PLANES[@]}"; do
		plane_of 1 "$p" stats.tx_bytes && holds "$VALUE > 20000" || return
	done
}

meets_black_hole()
{
	fault blackhole
	exchange ud 1024 300 && wait_for 5 plane_is 1 1 isolated &&
		holds "$(fault_drops plane=1) > 0"
}

MEETING=18515
modprobe rdma_rxe || die "this kernel has no Soft-RoCE"
fabric_up variant=switched
defer remove_rdma
for h in 1 2; do
	lend_device "$h" || die "cannot set up Soft-RoCE"
done
check "one queue pair crosses every plane" crosses_all rc 65536 20
check "unreliable datagrams all arrive through a black hole" meets_black_hole
tap_done
