#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No frame is lost to an MTU: not when the device changes its own on a live
# session, and not when the ports or the switches fall below it.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# mtu_queue NETNS MTU DEVICE...
mtu_queue()
{
	local device

	for device in "${@:3}"; do
		queue ip "$1" "link set $device mtu $2"
	done
}

# ends_queue hosts|receiver|switches MTU
ends_queue()
{
	[[ $1 != hosts ]] || mtu_queue 1 "$2" "${PORTS[@]}"
	[[ $1 != @(receiver|hosts) ]] || mtu_queue 2 "$2" "${PORTS[@]}"
	[[ $1 != switches ]] || mtu_queue sw "$2" "${PORTS[@]/#/h1}" "${PORTS[@]/#/h2}"
}

large_tcp()
{
	tcp --count=100 --interval=5000 --size=20000 --fixed
}

fabric_up variant=codel over=none
load_module
for h in 1 2; do
	mpnic_up $h --mtu 1400 || die "cannot set up host $h"
done
wait_for 10 uses 1 2 all || die "host 1 does not reach host 2"
mtu_queue 1 8898 mp0
mtu_queue 2 8898 mp0
queue_run
check "the device's MTU grows on a live session: the first large frame arrives" jumbo
mtu_queue 1 1400 mp0
mtu_queue 2 1400 mp0
check "it shrinks in mid-stream: TCP goes on" \
	patient_stream tcp paced --count=100 --interval=5000 --size=20000 --fixed

for where in hosts receiver switches; do
	fabric_up variant=codel
	wait_for 10 uses 1 2 all || die "host 1 does not reach host 2"
	ends_queue $where 1500
	check "MTU 1,500 at the $where, in mid-stream: large frames lose nothing" jumbo
	check "MTU 1,500 at the $where: TCP goes on, in order" large_tcp
done
ends_queue switches 9000
check "the MTU returns in mid-stream: nothing is lost" jumbo
tap_done
