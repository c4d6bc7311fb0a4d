# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# The paced and sparse streams, through faults and back.

record_stream()
{
	record lost "${STREAM[lost]}" = 0
	record reordered "${STREAM[reordered]}" = 0
	record duplicated "${STREAM[duplicated]}" = 0
	((!STREAM[corrupt])) || record corrupt "${STREAM[corrupt]}" = 0
}

stream_healthy()
{
	bench_fabric
	stream_run udp paced || die "the stream failed"
	record_stream
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
	record_calm
}

# A fault on an unused plane would prove nothing, so a short stream goes first.
record_share()
{
	local -A before
	local all=0 port count=40

	[[ $2 == sparse ]] || count=400
	link_counters 1
	for port in "${PORTS[@]}"; do
		before[$port]=${LINK[$port,tx_bytes]}
	done
	stream_run "$1" "$2" --fixed --count "$count" || die "the stream failed"
	link_counters 1
	for port in "${PORTS[@]}"; do
		all=$((all + ${LINK[$port,tx_bytes]} - ${before[$port]}))
	done
	record 'plane share %' $((100 * (${LINK[p1,tx_bytes]} - ${before[p1]}) / all)) '>=' 15
}

# stream_struck udp|tcp paced|sparse FAULT
stream_struck()
{
	bench_fabric
	! is_mpnic || record_share "$1" "$2"
	fault_queue "$3"
	stream_run "$1" "$2" --settle 50 --wait 10000 || die "the stream failed"
	if [[ $1 == udp ]]; then
		record_stream
	else
		record lost "${STREAM[lost]}" = 0
	fi
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000 '<=' 2
	record_repairs
}

read_arrivals()
{
	json_from on 2 mpctl status -j || die "mpctl status failed"
	ARRIVALS=${JSON[devices.0.planes.1.stats.rx_segments]}
}

# stream_healed FAULT TARGET-MS. Polling makes this an upper bound.
stream_healed()
{
	local before start took=0

	bench_fabric
	stream --count 10000 --interval 1000 h1 h2 "${REACH[2]}" >/dev/null &
	SPAWNED[$!]=1
	nap 0.1
	fault "$1"
	nap 1
	read_arrivals
	before=$ARRIVALS start=${EPOCHREALTIME/./}
	heal "$1"
	while ((ARRIVALS == before && took < 5000)); do
		nap 0.02
		read_arrivals
		took=$(((${EPOCHREALTIME/./} - start) / 1000))
	done
	record 'in use again ms' "$took" '<=' "$2"
}

# stream_stalled HOST. One guest cannot stop one host's CPU, so all that is on
# its way to the host is held instead, on every plane.
stream_stalled()
{
	bench_fabric
	{
		nap 0.3
		fault stall plane=all to="$1"
		nap 0.2
		heal stall plane=all to="$1"
	} &
	stream_run udp paced || die "the stream failed"
	wait $! || die "the stall failed"
	counters_since
	record_stream
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
	record isolations "${COUNT[isolations]}" = 0
}

row udp-healthy "$SHAPED" 'port:switched bond:switched vxlan:switched' stream_healthy
for kind in carrier farport blackhole oneway lossy; do
	row "udp-$kind" "$SHAPED" bond:switched stream_struck udp paced "$kind"
	row "sparse-$kind" "$SHAPED" bond:switched stream_struck udp sparse "$kind"
	row "paced-tcp-$kind" "$SHAPED" 'bond:switched mptcp:switched' \
		stream_struck tcp paced "$kind"
done
# Losing carrier evicts the neighbour entry, on one side or the other.
row heal-blackhole "$SHAPED" '' stream_healed blackhole 250
row heal-oneway "$SHAPED" '' stream_healed oneway 250
row heal-carrier "$SHAPED" '' stream_healed carrier 1500
row heal-farport "$SHAPED" '' stream_healed farport 1500
row stall-sender "$SHAPED" '' stream_stalled 1
row stall-receiver "$SHAPED" '' stream_stalled 2
