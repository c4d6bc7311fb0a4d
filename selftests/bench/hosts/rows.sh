# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# The rows for real hosts. They have the lab's names, but not its targets, which
# hold for its own fabric.

# build_device PLANES
build_device()
{
	both build "$OVER" "$1" "$UDP_PORT" || die "cannot set up $OVER"
	ask 1 reach || die "the hosts do not reach each other over $OVER"
}

# begin_flow PLANES OPTION-OF-IPERF3...
begin_flow()
{
	build_device "$1"
	[[ $ROW != failover ]] || both arm || die "cannot prepare the fault"
	{ ask 2 serve && ask 1 send "${@:2}"; } || die "cannot start iperf3"
	wait_for 20 ask 2 has_said server connected ||
		{ ask 1 output client; die "the flow did not start: $ANSWER"; }
}

# Sets ${INTERVALS[@]}, and leaves the receiver's report in $ANSWER.
read_intervals()
{
	ask 2 output server || die "cannot read iperf3's report"
	echo "$ANSWER" >"$TMP/server.$FLOW"
	flow_intervals
}

# Sets $KBITS and $RETRANSMITS. With several flows, their sum is the last line.
end_flow()
{
	local sent='.* Kbits/sec +([0-9]+) +sender' received='.* ([0-9]+)[.0-9]* Kbits/sec +receiver'

	wait_for $((DURATION + 60)) ask 1 has_ended client
	ask 1 output client
	[[ $ANSWER =~ $sent ]] && RETRANSMITS=${BASH_REMATCH[1]} &&
		[[ $ANSWER =~ $received ]] && KBITS=${BASH_REMATCH[1]}
}

# Waits for half of a flow, and sets ${BUSY[HOST]} to its work and the time, in ticks.
watch_cpus()
{
	local h work now

	for h in 1 2; do
		ask "$h" busy_ticks && BUSY[h]=$ANSWER
	done
	nap "$((DURATION / 2)).$((DURATION % 2 * 5))"
	for h in 1 2; do
		ask "$h" busy_ticks || die "cannot read the CPUs' times"
		read -r work now <<<"${BUSY[h]}"
		BUSY[h]="$((${ANSWER% *} - work)) $((${ANSWER#* } - now))"
	done
}

# hosts_flow PLANES FLOWS
hosts_flow()
{
	local h BUSY=()

	begin_flow "$1" -t "$DURATION" -P "$2"
	watch_cpus
	nap $((DURATION / 2))
	end_flow || die "the flow failed: $ANSWER"
	record_rate Mbit/s "$KBITS"
	record retransmits "$RETRANSMITS"
	for h in 1 2; do
		record_ratio "busy CPUs, ${ROLE[h]}" "${BUSY[h]% *}" "${BUSY[h]#* }"
	done
	record_versus 'of one port' Mbit/s port
	[[ $ROW != planes-* ]] || record_point 'Mbit/s by planes' "$1" $((KBITS / 1000))
}

# nap_until MICROSECONDS, of the epoch
nap_until()
{
	local left=$(($1 - ${EPOCHREALTIME/./}))

	((left <= 0)) || nap "$((left / 1000000)).$(printf %06d $((left % 1000000)))"
}

# Plane 1 drops everything for the middle third of the flow.
hosts_failover()
{
	local due late

	begin_flow "$PLANE_COUNT" -t $((3 * DURATION))
	due=$((${EPOCHREALTIME/./} + DURATION * 1000000))
	nap_until "$due"
	both blackhole || die "cannot make the fault"
	late=$((${EPOCHREALTIME/./} - due))
	nap_until $((due + DURATION * 1000000))
	both heal || die "cannot heal the fault"
	nap "$DURATION"
	end_flow || ! is_mpnic || die "the flow failed: $ANSWER"
	read_intervals
	record_failover
	record 'fault late by, ms' $((late / 1000))
}

# Two hosts share no clock, so these are round trips.
hosts_small()
{
	local count=$((500 * DURATION)) delays percent permille

	begin_flow "$PLANE_COUNT" -t $((10 * DURATION + 60))
	nap 1
	ask 1 probe "$count"
	nap "$DURATION"
	{ wait_for $((9 * DURATION + 30)) ask 1 has_ended ping && ask 1 output ping; } ||
		die "ping did not end"
	mapfile -t delays < <(awk -F 'time=' 'NF == 2 && !/DUP/ { printf "%.0f\n", $2 * 1000 }' \
		<<<"$ANSWER" | sort -n)
	((${#delays[@]})) || die "no ping was answered: $ANSWER"
	! ask 1 has_ended client || die "the bulk flow ended before the pings"
	for permille in 500 750 900 950 980 990 995 998 999; do
		percent=$((permille / 10)).$((permille % 10))
		record_point 'round-trip us by percentile' "${percent%.0}" \
			"${delays[${#delays[@]} * permille / 1000]}"
	done
	record_ratio 'median round trip, ms' "${delays[${#delays[@]} / 2]}" 1000
	record_ratio 'p99 round trip, ms' "${delays[${#delays[@]} * 99 / 100]}" 1000
	record lost $((count - ${#delays[@]}))
	read_intervals
	steady_rate 10
	record_rate 'bulk Mbit/s' "$KBITS"
}

name_rows()
{
	local rivals='port bond xor vxlan mptcp' count

	row tcp-healthy switched "$rivals" hosts_flow "$PLANE_COUNT" 1
	row tcp-8-flows switched "$rivals" hosts_flow "$PLANE_COUNT" 8
	for ((count = 1; count < PLANE_COUNT; count *= 2)); do
		row "planes-$count" switched "$rivals" hosts_flow "$count" 1
	done
	row "planes-$PLANE_COUNT" switched "$rivals" hosts_flow "$PLANE_COUNT" 1
	row small-beside-bulk switched "$rivals" hosts_small
	row failover switched 'bond mptcp' hosts_failover
}
