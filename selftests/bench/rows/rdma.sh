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

for verb in send write read; do
	row "rdma-$verb" 'switched pushback' 'port:switched bond:switched' queue_pair "$verb" 400
	row "rdma-$verb-lossy" switched '' queue_pair "$verb" 400 lossy
	row "rdma-$verb-carrier" switched '' queue_pair "$verb" 300 carrier
	row "rdma-$verb-blackhole" switched '' queue_pair "$verb" 300 blackhole
done
