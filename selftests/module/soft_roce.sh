#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Soft-RoCE crosses every plane and loses nothing to a dead one. Unreliable
# datagrams have no repair of their own: one loss would end the exchange.
#
#   rxe_mpnic1 - mpnic1 ==== four planes ==== mpnic2 - rxe_mpnic2
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

# pingpong rc|ud SIZE COUNT
pingpong()
{
	local run=("ibv_$1_pingpong" -e -c -g 1 -s "$2" -n "$3" -p $((++MEETING)))

	both_ends "${run[@]}" -d rxe_mpnic2 -- "${run[@]}" -d rxe_mpnic1 127.0.0.1 && pair_wait
}

meets_black_hole()
{
	fault blackhole
	pingpong ud 1024 300 && holds "$(fault_drops plane=1) > 0" &&
		DEV=mpnic1 wait_for 20 path_is 1 2 1 isolated
}

frames_wait()
{
	ask 1 status && holds "${JSON[devices.0.tx_held]} > 0"
}

# Before Linux 6.0, such frames would use their queue pair after it is freed.
outlives_job()
{
	heal blackhole
	pair_start ib_write_bw "${PATIENT[@]}" -q 4 -s 65536 -n 100000
	pair_moves 100 || return
	fault blackhole plane=all to=all
	DEV=mpnic1 wait_for 20 frames_wait || return
	reap
	heal blackhole plane=all to=all
	pingpong rc 65536 20
}

modprobe rdma_rxe || die "this kernel has no Soft-RoCE"
fabric_up variant=switched
defer rdma_down
rdma_up
check "one queue pair crosses every plane" crosses 50000 pingpong rc 65536 20
check "unreliable datagrams all arrive through a black hole" meets_black_hole
check "a job may be killed while its frames wait" outlives_job
tap_done
