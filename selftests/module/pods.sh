#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The shipped NetworkAttachmentDefinitions work with the standard CNI plugins, on switched
# planes and on routed IPv6 ones with a listed host.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# pods_talk KIND NUMBER: the pings are as large as mp0 allows.
pods_talk()
{
	pod_add 11 1 "$1" "10.$2.0.1/24" "fd00:$2::1/64" &&
		pod_add 12 2 "$1" "10.$2.0.2/24" "fd00:$2::2/64" &&
		wait_for 10 reaches 11 12 -M 'do' -s 8870 && wait_for 10 pings 12 "fd00:$2::1"
}

is_healthy()
{
	matches "$(on "$1" setpriv --bounding-set=-net_admin mpctl check)" '^HEALTHY'
}

sees_dead_plane()
{
	fault_queue blackhole to=all && stream_ok udp sparse from=11 to=12 &&
		wait_for 20 names_plane && heal blackhole to=all
}

names_plane()
{
	matches "$(on 11 mpctl check)" 'plane 1 '
}

# It has CAP_NET_ADMIN, so it may make a device of its own.
changes_nothing()
{
	equal "$(peek 11 permits)" "permitted: link-add"
}

others_see_nothing()
{
	refuses 'no mpnic device' on 1 unshare --net mpctl check
}

# Pod 11 has the old MAC in its neighbour table, and has never met host 3.
pod_moves()
{
	local address=${ADDR[12]}

	pod_del 12 && pod_add 12 3 "$1" "$address/24" && wait_for 10 reaches 11 12
}

device_returns()
{
	pod_del 11 && ip -n h1 link show mp0
}

for variant in switched routed; do
	if [[ $variant == switched ]]; then
		fabric_up planes=2
	else
		listed_up 1 hosts=4 planes=2 underlay=6
	fi
	net=20
	for kind in macvlan ipvlan host-device; do
		check "$variant, $kind: pods reach each other" pods_talk "$kind" $((net++))
		check "$variant, $kind: mpctl check works in the pod" wait_for 20 is_healthy 11
		case $variant,$kind in
		switched,macvlan)
			check "a pod can change nothing, nor probe as root" changes_nothing
			check "a namespace without an interface on mp0 sees nothing" others_see_nothing
			;;
		routed,host-device)
			check "a pod loses nothing to a dead plane, and names it" sees_dead_plane
			;;
		routed,*)
			check "$variant, $kind: a pod's address moves to another host" pod_moves "$kind"
			;;
		esac
		if [[ $kind == host-device ]]; then
			check "$variant: the host gets its device back" device_returns
		else
			ip -n h11 link del net1 && ip -n h12 link del net1
			ip -batch - <<<$'netns del h11\nnetns del h12'
		fi
	done
done
tap_done
