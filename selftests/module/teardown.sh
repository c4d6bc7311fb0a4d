#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A device, a port, a namespace or the module can go while traffic flows and
# packets are held: no warning, no hang, and nothing left.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

holds_packets()
{
	status_of "$1" tx_held && holds "$VALUE > 0"
}

# Slow ports and a lossy plane keep packets queued, unacknowledged and waiting their turn.
under_load()
{
	reap
	wait_for 15 reaches 1 2 && load_start 1 2 && load_start 2 1 &&
		wait_for 10 holds_packets 1 && wait_for 10 holds_packets 2 && "$@"
}

no_socket()
{
	equal "$(ss -N "h$1" -Huan)" ""
}

is_gone()
{
	not ip -n "h$1" link show mp0 && wait_for 10 no_socket "$1"
}

set_down()
{
	ip -n h1 link set mp0 down && status_is 1 tx_held 0 && status_is 1 rx_held 0 &&
		status_is 1 peers 0 && ip -n h1 link set mp0 up
}

delete_device()
{
	ip -n h1 link del mp0 && is_gone 1
}

delete_port()
{
	ip -n h1 link del p3 && not plane_of 1 3 state && reap && wait_for 15 uses 1 2 0,2
}

move_port()
{
	ip -n h2 link set p2 netns sw && not plane_of 2 2 state && reap && wait_for 15 uses 1 2 0
}

unload()
{
	rmmod mpnic && is_gone 1 && is_gone 2
}

# The cable disappears only once nothing holds the namespace any more.
delete_namespace()
{
	local pids

	mapfile -t pids < <(ip netns pids h2)
	spawn 1 ping -q -i 0.01 -s 8000 "${ADDR[2]}" >/dev/null
	ip netns del h2 && reap "${pids[@]}" && wait_for 20 not ip -n sw link show h2p0
}

untainted()
{
	local warned=$((1 << 9 | 1 << 7 | 1 << 14))

	holds "($(</proc/sys/kernel/tainted) & ~$TAINT & $warned) == 0"
}

TAINT=$(</proc/sys/kernel/tainted)
fabric_up rate=3
fault lossy plane=1 loss=5 to=all
check "setting the device down frees its packets and peers" under_load set_down
check "deleting the device leaves neither it nor its socket" under_load delete_device
mpnic_up 1
check "unloading the module takes every device and socket along" under_load unload
load_module
mpnic_up 1
mpnic_up 2
check "deleting a port removes its plane, and the others go on" under_load delete_port
check "so does moving a port to another namespace" under_load move_port
check "deleting a namespace frees it" under_load delete_namespace
reap
check "its peer lets go of what it held for it" wait_for 15 status_is 1 tx_held 0
fabric_down
check "the module unloads after the last namespace" wait_for 10 rmmod mpnic
check "the kernel gave no warning" untainted
tap_done
