# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# What topologies with several routers in a plane share. The routers that have one
# place in all planes are one namespace, but planes share no cable and no route.
#
#   ${TRUNKS[@]}         "leaf0-spine1": a cable in each plane. In leaf0, that of
#                        plane 2 is the device spine1p2
#   takes_trunk ROUTER DEVICE COMMAND...   it succeeds each time, until the device
#                        has sent more than probes would

declare -A ROUTER_ADDR=()

add_router()
{
	[[ ${FABRIC[variant]}/${FABRIC[underlay]} == routed/4* ]] ||
		die "${FABRIC[preset]} is routed, over IPv4"
	NAMESPACES+=("$1")
	lab_address "ROUTER_ADDR[$1]" 99 $((${#NAMESPACES[@]} - ${#HOSTS[@]}))
}

# edge_of HOST ROUTER
edge_of()
{
	local p

	for p in "${PLANES[@]}"; do
		EDGE[$1,$p]=$2
	done
}

# One process makes them all, from a namespace in which their names are free.
trunk_cables()
{
	local mtu=${FABRIC[mtu]} index=100000 trunk near far p

	flat_cables
	for trunk in "${TRUNKS[@]}"; do
		near=${trunk%-*} far=${trunk#*-}
		for p in "${PLANES[@]}"; do
			queue ip h1 "link add ${far}p$p index $((index++)) netns $near mtu $mtu" \
				"type veth peer name ${near}p$p netns $far mtu $mtu"
		done
	done
}

# Policy 1 would take the hash that the sender's socket left on the packet, which no
# real cable carries. These fields are the addresses, the protocol and the ports.
# An old kernel has no better policy, but mpnic's own hash follows its source port.
start_routers()
{
	local ns set='' policy=$'3\nsysctl ipv4/fib_multipath_hash_fields 0x37'

	kernel_has 5.14 || policy=1
	for ns in "${NAMESPACES[@]:${#HOSTS[@]}}"; do
		queue ip "$ns" "link set lo up"
		queue ip "$ns" "addr add ${ROUTER_ADDR[$ns]}/32 dev lo"
		set+="netns $ns
			sysctl ipv4/fib_multipath_hash_policy $policy
			sysctl ipv6/conf/all/disable_ipv6 1
		"
	done
	nsbatch <<<"$set" || die "cannot set the routers' hash"
}

# start_trunk TRUNK KBIT DELAY-US
start_trunk()
{
	local end p

	for end in "${1%-*} ${1#*-}" "${1#*-} ${1%-*}"; do
		for p in "${PLANES[@]}"; do
			queue ip "${end% *}" "link set ${end#* }p$p up"
			queue tc "${end% *}" "qdisc add dev ${end#* }p$p root netem" \
				"rate $2kbit delay $3us limit ${FABRIC[switch_queue]}"
		done
	done
}

# route_over ROUTER PLANE DESTINATION NEIGHBOUR...: DESTINATION may go on with "table N".
route_over()
{
	local hops='' next

	for next in "${@:4}"; do
		hops+=" nexthop via ${ROUTER_ADDR[$next]} dev ${next}p$2 onlink"
	done
	queue ip "$1" "route replace $3$hops"
}

# route_plane ROUTER NEIGHBOUR...: whatever has no better route.
route_plane()
{
	local net p

	for p in "${PLANES[@]}"; do
		lab_address net "$p" 0
		route_over "$1" "$p" "$net/$PREFIX" "${@:2}"
	done
}

# route_host ROUTER HOST NEIGHBOUR
route_host()
{
	local p

	for p in "${PLANES[@]}"; do
		route_over "$1" "$p" "${PORT_ADDR[$2,$p]}/31" "$3"
	done
}

takes_trunk()
{
	local before end=$((SECONDS + 15 * ${MPNIC_PATIENCE:-1}))

	# A plane may need a while to return, but a loss meanwhile is a failure.
	while :; do
		link_counters "$1" && before=${LINK[$2,tx_bytes]} && "${@:3}" &&
			link_counters "$1" || return
		((LINK[$2,tx_bytes] - before <= 100000)) || return 0
		((SECONDS < end)) || break
	done
	echo "$1 sent $((LINK[$2,tx_bytes] - before)) bytes on $2" >&2
	return 1
}
