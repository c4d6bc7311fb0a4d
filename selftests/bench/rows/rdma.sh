# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# One reliable Soft-RoCE queue pair. Its CRC is slow, so ports run at 100 Mbit/s.

# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

# queue_pair VERB MBIT-THAT-STILL-WORK [FAULT]: the fault meets the data, which a read pulls.
queue_pair()
{
	local count=$((600 * DURATION)) options=(-e) ends=() working=(0 1 2 3)

	[[ $1 != write ]] || options=()
	[[ $1 != read ]] || ends=(from=2 to=1)
	[[ ${3-lossy} == lossy ]] || working=(0 2 3)
	is_mpnic || count=$((count / 4))
	modprobe rdma_rxe || die "this kernel has no Soft-RoCE"
	bench_fabric rate=100
	trap 'rdma_down; fabric_down' EXIT
	rdma_up
	[[ ! ${3-} ]] || fault "$3" "${ends[@]}"
	ports_mark
	pair_run "ib_$1_bw" "${options[@]}" -s 65536 -n "$count" 2>"$TMP/complaint" ||
		{ ! is_mpnic && KBITS=0; } || die "ib_$1_bw failed: $(<"$TMP/complaint")"
	record_rate Mbit/s "$KBITS" '>=' $(($2 * 85 / 100))
	rdma_retries "${PAIR_DEV[@]}"
	record 'RoCE retries' "$RETRIES" = 0
	is_mpnic || return 0
	ports_since "${working[@]}"
	record_ratio 'least plane %' $((100 * SENT_LEAST)) $((65536 * count)) '>=' 15
}

# Its client picks the device by the route to the server.
run_fi_pingpong()
{
	local run=(fi_pingpong -p verbs -e msg -c -S 65536 -I $(($1 / 2)))

	rdma_apart
	both_ends "${run[@]}" -d "${PAIR_DEV[1]}" -B "$MEETING" -- \
		"${run[@]}" -d "${PAIR_DEV[0]}" -P "$MEETING" 127.0.0.1
}

# On Soft-RoCE, UCX's check of the destination GID drops the datagrams that it connects with.
run_ucx_perftest()
{
	local run=(ucx_perftest -p "$MEETING")
	local -x UCX_TLS=rc_verbs,ud_verbs UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n

	rdma_apart
	both_ends env UCX_NET_DEVICES="${PAIR_DEV[1]}:1" "${run[@]}" -- \
		env UCX_NET_DEVICES="${PAIR_DEV[0]}:1" "${run[@]}" 127.0.0.1 -t tag_bw -s 65536 \
		-n "$1" -w 1
}

# library PROGRAM: both ends poll on one CPU, so a rate would be the scheduler's.
library()
{
	local count=100

	modprobe -a rdma_rxe rdma_ucm || die "this kernel has no Soft-RoCE"
	bench_fabric rate=100
	trap 'rdma_down; fabric_down' EXIT
	rdma_up
	ports_mark
	"run_$1" "$count"
	pair_wait || die "$1 failed"
	rdma_retries "${PAIR_DEV[@]}"
	record 'RoCE retries' "$RETRIES" = 0
	is_mpnic || return 0
	ports_since "${PLANES[@]}"
	record_ratio 'least plane %' $((100 * SENT_LEAST)) $((65536 * count)) '>=' 15
}

for verb in send write read; do
	rivals='port:switched bond:switched'
	# Reordered read responses make Soft-RoCE fail, with a kernel warning.
	[[ $verb != read ]] || rivals=port:switched
	row "rdma-$verb" 'switched pushback codel' "$rivals" queue_pair "$verb" 400
	row "rdma-$verb-lossy" 'switched codel' '' queue_pair "$verb" 400 lossy
	row "rdma-$verb-carrier" 'switched codel' '' queue_pair "$verb" 300 carrier
	row "rdma-$verb-blackhole" 'switched codel' '' queue_pair "$verb" 300 blackhole
done
row_once rdma-libfabric switched port library fi_pingpong
row_once rdma-ucx switched port library ucx_perftest
