# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153
# Part of the agent: taking the ports, and giving them back.

declare -A MASTER=() WAS_UP=() MASTER_MAC=()
TAKEN='' RDMA_BEFORE=''

# What must be the same afterwards. What routers announce comes back in their own time.
port_settings()
{
	local port

	for port in "${PORTS[@]}"; do
		{
			is_up "$port" && echo up || echo down
			echo "mac $(<"$NET/$port/address") mtu $(<"$NET/$port/mtu") master $(master_of "$port")"
			ip -o addr show dev "$port"
			ip -4 -o route show table all dev "$port"
			ip -6 -o route show table all dev "$port"
			ip neigh show dev "$port" nud permanent
		} | sed -E "/temporary|proto ra/d; s/ *\\\\ +valid_lft.*| expires [0-9]+sec//; s/^/$port: /"
	done | cat - <(rdma_devices) | sort
}

save_port()
{
	local master

	! is_up "$1" || WAS_UP[$1]=1
	if master=$(master_of "$1"); then
		MASTER[$1]=$master
		MASTER_MAC[$master]=$(<"$NET/$master/address")
	fi
	# IPv6's local routes would come back twice, the second time with another metric.
	ip addr save dev "$1" >"$STATE/$1.addresses" &&
		ip -4 route save table all dev "$1" >"$STATE/$1.routes4" &&
		ip -6 route save table all type unicast dev "$1" >"$STATE/$1.routes6" &&
		ip neigh show dev "$1" nud permanent >"$STATE/$1.neighbours"
}

# each_port LINE...: one run of ip, with each port in place of the %.
each_port()
{
	local port

	for port in "${PORTS[@]}"; do
		printf '%s\n' "${@//%/$port}"
	done | ip -force -batch -
}

take()
{
	local port

	mkdir -m 700 "$STATE" || return
	RDMA_BEFORE=$(rdma_devices)
	port_settings >"$STATE/before"
	for port in "${PORTS[@]}"; do
		save_port "$port" || { rm -r "$STATE"; return 1; }
	done
	TAKEN=1
	# A port that leaves a bond gets an older MTU back.
	each_port 'link set dev % nomaster' "link set dev % down mtu $MTU" 'addr flush dev %'
}

# is_ready PORT: it has carrier, and routes can name its addresses.
is_ready()
{
	has_carrier "$1" && [[ ! $(ip -6 addr show dev "$1" tentative -dadfailed) ]]
}

# "ip restore" complains of what the kernel has already made again, so the
# result is judged instead.
restore_ports()
{
	local port master address rest

	each_port 'link set dev % down' 'addr flush dev %'
	for port in "${PORTS[@]}"; do
		[[ ! ${MASTER[$port]-} ]] || ip link set dev "$port" master "${MASTER[$port]}"
	done
	# A bond takes the address of whichever port joins it first.
	for master in "${!MASTER_MAC[@]}"; do
		[[ $(<"$NET/$master/address") == "${MASTER_MAC[$master]}" ]] ||
			ip link set dev "$master" address "${MASTER_MAC[$master]}"
	done
	for port in "${PORTS[@]}"; do
		[[ ! ${WAS_UP[$port]-} ]] || ip link set dev "$port" up
		ip addr restore <"$STATE/$port.addresses"
	done
	for port in "${!WAS_UP[@]}"; do
		within 30 is_ready "$port"
	done
	for port in "${PORTS[@]}"; do
		ip route restore <"$STATE/$port.routes4"
		ip route restore <"$STATE/$port.routes6"
		while read -r address rest; do
			# shellcheck disable=SC2086
			ip neigh replace "$address" dev "$port" ${rest% PERMANENT*} nud permanent
		done <"$STATE/$port.neighbours"
	done
	within 30 has_rdma_devices "$RDMA_BEFORE"
}

give_back()
{
	local status=0

	if [[ $TAKEN ]]; then
		dismantle || status=1
		restore_ports >"$STATE/log" 2>&1
		port_settings >"$STATE/after"
		diff "$STATE"/{before,after} >"$STATE/diff" || status=1
		if ((status)); then
			sed -n 's/^</lost:/p; s/^>/new:/p' "$STATE/diff"
			echo "not all was restored; mend it from $STATE, then remove that directory"
			return 1
		fi
		rm -r "$STATE"
	fi
	echo "the ports are as they were"
}
