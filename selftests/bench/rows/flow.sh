# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# One TCP flow.

# capacity PERCENT [PLANES-LOST]: sets $MBIT to that much of the planes' sum.
capacity()
{
	MBIT=$((FABRIC[rate] * (FABRIC[planes] - ${2:-0}) * $1 / 100))
}

# record_flow [OP TARGET]. The start costs a one-second flow what it costs a long one,
# so the rate is also given without the first 0.2 s.
record_flow()
{
	record_rate Mbit/s "$KBITS" "$@"
	flow_intervals
	steady_rate 2
	record_rate 'steady Mbit/s' "$KBITS"
}

# record_against_mptcp TARGET
record_against_mptcp()
{
	[[ " ${ROW_PEERS[$ROW]} " == *" mptcp"?(":$VARIANT")" "* ]] || return 0
	record_versus 'of MPTCP' Mbit/s mptcp '>=' "$1"
	record_versus 'steady, of MPTCP' 'steady Mbit/s' mptcp '>=' "$1"
}

flow_healthy()
{
	bench_fabric
	tcp_flow
	capacity 96
	record_flow '>=' "$MBIT"
	record_against_mptcp 0.98
	record retransmits "$RETRANSMITS" = 0
	is_mpnic || return 0
	record_calm
	record_ratio 'ack bytes %' $((100 * COUNT[tx_ack_bytes])) "${COUNT[tx_bytes]}" '<' 2
}

# What a bond that hashes flows is made for.
flow_many()
{
	bench_fabric
	tcp_flow -t "$DURATION" -P 8
	record_rate Mbit/s "$KBITS"
	record retransmits "$RETRANSMITS"
}

# flow_planes COUNT [KEY=VALUE...]
flow_planes()
{
	bench_fabric planes="$1" "${@:2}"
	tcp_flow
	capacity 100
	record_point 'Mbit/s by planes' "$1" $((KBITS / 1000))
	record_ratio '% of the planes' "$KBITS" $((MBIT * 10)) '>=' 96
	record_flow
	record retransmits "$RETRANSMITS"
}

# flow_impaired FAULT MBIT-THAT-STILL-WORK
flow_impaired()
{
	bench_fabric
	fault "$1"
	tcp_flow
	record_flow '>=' $(($2 * 92 / 100))
	record_against_mptcp 0.99
	record retransmits "$RETRANSMITS" '<=' 2
	record_repairs
}

# Plane 1 drops everything for the middle third of the flow.
flow_failover()
{
	bench_fabric
	flow_start 1 2 -i 0 -t $((3 * DURATION)) || die "the flow did not start"
	wait_for 20 flow_has_begun || die "the flow did not start"
	nap "$DURATION"
	fault blackhole
	nap "$DURATION"
	heal blackhole
	flow_wait || ! is_mpnic || die "the flow failed"
	flow_intervals
	capacity 92 1
	record_failover '>=' "$MBIT"
}

# Sets $CHANGES to those of plane 1's path, on each host.
read_changes()
{
	local h

	for h in 1 2; do
		json_from on "$h" mpctl peers -j || die "mpctl peers failed"
		json_sum '*paths.1.changes' || die "mpctl peers counts no changes"
		CHANGES[h]=$SUM
	done
}

# flow_struck FAULT: the fault comes while the flow runs.
flow_struck()
{
	local before one two

	bench_fabric
	flow_start 1 2 -i 0 -t "$DURATION"
	nap 0.2
	read_changes
	before=("${CHANGES[@]}")
	fault "$1"
	{ flow_wait && flow_result; } || die "the flow failed"
	read_changes
	one=$((CHANGES[1] - before[0])) two=$((CHANGES[2] - before[1]))
	record_rate Mbit/s "$KBITS"
	record retransmits "$RETRANSMITS" '<=' 2
	record 'state changes' $((one > two ? one : two)) '<=' 2
	record_repairs
}

# flow_without_plane TIMES [KEY=VALUE...]
flow_without_plane()
{
	fabric_up variant="$VARIANT" over=none "${@:2}"
	PORTS=(p0 p2 p3)
	{ load_module && mpnic_up 1 && mpnic_up 2 && wait_for 10 reaches 1 2; } ||
		die "cannot set up three planes"
	tcp_flow -t $(($1 * DURATION))
	record_rate Mbit/s "$KBITS"
}

# flow_late MICROSECONDS: against the same fabric without that plane.
flow_late()
{
	bench_fabric
	fault late delay="$1"
	tcp_flow
	record_rate Mbit/s "$KBITS"
	record_versus 'of three planes' Mbit/s late-absent/mpnic '>=' 0.97
}

# flow_crawling MBIT: one port is that slow. Against the same fabric without it.
flow_crawling()
{
	bench_100
	fault slow rate="$1"
	tcp_flow -t $((2 * DURATION))
	record_rate Mbit/s "$KBITS" '>=' 285
	record_versus 'of three planes' Mbit/s crawl-absent/mpnic '>=' 0.97
}

# With no rate at the switch, jitter reorders the packets of each plane.
flow_jitter()
{
	bench_fabric mtu=1500 rate=50 delay=1200 skew=0 jitter=1000
	tcp_flow -t $((2 * DURATION))
	record_rate Mbit/s "$KBITS"
	record_versus 'of MPTCP' Mbit/s mptcp '>=' 0.95
	is_mpnic || return 0
	counters_since
	record_sent_twice
}

flow_shallow()
{
	bench_fabric switch_rate=100 switch_queue=10
	tcp_flow
	record_flow '>=' $((400 * 85 / 100))
	record_against_mptcp 0.98
	is_mpnic || return 0
	counters_since
	record_sent_twice '<' 10
}

# flow_on TIMES KEY=VALUE...: fabrics far from the reference. The flow lasts TIMES
# as long, so that it moves as many segments and its start weighs no more.
flow_on()
{
	bench_fabric "${@:2}"
	tcp_flow -t $(($1 * DURATION))
	record_rate Mbit/s "$KBITS"
	record retransmits "$RETRANSMITS"
	record_calm
}

rivals='bond:switched bond:pushback bond:codel mptcp:switched mptcp:pushback mptcp:codel'
row tcp-healthy "$SHAPED" "port xor:switched vxlan $rivals mptcp:routed" flow_healthy
row tcp-slow "$SHAPED" "$rivals" flow_impaired slow 650
rivals='bond:switched mptcp:switched mptcp:codel'
row tcp-lossy "$SHAPED" "$rivals" flow_impaired lossy 800
row tcp-late "$SHAPED" "$rivals" flow_impaired late 800
row tcp-blackhole "$SHAPED" "$rivals" flow_impaired blackhole 600
row tcp-mtu "$SHAPED" "$rivals" flow_impaired mtu 600
row tcp-shallow "$SHAPED" "$rivals" flow_shallow
row tcp-10mbit switched "$rivals" flow_on 20 rate=10
row tcp-5ms switched "$rivals" flow_on 2 delay=5000
rivals='port bond xor vxlan mptcp'
row tcp-8-flows switched "$rivals" flow_many
row failover 'switched codel' 'bond mptcp' flow_failover
# At 200 Mbit/s, sixteen planes would measure the guest's CPU.
for count in 2 4 8 16 18; do
	row "planes-$count" switched "$rivals" flow_planes "$count" rate=100
done
for kind in slow late blackhole; do
	row "struck-$kind" "$SHAPED" '' flow_struck "$kind"
done
row late-absent "$SHAPED" '' flow_without_plane 1
for delay in 100 1000 5000; do
	row "late-${delay}us" "$SHAPED" bond:switched flow_late "$delay"
done
row crawl-absent 'pushback codel' '' flow_without_plane 2 rate=100
for rate in 2 10; do
	row "crawl-${rate}mbit" 'pushback codel' '' flow_crawling "$rate"
done
row tcp-jitter 'pushback codel' mptcp flow_jitter
