# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Traffic, and the counters that show where it went.
#
#   stream_run udp|tcp paced|sparse [from=1] [to=2] [addr=] [OPTION of stream...]
#       Whatever is queued (fault_queue, heal_queue, "queue sh 1 mpctl drain ...")
#       is run when 30% have been sent. Leaves JSON in $STREAM_JSON and the same in
#       ${STREAM[sent|received|lost|reordered|duplicated|corrupt|worst_delay_us]}
#   stream_clean       the last stream arrived whole, once and in order
#   stream_ok ...      stream_run ... && stream_clean
#
#   blast_run FROM TO ADDRESS [OPTION of blast...]   UDP in bulk; leaves the same
#   blast_ok ...       blast_run ... && stream_clean
#   blast_start ..., blast_wait    the same in the background
#
#   flow_start FROM TO [OPTION of iperf3...]   one iperf3 run; sets $FLOW, its number
#   flow_has_begun                             the last one is sending
#   flow_wait [FLOW]                           sets $FLOW_JSON; fails if iperf3 did
#   flow_run FROM TO [OPTION of iperf3...]     both
#
#   link_counters HOST   sets ${LINK[DEVICE,rx|tx_bytes|packets|dropped]}

declare -A STREAM=() LINK=()
FLOW=0
FLOW_PORT=5200
FLOW_INTERVAL=0
FLOW_CLIENT=()
FLOW_SERVER=()

stream_read()
{
	local fields=${STREAM_JSON//: /=} pair

	STREAM=()
	for pair in ${fields//[\{\}\",]}; do
		STREAM[${pair%=*}]=${pair#*=}
	done
}

stream_run()
{
	local -A ends=([from]=1 [to]=2 [addr]='')
	local args=() pids=() status=0 batch fifo pid

	[[ $1 == @(udp|tcp) && $2 == @(paced|sparse) ]] || die "usage: stream_run udp|tcp paced|sparse"
	[[ $1 == udp ]] || args+=(--tcp)
	[[ $1${FABRIC[over]} != tcpmptcp ]] || args+=(--mptcp)
	[[ $2 == paced ]] || args+=(--count 200 --interval 5000)
	shift 2
	while [[ ${1-} == [a-z]*=* ]]; do
		set_options ends "$1"
		shift
	done

	# Each tool is started now and waits for its lines, so none starts in mid-stream.
	for batch in "${QUEUE_ORDER[@]}"; do
		fifo=$TMP/fifo.$BASHPID.${#pids[@]}
		[[ -p $fifo ]] || mkfifo "$fifo"
		run_batch "$batch" "$fifo" &
		pids+=($!)
		args+=(--pipe "$fifo" --text "${QUEUE[$batch]}" --reader $!)
	done
	queue_clear

	STREAM=()
	STREAM_JSON=$(stream "${args[@]}" "$@" "${ends[from]/#[0-9]*/h${ends[from]}}" \
		"h${ends[to]}" "${ends[addr]:-${REACH[ends[to]]}}") || return
	for pid in "${pids[@]}"; do
		wait "$pid" || status=1
	done
	stream_read
	return "$status"
}

stream_clean()
{
	((${STREAM[received]:-0} > 0)) &&
		((STREAM[lost] + STREAM[reordered] + STREAM[duplicated] + STREAM[corrupt] == 0)) &&
		return
	echo "stream: $STREAM_JSON" >&2
	return 1
}

stream_ok()
{
	stream_run "$@" && stream_clean
}

blast_start()
{
	blast "${@:4}" "${1/#[0-9]*/h$1}" "h$2" "$3" >"$TMP/blast" &
	BLAST=$!
	SPAWNED[$!]=1
}

blast_wait()
{
	STREAM=()
	wait "$BLAST" || return
	unset "SPAWNED[$BLAST]"
	STREAM_JSON=$(<"$TMP/blast")
	stream_read
}

blast_run()
{
	blast_start "$@" && blast_wait
}

blast_ok()
{
	blast_run "$@" && stream_clean
}

is_listening()
{
	[[ -s $1 && $(<"$1") == *listening* ]]
}

flow_has_begun()
{
	[[ $(<"$TMP/server.$FLOW") == *connected* ]]
}

flow_start()
{
	local port=$((FLOW_PORT + ++FLOW))

	spawn "$2" "${WRAP[@]}" iperf3 -s -1 -i "$FLOW_INTERVAL" -f k -p "$port" --forceflush \
		>"$TMP/server.$FLOW" 2>&1
	FLOW_SERVER[FLOW]=$PID
	wait_for 20 is_listening "$TMP/server.$FLOW" || return
	spawn "$1" "${WRAP[@]}" iperf3 -J -p "$port" -c "${REACH[$2]}" "${@:3}" >"$TMP/flow.$FLOW"
	FLOW_CLIENT[FLOW]=$PID
}

# With -J, iperf3 exits with 0 even after an error.
flow_wait()
{
	local flow=${1:-$FLOW} status=0

	wait "${FLOW_CLIENT[flow]}" || status=1
	reap "${FLOW_CLIENT[flow]}" "${FLOW_SERVER[flow]}"
	FLOW_JSON=$(<"$TMP/flow.$flow")
	[[ $status == 0 && $FLOW_JSON != *'"error":'* ]] && return
	echo "iperf3 failed: ${FLOW_JSON##*\"error\":}" >&2
	return 1
}

flow_run()
{
	flow_start "$@" && flow_wait "$FLOW"
}

link_counters()
{
	local name field

	LINK=()
	while read -r name field; do
		[[ $name == *: ]] || continue
		name=${name%:}
		read -r "LINK[$name,rx_bytes]" "LINK[$name,rx_packets]" _ "LINK[$name,rx_dropped]" \
			_ _ _ _ "LINK[$name,tx_bytes]" "LINK[$name,tx_packets]" _ \
			"LINK[$name,tx_dropped]" _ <<<"$field"
	done <<<"$(on "$1" cat /proc/net/dev)"
}
