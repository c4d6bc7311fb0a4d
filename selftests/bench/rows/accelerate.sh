# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# Addresses that stay on a bond or a port, under Accelerate=.

# shellcheck source=selftests/lib/accel.sh
. "$SELFTESTS/lib/accel.sh"

# accelerated_pair KIND [KEY=VALUE...]
accelerated_pair()
{
	bench_fabric over=none "${@:2}"
	old_network "$1" "$1"
	{ accelerate 1 && accelerate 2; } || die "cannot accelerate"
	on 1 ping -q -c 5 -i 0.1 "${ADDR[2]}" >/dev/null
	on 1 ping -q -c 5 -i 0.1 "${ADDR6[2]}" >/dev/null
}

# accelerated_flow KIND [ipv6]
accelerated_flow()
{
	accelerated_pair "$1"
	[[ ! ${2-} ]] || REACH[2]=${ADDR6[2]}
	tcp_flow
	capacity 95
	record_flow '>=' "$MBIT"
	record retransmits "$RETRANSMITS"
}

# accelerated_struck KIND FAULT PLANE
accelerated_struck()
{
	accelerated_pair "$1"
	record_share udp paced
	fault_queue "$2" plane="$3"
	stream_run udp paced --settle 50 || die "the stream failed"
	record_stream
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
}

# The change of way may reorder, as a change of route does.
record_change()
{
	local before

	link_counters 1
	before=${LINK[mp0,tx_packets]}
	stream_run udp paced || die "the stream failed"
	link_counters 1
	record lost "${STREAM[lost]}" = 0
	record reordered "${STREAM[reordered]}"
	record 'by the planes %' $(((${LINK[mp0,tx_packets]} - before) / 50)) '>=' 20
}

accelerated_joining()
{
	bench_fabric over=none
	old_network bond bond
	accelerate 1 || die "cannot accelerate"
	accelerate_queue 2
	record_change
}

accelerated_leaving()
{
	accelerated_pair bond
	queue ip 2 "link del mp0"
	record_change
}

# Unshaped, the CPU is the limit, and so the hook's cost shows.
accelerated_stranger()
{
	local before

	bench_fabric over=none
	old_network bond bond
	tcp_flow
	before=$KBITS
	record_rate 'before, Mbit/s' "$KBITS"
	accelerate 1 || die "cannot accelerate"
	tcp_flow
	record_rate Mbit/s "$KBITS"
	record_ratio 'of before' "$KBITS" "$before" '>=' 0.99
}

row accel-tcp-bond switched '' accelerated_flow bond
row accel-tcp-port switched '' accelerated_flow p0
row accel-tcp-ipv6 switched '' accelerated_flow vlan ipv6
row accel-blackhole switched '' accelerated_struck bond blackhole 1
row accel-own-port-dies switched '' accelerated_struck p0 carrier 0
row accel-joining switched '' accelerated_joining
row accel-leaving switched '' accelerated_leaving
row accel-no-mpnic 'switched bare' '' accelerated_stranger
