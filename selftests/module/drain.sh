#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A drain empties a plane in both directions without losing a packet.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

remembers_why()
{
	plane_of 1 2 drain_reason && equal "$VALUE" "new optics"
}

reported()
{
	wait_for 10 saw_event 1 event=plane plane=2 state=drained reason=drain &&
		wait_for 10 saw_event 2 event=path plane=2 state=drained reason=peer-drain &&
		saw_trace mpnic_plane_state 'plane[= ]2 .*drained'
}

# Once --wait has returned, the cable can go without costing even a repair.
wait_then_pull()
{
	on 2 mpctl drain mp0 p1 --wait && path_of 1 2 1 in_flight && equal "$VALUE" 0 &&
		path_is 1 2 1 drained/peer-drain && fault blackhole
}

last_refused()
{
	rejects 1 'last.*--force' on 1 mpctl drain mp0 3 && plane_is 1 3 up && paced
}

forced()
{
	on 1 mpctl drain mp0 3 --force && plane_is 1 3 drained
}

fabric_up variant=switched
watch_events 1 2
check "the sender drains a plane in mid-stream without loss" \
	amid paced on 1 mpctl drain mp0 2 --reason "new optics"
check "the plane is drained" plane_is 1 2 drained/drain
check "the kernel keeps the reason" remembers_why
check "both hosts report it" reported
check "this host sends nothing there" avoids 1 2 2
check "nor does its peer" avoids 2 1 2
check "undraining in mid-stream loses nothing" amid tcp on 1 mpctl undrain mp0 p2
check "this host uses the plane again" wait_for 10 settled 1 2
check "so does its peer" wait_for 10 uses 2 1 2

check "the receiver drains with --wait, and the plane is cut: no loss" amid paced wait_then_pull
heal blackhole
check "the receiver undrains in mid-stream without loss" amid paced on 2 mpctl undrain mp0 1
check "the plane is used again" wait_for 10 settled 1 2

on 1 mpctl drain mp0 0 >/dev/null
on 1 mpctl drain mp0 1 >/dev/null
fault carrier plane=2
check "draining the last usable plane is refused, and it goes on working" last_refused
check "unless forced" forced
on 1 mpctl undrain mp0 0 >/dev/null
check "traffic resumes on the first plane undrained" wait_for 10 uses 1 2 0
check "a plane that does not exist is named" rejects 3 9 on 1 mpctl drain mp0 9
tap_done
