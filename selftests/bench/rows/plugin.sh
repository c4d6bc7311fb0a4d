# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# The NCCL plugin on Soft-RoCE, over four ports of 50 Mbit/s with eight messages in flight. Its
# peers are one queue pair on plane 1, an equal split over four, and UCX with four rails.

# shellcheck source=selftests/lib/plugin.sh
. "$SELFTESTS/lib/plugin.sh"

STRIPED_PEERS='one-qp split ucx'

striped_fabric()
{
	local h

	trap planes_down EXIT
	planes_up variant="$VARIANT"
	for h in 1 2; do
		[[ $OVER != one-qp ]] || JOB_ENV[h]="MPNIC_RDMA_DEVICES=rxe_${SIDE[h]}1"
		is_mpnic || JOB_ENV[h]+=" NCCL_NET_PLUGIN=$B/tools/libnccl-net-split.so"
	done
}

# ucx_start SIZE [FAULT]: as many messages as the healthy links carry in a second. On Soft-RoCE,
# UCX may retry a dead plane for ever, and spins meanwhile, so it then gets less time.
ucx_start()
{
	local run=(ucx_perftest -p $((++MEETING)) -E sleep) limit=60
	local -x UCX_TLS=rc_verbs,ud_verbs UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n
	local -x UCX_MAX_RNDV_RAILS=4 UCX_MAX_EAGER_RAILS=4 UCX_IB_ROCE_LOCAL_SUBNET=y

	[[ ${2-slow} == slow ]] || limit=10
	run=(timeout "$limit" "${run[@]}")
	both_ends env UCX_NET_DEVICES="${RDMA_OF[2]//,/:1,}:1" "${run[@]}" -- \
		env UCX_NET_DEVICES="${RDMA_OF[1]//,/:1,}:1" "${run[@]}" 127.0.0.1 -t tag_bw \
		-s "$1" -n $((25000000 / $1)) -O 8 -w 8 -f -v
}

# ucx_rate SIZE: sets $KBITS from the microseconds per message, or to 0 if UCX failed.
ucx_rate()
{
	local regex=$'\n'' *[0-9]+,[0-9.]+,[0-9.]+,([0-9]+)\.([0-9]{3}),'

	KBITS=0
	! pair_wait 2>/dev/null || [[ ! $'\n'$PAIR_SAID =~ $regex ]] ||
		KBITS=$(($1 * 8000000 / 10#${BASH_REMATCH[1]}${BASH_REMATCH[2]}))
}

# Errors are ends that failed, and messages that were wrong or written late.
record_errors()
{
	local errors=$(((JOB_STATUS[1] > 1) + (JOB_STATUS[2] > 1))) at=devices.0

	((!errors)) || ! is_mpnic || job_said >&2
	record errors $((errors + ${JSON[$at.wrong_messages]:-0} + ${JSON[$at.late_writes]:-0})) = 0
}

# striped_steady SIZE MBIT-TO-REACH [FAULT [KEY=VALUE...]]: the fault is there from the start.
striped_steady()
{
	striped_fabric
	[[ ! ${3-} ]] || fault "${@:3}"
	if [[ $OVER == ucx ]]; then
		ucx_start "$1" "${@:3:1}"
		ucx_rate "$1"
		[[ $KBITS != 0 || ${3-slow} != slow ]] || die "UCX failed: $PAIR_SAID"
	else
		job_run --size "$1" --time $((2 * DURATION))
		record_errors
		[[ ${3-} ]] || ! is_mpnic || record 'exit status' "${JOB_STATUS[1]}" = 0
		KBITS=$((JOB_STATUS[2] > 1 ? 0 : ${JSON[devices.0.bps]:-0} / 1000))
	fi
	record_rate Mbit/s "$KBITS" '>=' "$2"
}

# tenths_since START: sets $TENTHS to the job's first interval that begins after now. The job may
# have begun one turn of wait_for before START.
tenths_since()
{
	TENTHS=$(((${EPOCHREALTIME/./} - $1 + 50000) / 100000 + 1))
}

# rate_between FIRST END: sets $KBITS from those intervals. A job that failed lacks the last ones.
rate_between()
{
	local i

	KBITS=0
	for ((i = $1; i < $2; i++)); do
		KBITS=$((KBITS + ${JSON[devices.0.intervals_bps.$i]:-0} / 1000))
	done
	KBITS=$((KBITS / ($2 - $1)))
}

# striped_fault MS-OF-GAP MBIT-TO-REACH FAULT [KEY=VALUE...]: it strikes after half a second.
# UCX tells no gaps, and so only whether it finished.
striped_fault()
{
	local start

	striped_fabric
	fault_queue "${@:3}"
	if [[ $OVER == ucx ]]; then
		ucx_start 131072 "$3"
		PAIR_DEV=(rxe_a0 rxe_b0)
		pair_moves 1000 || die "UCX did not start"
		queue_run || die "cannot inject $3"
		ucx_rate 131072
		record errors $((KBITS ? 0 : 2))
		return
	fi
	job_start --time 3 --interval 100ms || die "the job did not start"
	start=${EPOCHREALTIME/./}
	nap 0.5
	queue_run || die "cannot inject $3"
	tenths_since "$start"
	job_wait 15
	record_errors
	((JOB_STATUS[2] > 1)) ||
		record_ratio 'longest gap, ms' "${JSON[devices.0.longest_gap_us]}" 1000 '<=' "$1"
	rate_between "$TENTHS" 30
	record_rate 'afterwards, Mbit/s' "$KBITS" '>=' "$2"
}

# striped_outage SECONDS FAULT: on all planes. Set-up goes through mpnic devices, so it fails too.
striped_outage()
{
	local out

	striped_fabric
	{ planes_devices && planes_containers; } || die "cannot make the devices"
	job_start --time $(($1 + 6)) --interval 100ms || die "the job did not start"
	nap 0.5
	fault "$2" plane=all
	out=${EPOCHREALTIME/./}
	nap "$1"
	out=$((${EPOCHREALTIME/./} - out))
	heal "$2" plane=all
	job_wait $(($1 + 30))
	record_errors
	((JOB_STATUS[2] <= 1)) || return 0
	record_ratio 'resumes after, ms' $((${JSON[devices.0.longest_gap_us]} - out)) 1000 '<=' 2000
	rate_between $((10 * $1 + 50)) $((10 * $1 + 60))
	record_rate 'at the end, Mbit/s' "$KBITS" '>=' 184
}

row plugin-healthy switched "$STRIPED_PEERS" striped_steady 131072 184
row plugin-8k switched "$STRIPED_PEERS" striped_steady 8192 160
row plugin-slow switched "$STRIPED_PEERS" striped_steady 131072 146.25 slow rate=12.5
row plugin-dead switched "$STRIPED_PEERS" striped_steady 131072 135 blackhole
row plugin-down switched ucx striped_steady 131072 135 carrier
row plugin-carrier switched "$STRIPED_PEERS" striped_fault 150 130.5 carrier
row plugin-blackhole switched "$STRIPED_PEERS" striped_fault 150 130.5 blackhole
row plugin-late switched 'one-qp split' striped_fault 150 130.5 late delay=400000
row plugin-two-fail switched split striped_fault 300 87 blackhole plane=0,2
row plugin-three-fail switched split striped_fault 300 43.5 blackhole plane=0,1,2
row plugin-outage-1s switched '' striped_outage 1 blackhole
row plugin-outage-5s switched '' striped_outage 5 blackhole
row plugin-outage-carrier switched '' striped_outage 5 carrier
