# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# Flows that compete.

# Eight senders to host 2, whose four links carry 400 Mbit/s.
sharing_incast()
{
	local all=0 least=400000 flow h

	bench_fabric hosts=9 rate=100 switch_rate=100 switch_queue=50 ping=0
	for h in 1 {3..9}; do
		wait_for 10 reaches "$h" 2 || die "host $h does not reach host 2"
	done
	for h in 1 {3..9}; do
		flow_start "$h" 2 -i 0 -t 60
	done
	nap 0.5
	goodput $((2 * DURATION))
	for flow in {1..8}; do
		flow=${GOODPUT[flow]:-0}
		all=$((all + flow))
		least=$((flow < least ? flow : least))
	done
	record_rate Mbit/s "$all" '>=' $((400 * 90 / 100))
	record_rate 'least Mbit/s' "$least" '>=' $((400 / 8 / 2))
}

# A plain flow on plane 1, beside one on mp0.
sharing_plain()
{
	bench_fabric underlay=4
	flow_start 1 2 -i 0 -t 60
	REACH[2]=${PORT_ADDR[2,1]}
	flow_start 1 2 -i 0 -t 60
	nap 0.3
	goodput "$DURATION"
	record_rate Mbit/s "${GOODPUT[1]:-0}" '>=' $((600 * 90 / 100))
	record_rate 'plain Mbit/s' "${GOODPUT[2]:-0}" '>=' $((200 / 4))
}

# record_delays MEDIAN-US P99-US LOST
record_delays()
{
	record_ratio 'median ms' "$1" 1000
	record_ratio 'p99 ms' "$2" 1000
	record_versus 'p99, of one port' 'p99 ms' port '<=' 1
	record_versus 'p99, of balance-rr' 'p99 ms' bond '<=' 1
	record lost "$3" = 0
}

# 2,000 small UDP messages, once the flow has filled its queues. Their interval is a prime,
# so that they meet the flow's packets at every phase.
sharing_small()
{
	local percent key

	bench_fabric
	flow_start 1 2 -i 0 -t 60
	nap 0.3
	stream_run udp paced --size 128 --fixed --count 2000 --interval 499 || die "the stream failed"
	for percent in 50 75 90 95 98 99 99.5 99.8 99.9; do
		key=p${percent/./}_delay_us
		record_point 'us by percentile' "$percent" "${STREAM[${key/p50/median}]}"
	done
	record_delays "${STREAM[median_delay_us]}" "${STREAM[p99_delay_us]}" "${STREAM[lost]}"
	flow_intervals
	steady_rate 3 10
	record_rate 'bulk Mbit/s' "$KBITS"
}

row small-beside-bulk 'switched pushback' 'port bond xor vxlan mptcp' sharing_small
row incast "$SHAPED" 'bond:switched mptcp:switched' sharing_incast
row beside-tcp "$SHAPED" '' sharing_plain
