#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Nothing is lost, reordered or duplicated when a plane fails in mid-stream.
# The path's state, its events and its tracepoint name the fault, and a healed
# path is used again.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# What host 1 makes of its path, and host 2 of its own.
declare -A SENDER=([carrier]=down/carrier [farport]=down/peer-carrier
	[blackhole]=isolated/no-answer/both [oneway]=isolated/no-answer/tx)
declare -A RECEIVER=([carrier]=down/peer-carrier [farport]=down/carrier
	[blackhole]=isolated/no-answer/both [oneway]=up/none/rx)
declare -A TRAFFIC=([sparse]="sparse UDP" [tcp]=TCP)

# strikes FAULT TRAFFIC PLANE: on a plane that is in use; the fault must be met.
strikes()
{
	local drops

	wait_for 15 uses 1 2 "$3" || return
	if [[ $1 != lossy ]]; then
		fault_queue "$1" plane="$3"
		"$2" && wait_for 10 comes_to 1 2 "$3" "${SENDER[$1]}"
		return
	fi
	fault_queue lossy plane="$3" loss=5
	for _ in {1..20}; do
		"$2" && drops=$(fault_drops plane="$3") || return
		((drops < 2)) || return 0
	done
	untrue "the plane dropped nothing"
}

# reported FAULT PLANE
reported()
{
	local state reason

	IFS=/ read -r state reason _ <<<"${SENDER[$1]}"
	wait_for 10 saw_event 1 event=path name=h2 plane="$2" state="$state" reason="$reason" &&
		saw_trace mpnic_path_state "plane[= ]$2 .*$state.*[= (]$reason"
}

plane_reported()
{
	plane_is 1 1 down/carrier && wait_for 10 saw_event 1 event=plane plane=1 reason=carrier &&
		saw_trace mpnic_plane_state 'plane[= ]1 .*down.*carrier'
}

healed()
{
	wait_for 15 settled 1 2 && wait_for 10 saw_event 1 event=path plane="$1" state=up reason=none
}

fabric_up variant=switched
watch_events 1
for kind in carrier farport blackhole oneway lossy; do
	forget_events
	check "$kind: paced UDP loses nothing" strikes "$kind" paced 1
	if [[ $kind == lossy ]]; then
		check "lossy: repairs have a tracepoint" saw_trace mpnic_repair ''
		break
	fi
	check "$kind: an event and a tracepoint give the reason" reported "$kind" 1
	check "$kind: the receiver's path is ${RECEIVER[$kind]}" \
		wait_for 10 comes_to 2 1 1 "${RECEIVER[$kind]}"
	check "$kind: the plane gets no more data" avoids 1 2 1
	[[ $kind != carrier ]] || check "carrier: the plane itself is reported down" plane_reported
	[[ $kind != blackhole ]] ||
		check "blackhole: the plane is isolated, as it fails every peer" plane_is 1 1 isolated
	forget_events
	heal "$kind"
	check "$kind: the healed path is reported, and used again" healed 1
done

# Each fault meets sparse UDP on one of these variants, and TCP on the other. Ports with
# fq_codel push back too.
for variant in routed codel; do
	fabric_up variant=$variant
	[[ $variant == routed ]] && order=(tcp sparse) || order=(sparse tcp)
	i=0
	for kind in carrier farport blackhole oneway lossy; do
		traffic=${order[i % 2]} plane=$((i++ % 4))
		check "$variant, $kind: ${TRAFFIC[$traffic]} loses nothing" \
			strikes "$kind" "$traffic" "$plane"
		heal "$kind" plane=$plane
	done
	check "$variant: every healed path is used again" wait_for 15 settled 1 2
done
tap_done
