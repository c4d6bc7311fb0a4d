# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153
# Part of the agent: the devices that are compared, and traffic over them. Host H has
# 198.18.P.H on plane P, and 198.18.100.H on a device above the ports.
#
#   use_key KEY                      for mpnic; it is never written to a file
#   build DEVICE PLANES [UDP-PORT]   replaces the previous one
#   reach [PLANE]                    waits for the other host to answer
#   serve; send OPTION...            the jobs "server" and "client", of iperf3
#   probe COUNT                      the job "ping"
#   arm; blackhole; heal             plane 1 drops all that arrives

SUBNET=198.18 DEVICE=mpbench0 IPERF_PORT=5289
OTHER=$((3 - ME)) LIMITS='' DROPPING='' KEY=''

use_key()
{
	KEY=$1
}

add_device()
{
	ip addr add "$SUBNET.100.$ME/24" dev "$DEVICE" && ip link set dev "$DEVICE" up
}

build_port()
{
	local plane port

	for plane in "${!USED[@]}"; do
		echo "link set dev ${USED[plane]} up"
		echo "addr add $SUBNET.$plane.$ME/24 dev ${USED[plane]}"
	done | ip -batch - || return
	for port in "${USED[@]}"; do
		within 30 is_ready "$port" || { echo "$port has no carrier after 30 s"; return 1; }
	done
}

build_bond()
{
	local port

	# Loading it by name would also make a bond0.
	[[ -d /sys/module/bonding ]] || modprobe bonding max_bonds=0 || return
	{
		echo "link add $DEVICE mtu $MTU type bond miimon 1 mode ${1:-balance-rr}"
		for port in "${USED[@]}"; do
			printf 'link set dev %s\n' "$port down" "$port master $DEVICE"
		done
	} | ip -batch - && add_device || return
	for port in "${USED[@]}"; do
		within 30 has_carrier "$port" || { echo "$port has no carrier after 30 s"; return 1; }
	done
}

build_xor()
{
	build_bond 'balance-xor xmit_hash_policy layer3+4'
}

build_vxlan()
{
	build_port && ip link add "$DEVICE" type vxlan id 6089 dev "${USED[0]}" dstport 4789 udpcsum \
		local "$SUBNET.0.$ME" remote "$SUBNET.0.$OTHER" && add_device
}

# The kernel allows eight endpoints.
build_mptcp()
{
	local plane

	WRAP=(mptcpize run)
	build_port && LIMITS=$(ip mptcp limits show) || return
	{
		echo 'mptcp limits set subflows 8 add_addr_accepted 8'
		for ((plane = 1; ME == 2 && plane < ${#USED[@]} && plane < 8; plane++)); do
			echo "mptcp endpoint add $SUBNET.$plane.$ME dev ${USED[plane]} signal"
		done
	} | ip -batch -
}

build_mpnic()
{
	build_port && mpctl create "$DEVICE" "${USED[@]}" --key-file <(echo "$KEY") \
		${UDP_PORT:+--udp-port "$UDP_PORT"} && add_device
}

dismantle()
{
	local status=0

	stop_jobs
	heal || status=1
	if [[ $LIMITS ]]; then
		printf 'mptcp %s\n' 'endpoint flush' "limits set $LIMITS" | ip -batch - || status=1
		LIMITS=''
	fi
	[[ ! -e $NET/$DEVICE ]] || ip link del dev "$DEVICE" || status=1
	each_port "addr flush dev % to $SUBNET.0.0/16" || status=1
	return "$status"
}

build()
{
	USED=("${PORTS[@]::$2}") UDP_PORT=${3-} WRAP=() NETWORK=100
	[[ $1 != @(port|mptcp) ]] || NETWORK=0
	dismantle && "build_$1"
}

# A host answers ARP on any port, so crossed planes show only in where the reply arrives.
reach()
{
	within 30 ping -nq -c 1 -W 1 ${1:+-I "${PORTS[$1]}"} "$SUBNET.${1:-$NETWORK}.$OTHER" >/dev/null
}

# MPTCP's subflows need a listener on every plane's address.
serve()
{
	local bind=(-B "$SUBNET.$NETWORK.$ME")

	[[ ! $LIMITS ]] || bind=(-4)
	start server "${WRAP[@]}" iperf3 -s -1 "${bind[@]}" -p "$IPERF_PORT" -i 0.1 -f k --forceflush
	within 20 has_said server listening || ! output server
}

send()
{
	start client "${WRAP[@]}" iperf3 -c "$SUBNET.$NETWORK.$OTHER" -p "$IPERF_PORT" -i 0 -f k "$@"
}

probe()
{
	start ping ping -n -c "$1" -i 0.002 -s 128 -W 2 "$SUBNET.$NETWORK.$OTHER"
}

# Loading modules must not delay the fault.
arm()
{
	modprobe -qa cls_matchall act_gact
	tc qdisc add dev "${PORTS[1]}" clsact && DROPPING=1
}

blackhole()
{
	tc filter add dev "${PORTS[1]}" ingress matchall skip_hw action drop
}

heal()
{
	[[ ! $DROPPING ]] || tc qdisc del dev "${PORTS[1]}" clsact || return
	DROPPING=''
}
