# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# One TCP flow.

flow_healthy()
{
	bench_fabric
	tcp_flow
	record_rate Mbit/s "$KBITS" '>=' $((800 * 96 / 100))
	record retransmits "$RETRANSMITS" = 0
	is_mpnic || return 0
	record_calm
	record_ratio 'ack bytes %' $((100 * COUNT[tx_ack_bytes])) "${COUNT[tx_bytes]}" '<' 2
}

# flow_impaired FAULT MBIT-THAT-STILL-WORK
flow_impaired()
{
	bench_fabric
	fault "$1"
	tcp_flow
	record_rate Mbit/s "$KBITS" '>=' $(($2 * 92 / 100))
	record retransmits "$RETRANSMITS" '<=' 2
	record_repairs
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

# flow_late MICROSECONDS: against the same fabric without that plane.
flow_late()
{
	local saved=$TMP/without-plane-1.$VARIANT

	if is_mpnic && [[ ! -e $saved ]]; then
		fabric_up variant="$VARIANT" over=none
		PORTS=(p0 p2 p3)
		{ load_module && mpnic_up 1 && mpnic_up 2 && wait_for 10 reaches 1 2; } ||
			die "cannot set up three planes"
		tcp_flow
		echo "$KBITS" >"$saved"
	fi
	bench_fabric
	fault late delay="$1"
	tcp_flow
	record_rate Mbit/s "$KBITS"
	! is_mpnic || record_ratio 'of three planes' "$KBITS" "$(<"$saved")" '>=' 0.97
}

flow_shallow()
{
	bench_fabric switch_rate=100 switch_queue=10
	tcp_flow
	record_rate Mbit/s "$KBITS" '>=' $((400 * 85 / 100))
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

rivals='bond:switched bond:pushback mptcp:switched mptcp:pushback'
row tcp-healthy "$SHAPED" "port vxlan $rivals mptcp:routed" flow_healthy
row tcp-slow "$SHAPED" "$rivals" flow_impaired slow 650
rivals='bond:switched mptcp:switched'
row tcp-lossy "$SHAPED" "$rivals" flow_impaired lossy 800
row tcp-late "$SHAPED" "$rivals" flow_impaired late 800
row tcp-blackhole "$SHAPED" "$rivals" flow_impaired blackhole 600
row tcp-mtu "$SHAPED" "$rivals" flow_impaired mtu 600
row tcp-shallow "$SHAPED" "$rivals" flow_shallow
row tcp-10mbit switched "$rivals" flow_on 20 rate=10
row tcp-5ms switched "$rivals" flow_on 2 delay=5000
for kind in slow late blackhole; do
	row "struck-$kind" "$SHAPED" '' flow_struck "$kind"
done
for delay in 100 1000 5000; do
	row "late-${delay}us" "$SHAPED" bond:switched flow_late "$delay"
done
