#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# GSO packets cross whole where the planes allow it, GRO merges them again
# where a cable cuts them up, and a part of one can be repaired.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# A session that has found the guest slow sends single segments.
# shellcheck disable=SC2120
fresh_bulk()
{
	ip -n h1 -batch - <<<$'link set mp0 down\nlink set mp0 up' && wait_for 10 reaches 1 2 &&
		bulk "$@"
}

merges()
{
	provokes 2 'gained_any rx_merged' fresh_bulk "$@"
}

merges_nothing()
{
	counters 2 && fresh_bulk && counters 2 && gain_of rx_merged && equal "$VALUE" 0
}

gro()
{
	local port

	for port in "${PORTS[@]}"; do
		echo "gro $port $1"
	done | on 2 nsbatch
}

repairs_cells()
{
	fault lossy plane=0,1 loss=10
	until (($(fault_drops plane=0,1) > 3)); do
		bulk || return
	done
	heal lossy plane=0,1
}

# A slow guest would not make such frames by itself. With one port's checksum offload
# off, a wrong sum in a divided frame shows.
big_tcp()
{
	queue ip 1 "link set mp0 gso_max_size 200000"
	queue ip 2 "link set mp0 gro_max_size 200000"
	queue ip 1 "route replace ${ADDR6[2]} dev mp0 initcwnd 100"
	queue ip 2 "route replace ${ADDR6[1]} dev mp0 initrwnd 100"
	queue sh 1 "ethtool -K p0 tx off; echo 100 >/proc/sys/net/ipv4/tcp_min_tso_segs"
	queue sh 1 "echo 4096 4000000 4000000 >/proc/sys/net/ipv4/tcp_wmem"
	queue sh 2 "echo 4096 4000000 4000000 >/proc/sys/net/ipv4/tcp_rmem"
	queue sh 1 "nft 'table ip6 big { chain out { type filter hook output priority 0;" \
		"meta length > 70000 counter; }; }'"
	queue_run && head -c 3M /dev/urandom >"$TMP/sent" || return
	spawn 2 socat -u TCP6-LISTEN:7000 "CREATE:$TMP/received"
	on 1 socat -b 1000000 -u "$TMP/sent" "TCP6:[${ADDR6[2]}]:7000,retry=100,interval=0.2" &&
		wait "$PID" && cmp "$TMP"/{sent,received} && snmp_of 2 TcpInCsumErrors &&
		equal "$VALUE" 0 && matches "$(on 1 nft list table ip6 big)" 'packets [1-9]'
}

has_features()
{
	local features name

	features=$(on 1 ethtool -k mp0)
	for name; do
		matches "$features" "$name: on" || return
	done
}

# An old veth has GRO only under XDP, whose packets must fit a page.
wire_up()
{
	if kernel_has 5.13; then
		fabric_up variant=wire "$@"
		return
	fi
	fabric_up variant=wire mtu=3000 "$@"
	spawn 2 xdppass "${PORTS[@]}" >"$TMP/xdp"
	wait_for 10 test -s "$TMP/xdp" || die "cannot attach XDP"
}

fabric_up variant=bare
check "the device offers TCP GSO, checksums, scatter-gather and GRO" has_features \
	tx-tcp-segmentation tx-tcp6-segmentation tx-checksumming scatter-gather \
	generic-receive-offload
check "bare: GSO packets cross whole" merges
check "bare: TCP over IPv6 arrives in order" bulk addr="${ADDR6[2]}"
check "bare: paced UDP does" paced
check "healthy planes are never isolated, paced or under full load" never_isolated 1 2
check "bare: lost GSO packets are repaired" repairs_cells

wire_up
check "wire: GRO merges TCP over IPv4" merges
check "wire: GRO merges TCP over IPv6" merges addr="${ADDR6[2]}"
gro 0
check "wire: without GRO on the ports nothing is merged, and all arrives" merges_nothing
gro 1
check "wire: segments lost from the middle of GSO packets are repaired" repairs_cells
if [[ $(ip -d link show lo) == *tso_max_size* ]]; then
	check "wire: BIG TCP frames are divided into cells, and arrive whole" big_tcp
else
	check "wire: a kernel without BIG TCP keeps the device to frames of 64 KiB" \
		refuses 'Invalid argument' ip -n h1 link set mp0 gso_max_size 200000
fi

wire_up underlay=4only mtu=1500
check "wire: GRO merges on IPv4 planes with an MTU of 1500" merges
tap_done
