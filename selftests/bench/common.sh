# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# What rows measure with. record.sh says how a row is named and what it records.
#
#   bench_fabric [KEY=VALUE...]          fabric_up, for $VARIANT and $OVER
#   bench_100 [KEY=VALUE...]             the same with ports of 100 Mbit/s
#   tcp_flow [OPTION of iperf3...]       host 1 to 2; sets $KBITS and $RETRANSMITS
#   flow_intervals                       sets ${INTERVALS[@]}: the last flow's kbit/s, as
#                                        received in each tenth of a second
#   steady_rate FIRST [COUNT]            sets $KBITS to the mean of those
#   goodput SECONDS                      sets ${GOODPUT[FLOW]}, kbit/s into host 2
#   counters_mark, counters_since        sets ${COUNT[NAME]}, over hosts 1 and 2, since the
#                                        mark or else since the fabric was made

# shellcheck source=selftests/lib/lab.sh
. "${BASH_SOURCE[0]%/*}/../lib/lab.sh"
# shellcheck source=selftests/bench/record.sh
. "$SELFTESTS/bench/record.sh"

SHAPED='switched pushback codel routed'
DURATION=1
FLOW_INTERVAL=0.1
declare -A COUNT=() MARK=()

bench_fabric()
{
	fabric_up variant="$VARIANT" over="$OVER" "$@"
	WRAP=(timeout 120 "${WRAP[@]}")
	MARK=()
}

bench_100()
{
	bench_fabric rate=100 "$@"
}

flow_result()
{
	json_read "$FLOW_JSON" || return
	printf -v KBITS %.0f "${JSON[end.sum_received.bits_per_second]}"
	KBITS=$((KBITS / 1000))
	RETRANSMITS=${JSON[end.sum_sent.retransmits]}
}

# A peer that cannot finish the run has carried nothing useful.
tcp_flow()
{
	(($#)) || set -- -t "$DURATION"
	if flow_run 1 2 -i 0 "$@"; then
		flow_result
	else
		! is_mpnic || die "the flow failed"
		KBITS=0 RETRANSMITS=0
	fi
}

# The stub of an interval that ends a flow says little, so it is left out.
flow_intervals()
{
	local pattern=' ([0-9]+)\.([0-9]{2})-([0-9]+)\.([0-9]{2}) +sec .* ([0-9]+)[.0-9]* Kbits/sec *$'
	local line from to

	INTERVALS=()
	while read -r line; do
		[[ $line != '- - -'* ]] || break
		[[ $line =~ $pattern ]] || continue
		from=$((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]}))
		to=$((10#${BASH_REMATCH[3]}${BASH_REMATCH[4]}))
		while ((${#INTERVALS[@]} < (to + 1) / 10 && to - from > 5)); do
			INTERVALS+=("${BASH_REMATCH[5]}")
		done
	done <"$TMP/server.$FLOW"
}

# steady_rate FIRST [COUNT]: sets $KBITS to the mean of those intervals.
steady_rate()
{
	local rates=("${INTERVALS[@]:$1:${2:-${#INTERVALS[@]}}}") IFS=+

	KBITS=0
	((!${#rates[@]})) || KBITS=$(((${rates[*]}) / ${#rates[@]}))
}

# record_failover [OPERATOR TARGET]: the curve of ${INTERVALS[@]}, and the rate in each of
# its thirds. The target is for the second, which had the fault.
record_failover()
{
	local third=$((10 * DURATION)) i

	for ((i = 0; i < 3 * third; i++)); do
		INTERVALS[i]=${INTERVALS[i]:-0}
		record_point 'Mbit/s by ms' $((100 * i + 50)) $((INTERVALS[i] / 1000))
	done
	steady_rate 2 $((third - 2))
	record_rate 'before, Mbit/s' "$KBITS"
	steady_rate $((third + 1)) $((third - 1))
	record_rate 'during, Mbit/s' "$KBITS" "$@"
	steady_rate $((2 * third + 1)) $((third - 1))
	record_rate 'after, Mbit/s' "$KBITS"
}

# Adds SIGN times what each flow's sockets on host 2 have received.
add_received()
{
	local line flow

	while read -r line; do
		[[ $line =~ :([0-9]+)\ .*bytes_received:([0-9]+) ]] || continue
		flow=$((BASH_REMATCH[1] - FLOW_PORT))
		GOODPUT[flow]=$((${GOODPUT[flow]:-0} + $1 * BASH_REMATCH[2]))
	done <<<"$2"
}

# Flows start at different times, so their own averages cannot be added.
goodput()
{
	local first last start span flow

	first=$(on 2 ss -tinHO)
	start=${EPOCHREALTIME/./}
	nap "$1"
	last=$(on 2 ss -tinHO)
	span=$((${EPOCHREALTIME/./} - start))
	GOODPUT=()
	add_received -1 "$first"
	add_received 1 "$last"
	for flow in "${!GOODPUT[@]}"; do
		GOODPUT[flow]=$((GOODPUT[flow] * 8000 / span))
	done
}

counters_read()
{
	local h text words i name

	COUNT=([tx_segments]=0 [rx_segments]=0 [tx_repairs]=0 [tx_bytes]=0 [tx_ack_bytes]=0
		[isolations]=0)
	for h in 1 2; do
		text=$(on "$h" ethtool -S "$DEV") || die "cannot read the counters of host $h"
		IFS=$': \n' read -rd '' -a words <<<"$text"
		for ((i = 2; i < ${#words[@]}; i += 2)); do
			name=${words[i]#plane*_}
			[[ ${words[i]} != plane* || ! ${COUNT[$name]-} ]] ||
				COUNT[$name]=$((COUNT[$name] + words[i + 1]))
		done
	done
}

counters_mark()
{
	local name

	is_mpnic || return 0
	counters_read
	for name in "${!COUNT[@]}"; do
		MARK[$name]=${COUNT[$name]}
	done
}

# Waits first for whatever is still in the ports' queues.
counters_since()
{
	local name

	nap 0.5
	counters_read
	for name in "${!COUNT[@]}"; do
		COUNT[$name]=$((COUNT[$name] - MARK[$name]))
	done
}

record_sent_twice()
{
	record_ratio 'sent twice %' $((100 * COUNT[tx_repairs])) "${COUNT[tx_segments]}" "$@"
}

record_calm()
{
	is_mpnic || return 0
	counters_since
	record isolations "${COUNT[isolations]}" = 0
	record_sent_twice '<' 0.1
}

# Lost is what left one host and did not reach the other, not what the sender judged lost.
record_repairs()
{
	local lost

	is_mpnic || return 0
	counters_since
	lost=$((COUNT[tx_segments] - COUNT[rx_segments]))
	if ((lost > 0)); then
		record_ratio 'repairs per loss' "${COUNT[tx_repairs]}" "$lost" '<' 3
	else
		record_sent_twice
	fi
}
