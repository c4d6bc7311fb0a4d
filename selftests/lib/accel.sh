# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# Hosts that keep their addresses on another interface. Build the fabric with over=none.
#
#   old_network KIND...     host N gets its addresses on the Nth kind of interface: a port,
#                           a bond or a vlan, with a cable of its own; or p0, that of plane 0.
#                           Sets ${OLD[HOST]}, the interface's name
#   accelerate HOST [NETWORKS]   create mp0 without an address, and accelerate
#   accelerate_queue HOST [NETWORKS [OPTION of create...]]   the same, left for queue_run
#   $NETWORKS               those of ${ADDR[@]} and ${ADDR6[@]}

NETWORKS=198.18.100.0/24,fd00:100::/64
OLD=()

old_cable()
{
	local mtu=${FABRIC[mtu]} edge=h$1e0

	queue ip sw "link add $edge index $((800 + $1)) up mtu $mtu" \
		"type veth peer name e0 mtu $mtu netns h$1"
	OLD[$1]=e0
	case $2 in
	bond)
		OLD[$1]=bond1
		queue ip "h$1" "link add bond1 mtu $mtu type bond mode active-backup miimon 100"
		queue ip "h$1" "link set e0 master bond1"
		;;
	vlan)
		OLD[$1]=e0.7
		queue ip sw "link add $edge.7 link $edge up type vlan id 7"
		queue ip "h$1" "link add e0.7 link e0 type vlan id 7"
		edge+=.7
		;;
	esac
	queue ip sw "link set $edge master old"
	queue ip "h$1" "link set e0 up"
	! is_shaped || queue tc "h$1" "qdisc add dev e0 root netem rate ${FABRIC[rate]}mbit"
}

old_network()
{
	local h=0 kind

	OLD=()
	if [[ ! -e /run/netns/sw ]]; then
		NAMESPACES+=(sw)
		ip netns add sw || die "cannot make the old network's switch"
	fi
	[[ $1 == p0 ]] || queue ip sw "link add old up mtu ${FABRIC[mtu]} type bridge mcast_snooping 0"
	for kind; do
		OLD[++h]=p0
		[[ $kind == p0 ]] || old_cable "$h" "$kind"
		DEV=${OLD[h]} address_device "$h"
	done
	{ queue_run && load_module; } || die "cannot build the old network"
	for h in "${HOSTS[@]:1}"; do
		wait_for 10 reaches "$h" 1 || die "host $h does not reach host 1 the old way"
	done
}

accelerate_queue()
{
	queue sh "$1" "mpctl create mp0 ${PORTS[*]} --name h$1 ${*:3} >/dev/null &&" \
		"ip link set mp0 up && mpctl set mp0 --accelerate ${2:-$NETWORKS} >/dev/null"
}

accelerate()
{
	accelerate_queue "$@" && queue_run
}
