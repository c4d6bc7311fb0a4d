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

# sharing_plain PORT-MBIT: host 3 sends a plain flow on each plane, into the switch queues that
# lead to host 2. From ports of 100 they queue only once ours begins; faster ones fill them first.
sharing_plain()
{
	local plain=0 p

	bench_fabric rate="$1" hosts=3 underlay=4 switch_rate=100 switch_queue=100
	for p in "${PLANES[@]}"; do
		REACH[2]=${PORT_ADDR[2,$p]}
		flow_start 3 2 -i 0 -t 60
	done
	nap 1
	REACH[2]=${ADDR[2]}
	flow_start 1 2 -i 0 -t 60
	wait_for 20 flow_has_begun || die "the flow did not start"
	nap 0.3
	goodput $((2 * DURATION))
	for p in "${PLANES[@]}"; do
		plain=$((plain + ${GOODPUT[p + 1]:-0}))
	done
	record_rate Mbit/s "${GOODPUT[FLOW]:-0}" '>=' 100
	record_rate 'plain Mbit/s' "$plain" '>=' $((400 / 4))
}

# flows_and_messages FLOWS [OPTION of stream...]: 500 small messages amid the flows.
flows_and_messages()
{
	{ flow_start 1 2 -i 0 -t $((2 * DURATION)) -P "$1" && wait_for 20 flow_has_begun; } ||
		die "the flows did not start"
	nap 0.5
	stream_run udp paced --count 500 --interval 2000 --no-block "${@:2}" ||
		die "the stream failed"
	{ flow_wait && flow_result; } || die "the flows failed"
	record lost "${STREAM[lost]}" = 0
}

# sharing_qdisc QDISC
sharing_qdisc()
{
	bench_100 qdisc="$1"
	flows_and_messages 4
	record_ratio 'median ms' "${STREAM[median_delay_us]}" 1000
	record_rate Mbit/s "$KBITS" '>=' 368
	is_mpnic || return 0
	counters_since
	record_sent_twice '<' 0.5
}

sharing_crowd()
{
	local least='' most=0 rate i

	bench_100
	flows_and_messages 64
	record_ratio 'median ms' "${STREAM[median_delay_us]}" 1000 '<' 5
	record_rate Mbit/s "$KBITS"
	for i in {0..63}; do
		printf -v rate %.0f "${JSON[end.streams.$i.receiver.bits_per_second]}"
		((${least:=$rate} <= rate)) || least=$rate
		((most >= rate)) || most=$rate
	done
	record_ratio 'fastest flow / slowest' "$most" $((least + 1)) '<=' 2
}

# sharing_urgent QDISC: the messages have TOS 0x10.
sharing_urgent()
{
	bench_100 qdisc="$1"
	flows_and_messages 48 --tos 16
	record_ratio 'median ms' "${STREAM[median_delay_us]}" 1000 '<' 2
	record_rate Mbit/s "$KBITS" '>=' 360
}

# flow_beside_blast MBIT FROM ADDRESS [OPTION of blast...]: sets $KBITS to the flow's rate,
# once the blast has had a second to fill the queues.
flow_beside_blast()
{
	{ flow_start 1 2 -i 0 -t 60 && wait_for 20 flow_has_begun; } || die "the flow did not start"
	blast_start "$2" 2 "$3" --size 8000 --rate "$1" "${@:4}" \
		--count $(($1 * (2000 * DURATION + 1200) / 64))
	nap 1
	goodput $((2 * DURATION))
	KBITS=${GOODPUT[FLOW]:-0}
	reap "${FLOW_CLIENT[FLOW]}" "${FLOW_SERVER[FLOW]}"
	blast_wait || die "the blast failed"
}

# sharing_broadcast broadcast|multicast
sharing_broadcast()
{
	bench_100
	if [[ $1 == broadcast ]]; then
		flow_beside_blast 120 1 "${ADDR[1]%.*}.255"
	else
		flow_beside_blast 120 1 239.1.2.3 --device "$DEV"
	fi
	record_rate Mbit/s "$KBITS" '>=' 180
	record_rate "$1 Mbit/s" "${STREAM[kbits]}"
	record_stream
}

# A fair share is half of the planes; the target is 90% of what headers leave of that.
sharing_flood()
{
	bench_100
	client_up
	flow_beside_blast 800 c1 "${ADDR[2]}"
	record_rate Mbit/s "$KBITS" '>=' 175
	record_rate 'flood Mbit/s' "${STREAM[kbits]}"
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

row small-beside-bulk 'switched pushback codel' 'port bond xor vxlan mptcp' sharing_small
row incast "$SHAPED" 'bond:switched mptcp:switched' sharing_incast
row beside-plain-tcp 'pushback codel' '' sharing_plain 100
row behind-plain-tcp 'pushback codel' '' sharing_plain 200
row beside-broadcast 'pushback codel' '' sharing_broadcast broadcast
row beside-multicast pushback '' sharing_broadcast multicast
row beside-routed-flood 'pushback codel' '' sharing_flood
for qdisc in fq_codel fq sfq pfifo_fast prio fq_pie cake; do
	row "qdisc-$qdisc" pushback '' sharing_qdisc "$qdisc"
done
row small-among-64-flows 'pushback codel' '' sharing_crowd
for qdisc in prio pfifo_fast; do
	row "urgent-$qdisc" pushback '' sharing_urgent "$qdisc"
done
