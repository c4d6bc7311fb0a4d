# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# Part of the agent: all reasons not to begin. Nothing here changes the host.
#
#   check PORT,PORT... 'ROW-OR-DEVICE...'   sets ${PORTS[@]} and $MTU, and prints
#                                           "ID KERNEL MTU KIND OF PORTS", or the reasons

NET=/sys/class/net

refuse()
{
	echo "$*"
	REFUSED=1
}

needs()
{
	[[ " $NEEDS " == *" $1 "* ]]
}

need_tools()
{
	local tool

	for tool; do
		command -v "$tool" >/dev/null || refuse "$tool is missing"
	done
}

need_modules()
{
	local module

	for module; do
		[[ -d /sys/module/$module ]] || modprobe -qn "$module" ||
			refuse "the kernel module $module is missing"
	done
}

check_software()
{
	local caps

	need_tools ip iperf3 ping modprobe diff
	caps=$(sed -n 's/^CapEff:\s*//p' /proc/self/status)
	((16#$caps >> 12 & 1)) || refuse "root lacks CAP_NET_ADMIN here"
	! needs bond || need_modules bonding
	! needs xor || need_modules bonding
	! needs vxlan || need_modules vxlan
	if needs mpnic; then
		need_tools mpctl
		need_modules mpnic
	fi
	if needs failover; then
		need_tools tc
		need_modules sch_ingress cls_matchall act_gact
	fi
	needs mptcp || return 0
	need_tools mptcpize
	if ! grep -qsx 1 /proc/sys/net/mptcp/enabled; then
		refuse "MPTCP is off (net.mptcp.enabled); turn it on, or leave it out with --only"
	elif [[ $(ip mptcp endpoint show) ]]; then
		refuse "MPTCP has endpoints, which would add other paths;" \
			"flush them, or leave it out with --only"
	fi
}

# Prints a device, and all that it stands on.
lowers()
{
	local lower

	echo "$1"
	for lower in "$NET/$1"/lower_*; do
		[[ ! -e $lower ]] || lowers "${lower##*/lower_}"
	done
}

# The session may arrive on one device and leave by another.
session_devices()
{
	local client server device

	read -r client _ server _ <<<"${SSH_CONNECTION-}"
	[[ $server ]] || return 0
	{
		[[ $server != *%* ]] || echo "${server#*%}"
		ip -o addr show to "${server%\%*}" | awk '{ print $2 }'
		[[ $client == *%* ]] || ip -o route get "$client" from "$server" 2>/dev/null |
			sed -n 's/.* dev \([^ ]*\).*/\1/p'
	} | while read -r device; do
		lowers "$device"
	done
}

master_of()
{
	local link

	[[ -e $NET/$1/master ]] && link=$(readlink "$NET/$1/master") && echo "${link##*/}"
}

is_up()
{
	(($(<"$NET/$1/flags") & 1))
}

has_carrier()
{
	is_up "$1" && (($(<"$NET/$1/carrier")))
}

check_port()
{
	local master upper

	[[ -d $NET/$1 ]] || { refuse "there is no port $1"; return; }
	[[ $'\n'$SESSION$'\n' != *$'\n'$1$'\n'* ]] ||
		refuse "$1 carries this ssh session; connect through another network"
	(($(<"$NET/$1/type") == 1)) || refuse "$1 is not an Ethernet port"
	! is_up "$1" || has_carrier "$1" || refuse "$1 has no carrier"
	(($(<"$NET/$1/mtu") == ${MTU:=$(<"$NET/$1/mtu")})) ||
		refuse "$1 has MTU $(<"$NET/$1/mtu"), but the first port has $MTU"
	if master=$(master_of "$1"); then
		[[ $(ip -d link show dev "$master") =~ \ (bond\ mode|vrf\ table|vlan_filtering\ 0) ]] ||
			refuse "$1 could not be put back into $master; take it out first"
	fi
	# "ip route restore" would stop at the first such route, and lose the rest.
	[[ ! $(ip nexthop show dev "$1" 2>/dev/null) ]] ||
		refuse "$1 has nexthop objects, which could not be restored"
	! { ip -4 route show table all dev "$1"; ip -6 route show table all dev "$1"; } |
		grep -Eqw 'linkdown|dead' || refuse "$1 has a route with a dead hop, which could not be restored"
	# Before iproute2 6.10, "dev" hides such routes, so they would be lost unseen.
	! { ip -4 -o route show table all; ip -6 -o route show table all; } |
		grep -q "nexthop .*dev $1 " || refuse "$1 has a multipath route, which could not be restored"
	for upper in "$NET/$1"/upper_*; do
		[[ ! -e $upper || ${upper##*/upper_} == "$master" ]] ||
			refuse "${upper##*/upper_} stands on $1, and could not be restored; delete it first"
	done
}

check_clashes()
{
	local device address

	[[ $(printf '%s\n' "${PORTS[@]}" | sort | uniq -d) == '' ]] || refuse "a port is named twice"
	[[ ! -e $STATE ]] || refuse "another run has the ports, or could not restore them; see $STATE"
	[[ ! -e $NET/$DEVICE ]] || refuse "there is a device $DEVICE already"
	while read -r _ device _ address _; do
		[[ " ${PORTS[*]} " == *" $device "* ]] ||
			refuse "$device has $address, and the benchmark needs $SUBNET.0.0/16"
	done < <(ip -o addr show to "$SUBNET.0.0/16")
	while read -r device _; do
		refuse "the mpnic device ${device%@*} may be using the ports; delete it first"
	done < <(ip -br link show type mpnic | grep .)
	! needs failover || [[ $(tc qdisc show dev "${PORTS[1]}" 2>&1) != *@(clsact|ingress)* ]] ||
		refuse "${PORTS[1]} has an ingress qdisc, and the row failover needs its own"
}

# Figures from veth or from a virtual machine must not pass for hardware's.
kind_of_ports()
{
	local driver

	if driver=$(readlink "$NET/${PORTS[0]}/device/driver"); then
		echo -n "${driver##*/} ports"
	else
		echo -n "emulated links"
	fi
	! grep -qw hypervisor /proc/cpuinfo || echo -n " in a virtual machine"
}

check()
{
	local port

	IFS=, read -ra PORTS <<<"$1"
	NEEDS=$2 REFUSED='' MTU=''
	check_software
	command -v ip >/dev/null || return
	SESSION=$(session_devices)
	[[ $SESSION ]] || refuse "cannot tell which device carries this ssh session"
	for port in "${PORTS[@]}"; do
		check_port "$port"
	done
	check_clashes
	[[ ! $REFUSED ]] || return
	echo "$(</proc/sys/kernel/random/boot_id).$NETNS $(uname -r) $MTU $(kind_of_ports)"
}
