# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153
# Part of the agent: the ports' RDMA devices, and mpnic-rdma-bench on them. A device is
# looked up at each use, because a bond can make a NIC's driver remove and add it.
#
#   rdma_obstacles              prints why the plugin's rows cannot run, if so
#   lag_ports                   prints two ports that a hashing bond would put into RoCE LAG
#   rdma_start CLASS [OPTION...]   the job "rdma" on the ports in use; host 1 sends
#   rdma_stop                   has the sender end
#   unplug; replug              plane 1 loses its link

RDMA=/sys/class/infiniband RDMA_PORT=5290

# rdma_of INTERFACE: prints DEVICE:PORT. The first GID is the port's own.
rdma_of()
{
	local port name

	for port in "$RDMA"/*/ports/*; do
		{ read -r name <"$port/gid_attrs/ndevs/0"; } 2>/dev/null || continue
		[[ $name == "$1" ]] || continue
		port=${port#"$RDMA"/}
		echo "${port/\/ports\//:}"
		return
	done
	return 1
}

# Under RoCE LAG, the bond has the device in place of its ports.
rdma_devices()
{
	local port

	for port in "${PORTS[@]}"; do
		echo "$port: RDMA device $(rdma_of "$port" || rdma_of "$(master_of "$port")" || echo none)"
	done
}

has_rdma_devices()
{
	[[ $(rdma_devices) == "$1" ]]
}

all_have_rdma()
{
	[[ $(rdma_devices) != *' none'* ]]
}

rdma_obstacles()
{
	local bare

	# Ports that have just left RoCE LAG get their own devices in a moment.
	[[ ! $TAKEN || $RDMA_BEFORE == *' none'* ]] || within 30 all_have_rdma
	bare=$(rdma_devices | sed -n 's/: .* none$//p' | paste -sd ,)
	[[ ! $bare ]] || echo "there is no RoCE device on $bare"
	command -v mpnic-rdma-bench >/dev/null || echo "mpnic-rdma-bench is missing; install mpnic-nccl"
}

# The ports of one card differ only in their PCI function.
lag_ports()
{
	local -A first=()
	local port card

	for port in "${PORTS[@]}"; do
		card=$(realpath -qe "$NET/$port/device") || continue
		card=${card%.*}
		if [[ ${first[$card]-} ]] && compgen -G "$card.*/infiniband/*" >/dev/null; then
			echo "${first[$card]} and $port"
			return
		fi
		first[$card]=$port
	done
}

# rdma_is_ready PLANE: its RDMA port is active, and the kernel has made a GID of its address.
rdma_is_ready()
{
	local device gid

	device=$(rdma_of "${PORTS[$1]}") || return
	device=$RDMA/${device/:/\/ports\/}
	# shellcheck disable=SC2086
	printf -v gid ':ffff:%02x%02x:%02x%02x' ${SUBNET/./ } "$1" "$ME"
	[[ $(<"$device/state") == *ACTIVE ]] && grep -qs "$gid\$" "$device"/gids/*
}

await_rdma()
{
	within 60 rdma_is_ready "$1" ||
		! echo "after 60 s, ${PORTS[$1]} has no active RDMA port with a GID of its address"
}

# The list makes one NCCL device of all the ports, wherever the GPUs are.
rdma_start()
{
	local plane list='' interface=$DEVICE role=(--bind "$SUBNET.$NETWORK.$ME")

	for plane in "${!USED[@]}"; do
		await_rdma "$plane" || return
		list+=${list:+,}$(rdma_of "${USED[plane]}")
	done
	((NETWORK)) || interface=${USED[0]}
	((ME == 2)) || role=("${@:2}" "$SUBNET.$NETWORK.$OTHER")
	start rdma env -u NCCL_NET_PLUGIN -u NCCL_IB_GID_INDEX NCCL_SOCKET_FAMILY=AF_INET \
		NCCL_SOCKET_IFNAME="=$interface" MPNIC_RDMA_DEVICES="$list" ${1:+NCCL_IB_TC="$1"} \
		mpnic-rdma-bench --json --port "$RDMA_PORT" "${role[@]}"
}

# rdma_has_said TEXT: or never will.
rdma_has_said()
{
	has_said rdma "$1" || has_ended rdma
}

rdma_stop()
{
	has_ended rdma || kill -USR1 "${JOB[rdma]}"
}

# A NIC's RDMA passes neither tc nor netfilter, so no filter could drop it.
unplug()
{
	ip link set dev "${PORTS[1]}" down
}

replug()
{
	ip link set dev "${PORTS[1]}" up && await_rdma 1
}
