#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the commands of Documentation/bond.md, one host at a time, under a TCP connection.
#
#   h1: active-backup, and h2: LACP, each of eth0..3; h3: a server without mpnic
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

PAGE=$SELFTESTS/../Documentation/bond.md
LEAVE=$SELFTESTS/../scripts/shipped/leave.sh
LACP='type bond mode 802.3ad lacp_rate fast miimon 100'

# follow HOST BLOCK...: runs those blocks of commands, counted from 1. They print into $SAID.
follow()
{
	local script

	script=$(awk -v wanted=" ${*:2} " '/^```/ { on = $0 == "```sh" && index(wanted, " " ++n " "); next } on' "$PAGE")
	SAID=$(as_host "$1" on "$1" bash -ec "systemctl() {
			: >$TMP/h$1/log
			kill -HUP ${DAEMON[$1]}
			until grep -q Reloaded $TMP/h$1/log; do sleep 0.1; done
		}
		${script//\/etc\/mpnic/$TMP/h$1/etc}" 2>&1) || untrue "$SAID"
}

cable_bonds()
{
	local h p

	for h in 1 2; do
		for p in "${PLANES[@]}"; do
			queue ip "h$h" "link set p$p down"
			queue ip "h$h" "link set p$p name eth$p"
			queue ip sw "link set h${h}p$p nomaster"
		done
	done
	queue ip h1 "link add bond0 type bond mode active-backup miimon 100"
	queue ip h2 "link add bond0 $LACP"
	queue ip sw "link add lag2 up master br0 $LACP"
	for p in "${PLANES[@]}"; do
		queue ip h1 "link set eth$p master bond0"
		queue ip h2 "link set eth$p master bond0"
		queue ip sw "link set h2p$p down"
		queue ip sw "link set h2p$p master lag2"
		queue ip sw "link set h1p$p master br0"
		queue ip sw "link add h1v$p link h1p$p up type vlan id 10$p"
		((p == 0)) || queue ip sw "link set h1v$p master br$p"
	done
	for h in 1 2; do
		queue ip "h$h" "addr add 10.0.0.$h/16 dev bond0"
		queue ip "h$h" "link set bond0 up"
	done
	queue ip h3 "addr add 10.0.0.9/16 dev p0"
	queue_run
}

# A ping can pass while LACP is still to drop others. 63 is collecting and distributing.
aggregated()
{
	equal "$({ ip -n h2 -d link show master bond0 && ip -n sw -d link show master lag2; } |
		grep -c 'actor_oper_port_state 63 .*partner_oper_port_state 63 ')" 8
}

answers()
{
	peek "$1" ping -nq -c 1 -W $((3 * ${MPNIC_PATIENCE:-1})) "10.0.0.$2" >/dev/null
}

takes_planes()
{
	counters 2 && peek 2 ping -nq -c 16 -i 0.005 -W 1 10.0.0.1 >/dev/null && counters 2 &&
		holds "${GAIN[tx_packets]} >= 16 && ${GAIN[rx_packets]} >= 16" && carried all
}

# The one connection still brings a line back.
still_connected()
{
	local line

	echo "$1" >&"${ECHO[1]}" && read -rt $((20 * ${MPNIC_PATIENCE:-1})) -u "${ECHO[0]}" line &&
		equal "$line" "$1"
}

has_device()
{
	[[ $(ip -n "h$1" -br link show type mpnic) ]]
}

# All but what the page has the operator add.
settings()
{
	peek "$1" sh -c 'ip -br link; ip -o addr; ip route show table all; ip rule; tc qdisc' |
		grep -v plane
}

fabric_up over=none hosts=3 variant=bare mtu=1500
{ load_module && cable_bonds; } || die "cannot make the bonds"
before=$(settings 1)
configure 1 .keep ''
configure 2 .keep ''
daemon_start 1 2
{ wait_for 30 aggregated && wait_for 30 answers 2 1; } || die "the bonds do not work"
spawn 1 socat TCP-LISTEN:7 PIPE
coproc ECHO { exec ip netns exec h2 socat - TCP:10.0.0.1:7,retry=50,interval=0.2; }
SPAWNED[$!]=1
still_connected before || die "cannot connect"

check "an active-backup host moves" follow 1 1 3
check "and still reaches a host on a bond, and the server" eval 'answers 1 2 && answers 1 9'
# Behind the LACP bond, the old network is plane 0 too. There, host 1 needs two MACs.
printf "link set plane0 %s\n" down "address 02:00:00:00:01:00" up | ip -n h1 -batch -
ip -n sw link set h1v0 master br0
ip -n h1 route add 203.0.113.0/24 via 10.0.0.254 dev plane1 onlink
check "a host with LACP moves" follow 2 2 3
for p in 1 2 3; do
	queue ip sw "link set h2p$p nomaster"
	queue ip sw "link set h2p$p up master br$p"
done
queue_run
check "their traffic takes every plane" wait_for 30 takes_planes
check "the connection has survived" still_connected moved
check "why says what the page shows" follow 1 4
while read -r line; do
	check "namely: ${line:5:40}" matches "${SAID//to $HOSTNAME,/to h2,}" "${line%%. *}"
done < <(grep '^mp0: ' "$PAGE")
check "a router that comes later is left out by name" wait_for 20 logged 1 '10.0.0.254 is a router'
check "doctor names it too, and finds nothing wrong" as_host 1 says 1 0 'left out.* 10.0.0.254' doctor

configure 1 mp0.conf '[Device]' 'Ports=plane*' 'Accelerate=10.1.0.0/16 10.0.0.1/16'
daemon_reload 1
check "a bad prefix is refused by name" logged 1 'mp0.conf:3: .*10.0.0.1/16.*nothing of mp0.conf'
daemon_stop 1
check "without the daemon, and after the bad file, traffic takes the planes" wait_for 10 takes_planes

check "a host goes back" follow 2 5
ip -n h1 link add pod link mp0 netns h3 type macvlan
check "the other's package is removed" on 1 "$LEAVE"
check "a device that a container uses stays, and accelerates nothing" \
	not matches "$(peek 1 mpctl status mp0 || echo Accelerates)" Accelerates
ip -n h3 link del pod
peek 1 mpctl set mp0 --accelerate 10.0.0.0/16 >/dev/null 2>&1
check "it is removed again, without the container" on 1 "$LEAVE"
check "no device is left" eval '! has_device 1 && ! has_device 2'
check "the network is as it was before" equal "$(settings 1)" "$before"
check "and the connection has survived that too" still_connected back
tap_done
