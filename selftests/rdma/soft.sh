#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Debian's RDMA programs, unmodified, over Soft-RoCE on the device.
#
#   rxe_mpnic1 - mpnic1 ==== four planes ==== mpnic2 - rxe_mpnic2

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

adds_devices()
{
	local said

	said=$(mpctl rdma add mpnic1 2>&1 && mpctl rdma add mpnic2 2>&1) && equal "$said" '' &&
		json_from mpctl -j rdma add mpnic1 && json_has soft_roce=rxe_mpnic1
}

# strike KIND [KEY=VALUE...]: the pair goes on through the fault.
strike()
{
	fault "$@"
	pair_moves 100 || return
	[[ $1 == carrier ]] || wait_for 30 fault_was_met "$2" || return
	heal "$@"
}

fault_was_met()
{
	(($(fault_drops "$1" to=all) > 0))
}

survives_faults()
{
	local before

	rdma_retries "${PAIR_DEV[@]}"
	before=$RETRIES
	ports_mark
	pair_start "$@" "${PATIENT[@]}" -s 16384 -t 2 -n 100000
	pair_moves 100 && strike lossy plane=0 loss=10 to=all && strike carrier plane=1 &&
		strike blackhole plane=2 && wait_for 20 all_sent 50000 && pair_lives &&
		rdma_retries "${PAIR_DEV[@]}" && equal "$RETRIES" "$before"
}

has_cm_listener()
{
	[[ $(rdma resource show cm_id) == *LISTEN* ]]
}

rping_survives()
{
	local run=(rping -V -S 16384 -a "${ADDR[2]}") p

	ports_mark
	PAIR_READY=has_cm_listener both_ends "${run[@]}" -s -- "${run[@]}" -c -I "${ADDR[1]}"
	pair_moves 100 || return
	for p in "${PLANES[@]}"; do
		strike blackhole plane="$p" || return
	done
	wait_for 20 all_sent 50000 && pair_lives && not grep mismatch "$TMP"/pair.*
}

keeps_busy_device()
{
	refuses 'rxe_mpnic1 is in use by rping \(pid' mpctl rdma del mpnic1 &&
		refuses 'rxe_mpnic1 is in use by rping' timeout 20 mpctl delete mpnic1
}

# Linux 5.10 cannot name such a program.
keeps_open_device()
{
	stdbuf -oL ibv_asyncwatch -d rxe_mpnic1 >"$TMP/watch" &
	SPAWNED[$!]=1
	wait_for 20 test -s "$TMP/watch" &&
		refuses 'in use by (ibv_asyncwatch|a program)' timeout 20 mpctl rdma del mpnic1
}

removes_device()
{
	mkdir "$TMP/etc"
	printf '[RDMA]\nSoftRoCE=yes\n' >"$TMP/etc/mpnic1.conf"
	matches "$(MPNIC_CONFIG_DIR=$TMP/etc mpctl rdma del mpnic1 2>&1)" 'change SoftRoCE= in' &&
		not test -e /sys/class/infiniband/rxe_mpnic1 &&
		rejects 3 'has no RDMA device' mpctl rdma del mpnic1
}

# With long cables and short windows the programs wait, and leave the CPU to the test.
fabric_up delay=5000
defer rdma_down
{ rdma_lend 1 && rdma_lend 2; } || die "cannot move the devices"

check "a bad name for an RDMA device is refused" \
	rejects 2 'letters, digits' mpctl rdma add mpnic1 --name 'a,b'
check "mpctl rdma add gives a device, once" adds_devices || tap_done
check "a name that is taken is refused" \
	rejects 1 'already has the RDMA device rxe_mpnic1' mpctl rdma add mpnic1 --name other
# Earlier, Soft-RoCE's own atomics corrupt memory, even on a plain veth.
! kernel_has 6.0 || check "ib_atomic_bw crosses every plane" \
	crosses 5000 pair_run ib_atomic_bw -e -n 400 "${PATIENT[@]}"
for run in 'ib_send_bw -e' ib_write_bw 'ib_read_bw -e'; do
	# shellcheck disable=SC2086
	check "${run% *} meets loss, no carrier and a black hole, and never retries" \
		survives_faults $run
	reap
done
check "rping sees no mismatch while each plane fails and heals" rping_survives
check "a device that is in use is not removed, nor the one under it" keeps_busy_device
reap
check "nor is one that a program has only opened" keeps_open_device
reap
check "mpctl rdma del removes it, and warns if a file asks for it" removes_device
tap_done
