#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On routed planes, hosts that list the same one or two hosts find each other.
# Hosts 1 to 3 list hosts 4 and 5, which list nobody.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# ARP repeats itself after a second, so this needs the first question to succeed.
at_once()
{
	on "$1" ping -n -q -c 1 -W "$((${MPNIC_PATIENCE:-1} - 1)).9" "$2"
}

# looked_up FROM ADDRESS: it answers at once, and relay 4 searched for nothing.
looked_up()
{
	counters 4 && at_once "$@" && counters 4 && gained relay_lookups &&
		equal "${GAIN[relay_searches]}" 0
}

searched_for()
{
	counters 4 && at_once "$@" && counters 4 && gained relay_searches
}

relay_is_found()
{
	counters 4 && at_once 1 "${ADDR[4]}" && counters 4 && equal "${GAIN[relay_searches]}" 0
}

# fresh ADDRESS HOST: an address that nobody has asked for yet.
fresh()
{
	ip -n "h$2" addr add "$1/24" dev mp0
}

in_vlan()
{
	local h

	for h in 1 2; do
		queue ip "$h" "link add v7 link mp0 up type vlan id 7"
		queue ip "$h" "addr add 10.7.0.$h/24 dev v7"
	done
	queue_run && looked_up 1 10.7.0.2
}

# The old network is a cable between hosts 1 and 2.
accelerated()
{
	local h

	queue ip 1 "link add old index 800 type veth peer name old netns h2"
	for h in 1 2; do
		queue ip "$h" "addr add 10.6.0.$h/24 dev old"
		queue ip "$h" "link set old up"
	done
	queue_run && on 1 mpctl set mp0 --accelerate 10.6.0.0/24 &&
		on 2 mpctl set mp0 --accelerate 10.6.0.0/24 && looked_up 1 10.6.0.2 &&
		on 1 mpctl why 10.6.0.2
}

# They take three packets.
many_addresses()
{
	local i

	for ((i = 0; i < 600; i++)); do
		queue ip 2 "addr add 10.8.$((i / 250)).$((1 + i % 250))/32 dev v7"
	done
	queue ip 1 "route add 10.8.0.0/16 dev v7"
	queue_run && nap 0.3 && looked_up 1 10.8.2.100 && looked_up 1 10.8.0.1
}

# Host 3 answers ARP for an address of its loopback, but does not announce it.
unannounced()
{
	ip -n h3 addr add 10.9.0.30/32 dev lo && searched_for 1 10.9.0.30
}

# move ADDRESS FROM TO DEVICE
move()
{
	queue ip "$2" "addr del $1/24 dev mp0"
	queue ip "$3" "addr add $1/32 dev $4"
	queue ip 1 "neigh flush dev mp0"
	queue_run
}

moves()
{
	fresh 10.9.0.40 2 && at_once 1 10.9.0.40 && move 10.9.0.40 2 3 mp0 && nap 2 &&
		looked_up 1 10.9.0.40
}

# Host 2 still announces the address, and does not answer for it.
wrong_owner()
{
	queue ip 2 "link add dead link mp0 type macvlan"
	queue ip 2 "addr add 10.9.0.41/32 dev dead"
	queue ip 3 "addr add 10.9.0.41/32 dev lo"
	nsbatch <<<$'netns h2\nsysctl ipv4/conf/mp0/arp_ignore 1' && queue_run &&
		on 1 ping -n -q -c 1 -W "$((3 * ${MPNIC_PATIENCE:-1}))" 10.9.0.41
}

scan_is_limited()
{
	local start=$SECONDS

	counters 4
	# shellcheck disable=SC2016
	on 1 bash -c 'for i in {120..250}; do echo >"/dev/udp/10.9.0.$i/9"; done' 2>/dev/null
	ip -n h3 addr add 10.9.0.31/32 dev lo && at_once 2 10.9.0.31 && counters 4 &&
		gained relay_limited && holds "${GAIN[relay_searches]} < 16 * ($SECONDS - $start + 3)" &&
		fresh 10.9.0.42 3 && at_once 1 10.9.0.42 && ip -n h1 neigh flush dev mp0 nud all
}

restart()
{
	on "$1" mpctl delete mp0 && listed_host "$1"
}

broadcast_reaches_stranger()
{
	restart 3 && wait_for 10 is_announced 3 &&
		nsbatch <<<$'netns h2\nsysctl ipv4/icmp_echo_ignore_broadcasts 0' &&
		matches "$(on 3 ping -n -b -c 1 -W 1 10.9.0.255 2>&1)" "from ${ADDR[2]}"
}

duplicate_is_detected()
{
	nsbatch <<<$'netns h3\nsysctl ipv6/conf/mp0/accept_dad 1' &&
		ip -n h3 addr add "${ADDR6[1]}/64" dev mp0 && wait_for 5 has_failed_address &&
		ip -n h3 addr del "${ADDR6[1]}/64" dev mp0
}

has_failed_address()
{
	matches "$(ip -n h3 addr show dev mp0 dadfailed)" inet6
}

without_plane_0()
{
	restart 3 && wait_for 10 is_announced 3 && fault blackhole plane=0 to=all &&
		at_once 3 "${ADDR[1]}"
}

one_relay_down()
{
	on 5 mpctl delete mp0 && fresh 10.9.0.50 2 && looked_up 1 10.9.0.50
}

outlives_relays()
{
	queue sh 4 "mpctl delete mp0"
	stream_ok udp sparse
}

known_peer_is_found()
{
	fresh 10.9.0.51 2 && on 1 ping -n -q -c 1 -W 5 10.9.0.51
}

# doctor_says HOST REGEX
doctor_says()
{
	matches "$(on "$1" mpctl doctor 2>&1)" "$2"
}

# Nobody tells the others that it is back.
relay_returns()
{
	listed_host 4 && wait_for 10 is_announced_to_4 && nap 1 && fresh 10.9.0.52 2 &&
		looked_up 3 10.9.0.52
}

is_announced_to_4()
{
	RELAYS=(4)
	is_announced 1 2 3
}

# Only plane 0's addresses follow from the devices', and nothing is listed.
by_common_peer()
{
	local h

	for h in 1 2 3; do
		on "$h" mpctl delete mp0
		ADDR[h]=198.18.100.$((2 * h)) REACH[h]=198.18.100.$((2 * h))
		queue ip "sw1" "addr add 198.18.1.$((101 + 2 * h))/31 dev h${h}p1"
		queue ip "$h" "addr flush dev p1 scope global"
		queue ip "$h" "addr add 198.18.1.$((100 + 2 * h))/31 dev p1"
		queue ip "$h" "route add 198.18.1.0/24 via 198.18.1.$((101 + 2 * h))"
		mpnic_up "$h" || return
	done
	wait_for 10 settled 1 3 && wait_for 10 settled 2 3 && fault blackhole plane=0 to=all &&
		on 1 ping -n -q -c 1 -W 5 "${ADDR[2]}"
}

listed_up 2 hosts=5 planes=2
check "two hosts that list others find each other" looked_up 1 "${ADDR[2]}"
check "a third host hears nothing of it" status_is 3 peers 2
check "they use every plane" wait_for 10 settled 1 2
check "IPv6 is found over IPv4 planes" looked_up 2 "${ADDR6[1]}"
check "a relay finds a host that lists it" at_once 4 "${ADDR[3]}"
check "a relay is found without a search" relay_is_found
check "an address in a VLAN is found" in_vlan
check "so is any of 600 addresses" many_addresses
check "and an accelerated address" accelerated
check "an address that was never announced is searched for" unannounced
check "an address that moves is found at its new host" moves
check "a wrong announcement only delays the search" wrong_owner
check "broadcast reaches a host that was never met" broadcast_reaches_stranger
check "a duplicate IPv6 address on such a host is detected" duplicate_is_detected
check "a scan is limited, and hinders no other lookup" scan_is_limited
check "a new peer is found while the listed addresses' plane is dead" without_plane_0
heal blackhole plane=0 to=all
check "either relay may be down" one_relay_down
check "running traffic needs neither" outlives_relays
check "nor does a known peer's new address" known_peer_is_found
check "doctor says that no listed host answers" doctor_says 1 'no listed host answers'
check "a relay that restarts learns all again" relay_returns
check "without a list, a common peer stands in for a dead plane" by_common_peer
check "and doctor asks for a list" doctor_says 1 'only on plane 0.*Peers='
tap_done
