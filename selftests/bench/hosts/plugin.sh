# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# The NCCL plugin's rows for real hosts. The peer "port" is the plugin on plane 0 alone.

declare -A RESULT=()

# begin_job OPTION-OF-MPNIC-RDMA-BENCH...: returns as data starts.
begin_job()
{
	local planes=1

	! is_mpnic || planes=$PLANE_COUNT
	build_device "$planes"
	both rdma_start "$TRAFFIC_CLASS" "$@" || die "cannot start mpnic-rdma-bench"
	wait_for 90 ask 1 rdma_has_said 'running device' || job_failed
}

job_failed()
{
	local h

	for h in 1 2; do
		ask "$h" output rdma
		note_of "$h" "$(grep -v '^{' <<<"$ANSWER")"
	done
	die "mpnic-rdma-bench failed"
}

# Sets ${RESULT[@]} and ${INTERVALS[@]} from the receiver's report. Wrong data fails the row.
end_job()
{
	local lines=()

	wait_for $((DURATION + 60)) ask 2 has_ended rdma
	ask 2 output rdma
	mapfile -t lines < <(grep '^{' <<<"$ANSWER" | jq -r '.devices[0] | .result,
		(.bps / 1000 | floor), .messages, .elapsed_us, .longest_gap_us, .cpu_bound,
		(.intervals_bps | map(. / 1000 | floor) | join(" ")), (.findings | join("; "))')
	RESULT=([word]=${lines[0]-} [kbits]=${lines[1]-} [messages]=${lines[2]-} [us]=${lines[3]-}
		[gap_us]=${lines[4]-} [findings]=${lines[7]-})
	read -ra INTERVALS <<<"${lines[6]-}"
	[[ ${RESULT[word]} == @(pass|degraded) ]] || { note_of 2 "${RESULT[findings]}"; job_failed; }
	[[ ${lines[5]} == false ]] || note_of 2 "checking the data kept the CPUs busy, and may limit the rate"
}

# plugin_rate MESSAGE-BYTES DEPTH
plugin_rate()
{
	begin_job --time "$DURATION" --size "$1" --depth "$2"
	nap "$DURATION"
	end_job
	note_of 2 "${RESULT[findings]}"
	record_rate Mbit/s "${RESULT[kbits]}"
	record_versus 'of one port' Mbit/s port
}

# One message at a time need not be spread, so its findings say nothing.
plugin_latency()
{
	begin_job --time "$DURATION" --size 8 --depth 1 --connections 1
	nap "$DURATION"
	end_job
	record_ratio 'us per message' "${RESULT[us]}" "${RESULT[messages]}"
	record_versus 'of one port' 'us per message' port
}

# The receiver's second port is set down, so the sender learns of it only by silence. A real
# link takes seconds to return, so each of the three periods is timed by itself.
plugin_failover()
{
	local start period ends=() half=$((5 * DURATION)) back

	begin_job --time $((3 * DURATION + 120)) --interval 100ms
	start=${EPOCHREALTIME/./}
	for period in '2 unplug' '2 replug' '1 rdma_stop'; do
		nap "$DURATION"
		ends+=($(((${EPOCHREALTIME/./} - start) / 100000)))
		ask "${period% *}" "${period#* }" || die "cannot make or mend the fault"
		[[ $period != *replug ]] || back=$(((${EPOCHREALTIME/./} - start) / 100000 - ends[1]))
	done
	end_job
	ask 1 has_said rdma 'plane 1 (' || ask 2 has_said rdma 'plane 1 (' ||
		die "the plugin did not notice that plane 1 was down"
	for period in 0:before 1:during 2:after; do
		steady_rate $((ends[${period%:*}] - half)) "$half"
		record_rate "${period#*:}, Mbit/s" "$KBITS"
	done
	record_ratio 'longest gap, ms' "${RESULT[gap_us]}" 1000
	record_ratio 'link back after, s' "$back" 10
}

name_plugin_rows()
{
	row plugin-healthy switched port plugin_rate 131072 8
	row plugin-8k switched port plugin_rate 8192 32
	row plugin-latency switched port plugin_latency
	row plugin-carrier switched '' plugin_failover
}
