# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# What rows use. A row runs in a subshell, once for each $VARIANT and $OVER.
#
#   row NAME VARIANTS PEERS FUNCTION [ARGUMENT...]
#       A peer is "bond", or "bond:switched" for that variant alone.
#   bench_fabric [KEY=VALUE...]          fabric_up, for $VARIANT and $OVER
#   record METRIC VALUE [OP TARGET]      OP is <, <=, = or >=; targets bind mpnic alone
#   record_ratio METRIC A B [OP TARGET]  A / B, to three places
#   tcp_flow [OPTION of iperf3...]       host 1 to 2; sets $KBITS and $RETRANSMITS
#   goodput SECONDS                      sets ${GOODPUT[FLOW]}, kbit/s into host 2
#   counters_mark, counters_since        sets ${COUNT[NAME]}, over hosts 1 and 2

# shellcheck source=selftests/lib/lab.sh
. "${BASH_SOURCE[0]%/*}/../lib/lab.sh"

SHAPED='switched pushback routed'
ROWS=()
declare -A ROW_VARIANTS=() ROW_PEERS=() ROW_COMMAND=() COUNT=() MARK=()

row()
{
	ROWS+=("$1")
	ROW_VARIANTS[$1]=$2
	ROW_PEERS[$1]=$3
	ROW_COMMAND[$1]=${*:4}
}

is_mpnic()
{
	[[ $OVER == mpnic ]]
}

bench_fabric()
{
	fabric_up variant="$VARIANT" over="$OVER" "$@"
	WRAP=(timeout 120 "${WRAP[@]}")
	counters_mark
}

# thousandths NAME DECIMAL
thousandths()
{
	printf -v "$1" %.3f "$2"
	printf -v "$1" %d $((10#${!1/./}))
}

record()
{
	local target='' verdict='' got wanted

	if is_mpnic && [[ ${3-} ]]; then
		thousandths got "$2"
		thousandths wanted "$4"
		target="$3 $4" verdict=missed
		! eval "((got ${3/#=/==} wanted))" || verdict=met
	fi
	printf '%s\t' "$ROW" "$VARIANT" "$OVER" "$1" "$2" "$target" >>"$TMP/records"
	echo "$verdict" >>"$TMP/records"
	[[ $verdict != missed ]] || target=" (MISSED $target)"
	[[ $verdict != met ]] || target=''
	printf '  %s %s%s;' "$1" "$2" "$target"
}

record_ratio()
{
	local value=$(($2 * 1000 / $3))

	printf -v value %d.%03d $((value / 1000)) $((value % 1000))
	record "$1" "$value" "${@:4}"
}

# record_rate METRIC KBITS [OP TARGET]
record_rate()
{
	record "$1" "$(($2 / 1000)).$(($2 % 1000 / 100))" "${@:3}"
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
	local h p name

	COUNT=()
	for h in 1 2; do
		json_from on "$h" mpctl status -j || die "mpctl status failed"
		for name in tx_segments rx_segments tx_repairs tx_bytes tx_ack_bytes isolations; do
			for p in "${!PORTS[@]}"; do
				((COUNT[$name] += ${JSON[devices.0.planes.$p.stats.$name]})) || :
			done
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
