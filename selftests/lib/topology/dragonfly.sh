# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Three Dragonfly+ groups in each plane. A group is a leaf and two spines, and each
# spine has a global cable to another group. Hosts are dealt out in turn.
#
#   h1 - leaf0 - g0to1 ================================= g1to0 - leaf1 - h2    short
#          \                                                     /
#           g0to2 ===== g2to0 - leaf2 - g2to1 ===== g1to2 ------              detour
#                                 h3
#
#   global_delay=300      of each global cable, in us
#   route=both            short or detour; with both, the first leaf's hash decides
#
#   dragonfly_route PLANE short|detour|both      queue a change of route

PRESET[dragonfly]='topology=dragonfly variant=routed hosts=3 global_delay=300 route=both'

# For what is leaving its group. Transit takes a leaf's short route, and so cannot loop.
OUTBOUND_TABLE=100

dragonfly_switches()
{
	local group other h

	for group in 0 1 2; do
		add_router "leaf$group"
		for other in 0 1 2; do
			((other != group)) || continue
			add_router "g${group}to$other"
			TRUNKS+=("leaf$group-g${group}to$other")
			((other < group)) || TRUNKS+=("g${group}to$other-g${other}to$group")
		done
	done
	for h in "${HOSTS[@]}"; do
		edge_of "$h" "leaf$(((h - 1) % 3))"
	done
}

dragonfly_cables()
{
	trunk_cables
}

dragonfly_route()
{
	local group home h spines

	for h in "${HOSTS[@]}"; do
		home=$(((h - 1) % 3))
		for group in 0 1 2; do
			((group != home)) || continue
			spines=("g${group}to$home" "g${group}to$((3 - group - home))")
			case $2 in
			short) unset 'spines[1]' ;;
			detour) unset 'spines[0]' ;;
			both) ;;
			*) die "unknown route '$2'; there are: short detour both" ;;
			esac
			route_over "leaf$group" "$1" "${PORT_ADDR[$h,$1]}/31 table $OUTBOUND_TABLE" \
				"${spines[@]}"
		done
	done
}

# dragonfly_spine GROUP OTHER: what comes from the leaf goes out, and the rest goes down.
dragonfly_spine()
{
	local spine=g$1to$2 net p

	route_plane "$spine" "leaf$1"
	for p in "${PLANES[@]}"; do
		lab_address net "$p" 0
		route_over "$spine" "$p" "$net/$PREFIX table $OUTBOUND_TABLE" "g$2to$1"
		queue ip "$spine" "rule add iif leaf$1p$p lookup $OUTBOUND_TABLE"
	done
}

dragonfly_start()
{
	local trunk delay group home h p

	flat_start
	start_routers
	for trunk in "${TRUNKS[@]}"; do
		[[ $trunk == leaf* ]] && delay=${FABRIC[delay]} || delay=${FABRIC[global_delay]}
		start_trunk "$trunk" $((1000 * FABRIC[rate])) "$delay"
	done
	for group in 0 1 2; do
		dragonfly_spine "$group" $(((group + 1) % 3))
		dragonfly_spine "$group" $(((group + 2) % 3))
	done
	for h in "${HOSTS[@]}"; do
		home=$(((h - 1) % 3))
		for group in 0 1 2; do
			((group == home)) || route_host "leaf$group" "$h" "g${group}to$home"
		done
		for p in "${PLANES[@]}"; do
			queue ip "leaf$home" "rule add iif h${h}p$p lookup $OUTBOUND_TABLE"
		done
	done
	for p in "${PLANES[@]}"; do
		dragonfly_route "$p" "${FABRIC[route]}"
	done
}
