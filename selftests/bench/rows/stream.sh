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
	local target=1

	[[ $2 == paced ]] || target=2
	bench_fabric
	! is_mpnic || record_share "$1" "$2"
	fault_queue "$3"
	stream_run "$1" "$2" --settle 50 --wait 10000 || die "the stream failed"
	if [[ $1 == udp ]]; then
		record_stream
	else
		record lost "${STREAM[lost]}" = 0
	fi
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000 '<=' $target
	record_repairs
}

# stream_healed FAULT TARGET-MS [CARRIER-FAULT]: with that too, carrier returns 20 ms before
# the switch forwards. The time includes starting the program that heals.
stream_healed()
{
	local start arrived=''

	bench_fabric
	stream --count 10000 --interval 1000 h1 h2 "${REACH[2]}" >/dev/null &
	SPAWNED[$!]=1
	nap 0.1
	[[ ! ${3-} ]] || fault "$3"
	fault "$1"
	# Linux asks for a neighbour once a second. The healing comes just after it has.
	nap 1.1
	[[ ! ${3-} ]] || { heal "$3" && nap 0.02; }
	exec 3< <(exec ethwait h2 mp0 plane1_rx_segments)
	SPAWNED[$!]=1
	read -r -u 3 || die "cannot watch the plane"
	start=${EPOCHREALTIME/./}
	heal "$1"
	read -r -t 5 -u 3 arrived
	record 'in use again ms' $(((${arrived:-${EPOCHREALTIME/./}} - start) / 1000)) '<=' "$2"
}

# stream_flapping HOST [beside-flow]: three planes have carrier at any time.
stream_flapping()
{
	local target=('<' 5)

	bench_100
	if [[ ${2-} ]]; then
		{ flow_start 1 2 -i 0 -t 60 && wait_for 20 flow_has_begun; } ||
			die "the flow did not start"
		target=()
	fi
	{
		nap 0.3
		flap_in_turn 0.15 "$1"
	} &
	stream_run udp paced --count 750 --interval 2000 || die "the stream failed"
	wait $! || die "the carriers did not flap"
	record_stream
	record_ratio 'longest gap ms' "${STREAM[worst_gap_us]}" 1000 "${target[@]}"
}

# stream_rerouted SPARE: on every plane, one source port in so many still passes.
stream_rerouted()
{
	# Loading it in mid-stream would make counted time leap.
	modprobe cls_u32
	bench_100
	fault_queue routes plane=all spare="$1"
	stream_run udp paced --count 1000 --interval 2000 --wait 5000 || die "the stream failed"
	record_stream
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
}

# stream_fragments 4|6: host 1 forwards, and the larger datagrams come to it in fragments.
# They follow each other more closely than the planes' delays differ.
stream_fragments()
{
	bench_100
	if (($1 == 4)); then
		client_up 1000
		stream_run udp paced from=c1 --unconnected --interval 100
	else
		client_up 1280
		REACH[2]=${ADDR6[2]}
		wait_for 10 reaches c1 2 &&
			stream_run udp paced from=c1 --unconnected --interval 100 --size 1500
	fi || die "the stream failed"
	record_stream
}

# One socket sends each message to host 2, and to host 3, which has died.
stream_beside_dead()
{
	bench_100 hosts=3
	wait_for 10 reaches 1 3 || die "host 1 does not reach host 3"
	fault blackhole plane=all to=3
	stream_run udp paced --count 1000 --interval 2000 --also "${ADDR[3]}" --no-block ||
		die "the stream failed"
	record_stream
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
}

is_answered_since()
{
	[[ $(<"$TMP/pings") =~ .*\[([0-9]+)\.([0-9]+)\]\ 64\ bytes ]] &&
		((BASH_REMATCH[1] * 1000000 + 10#${BASH_REMATCH[2]} > $1))
}

# stream_standby FAULT: host 2 dies under a flow and pings, and host 3 stands in for it.
stream_standby()
{
	local last='' dark=0 line now

	bench_100 hosts=3
	flow_start 1 2 -i 0 -t 60
	spawn 1 ping -n -D -i 0.01 "${ADDR[2]}" >"$TMP/pings" 2>&1
	nap 0.5
	fault_queue "$1" plane=all
	{ standby_queue 3 2 && queue_run; } || die "host 3 cannot take over"
	now=${EPOCHREALTIME/./}
	wait_for 20 is_answered_since $((now + 100000)) || dark=20000000
	while read -r line; do
		[[ $line =~ ^\[([0-9]+)\.([0-9]+)\]\ 64\ bytes ]] || continue
		now=${BASH_REMATCH[1]}${BASH_REMATCH[2]}
		((now - ${last:-$now} < dark)) || dark=$((now - ${last:-$now}))
		last=$now
	done <"$TMP/pings"
	record 'dark ms' $((dark / 1000)) '<' 1000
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
row heal-carrier "$SHAPED" '' stream_healed carrier 100
row heal-farport "$SHAPED" '' stream_healed farport 100
row heal-carrier-then-switch "$SHAPED" '' stream_healed blackhole 100 carrier
row flap-sender 'pushback codel' bond:pushback stream_flapping 1
row flap-receiver 'pushback codel' '' stream_flapping 2
row flap-beside-flow 'pushback codel' '' stream_flapping 1 beside-flow
for spare in 16 64 128; do
	row "routes-1-in-$spare" 'pushback codel routed' '' stream_rerouted "$spare"
done
row beside-dead-peer 'pushback codel' bond:pushback stream_beside_dead
row standby-blackhole 'pushback codel' port:pushback stream_standby blackhole
row standby-farport 'pushback codel' port:pushback stream_standby farport
row fragments-ipv4 pushback bond stream_fragments 4
row fragments-ipv6 pushback bond stream_fragments 6
row stall-sender "$SHAPED" '' stream_stalled 1
row stall-receiver "$SHAPED" '' stream_stalled 2
