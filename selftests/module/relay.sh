#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On routed planes, hosts that list the same one or two hosts find each other.
# Hosts 1 to 3 list hosts 4 and 5. So does host 5 itself, and host 4 lists nobody.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

RELAY=4

# repeats_after MS HOST [DEVICE]: when ARP and neighbour discovery ask again.
repeats_after()
{
	nsbatch <<-END
	netns h$2
	sysctl ipv4/neigh/${3:-mp0}/retrans_time_ms $1
	sysctl ipv6/neigh/${3:-mp0}/retrans_time_ms $1
	END
}

# A host that asks only once shows, however slowly it runs, that one question was enough.
asks_once()
{
	repeats_after 1000000 "$@"
}

answers()
{
	peek "$1" ping -n -q -c 1 -W "$((8 * ${MPNIC_PATIENCE:-1}))" "${@:2}"
}

# if_repeated FROM ADDRESS
if_repeated()
{
	repeats_after 500 "$1" && wait_for 10 answers "$@" && asks_once "$1"
}

# unsearched FROM ADDRESS: it answers, and the relay searched for nothing.
unsearched()
{
	counters "$RELAY" && answers "$@" && counters "$RELAY" && equal "${GAIN[relay_searches]}" 0
}

looked_up()
{
	unsearched "$@" && gained relay_lookups
}

searched_for()
{
	counters "$RELAY" && answers "$@" && counters "$RELAY" && gained relay_searches
}

# fresh ADDRESS HOST: an address that nobody has asked for yet.
fresh()
{
	ip -n "h$2" addr add "$1/24" dev mp0
}

has_flooded()
{
	counters "$1" && FLOODED=$((COUNT[tx_flooded] - $2)) && ((FLOODED >= $3))
}

# ask_for HOST NETWORK FIRST LAST: returns when all questions have left. Sets $FLOODED.
ask_for()
{
	local before

	counters "$1" && before=${COUNT[tx_flooded]} || return
	# shellcheck disable=SC2016
	peek "$1" bash -c 'for ((i = $2; i <= $3; i++)); do echo >"/dev/udp/$1.$i/9"; done' - "${@:2}" &&
		wait_for 10 has_flooded "$1" "$before" $(($4 - $3 + 1))
}

in_vlan()
{
	local h

	for h in 1 2; do
		queue ip "$h" "link add v7 link mp0 up type vlan id 7"
		queue ip "$h" "addr add 10.7.0.$h/24 dev v7"
	done
	queue_run && asks_once 1 v7 && looked_up 1 10.7.0.2
}

# Hosts 2 and 3 have that address in two VLANs, of which one is inside the other.
in_two_vlans()
{
	local h

	queue ip 3 "link add v7 link mp0 up type vlan id 7"
	for h in 1 3; do
		queue ip "$h" "link add v7.8 link v7 up type vlan id 8"
	done
	queue ip 1 "addr add 10.7.0.9/28 dev v7.8"
	queue ip 1 "neigh flush dev v7"
	queue ip 3 "addr add 10.7.0.2/28 dev v7.8"
	queue_run && asks_once 1 v7.8 && looked_up 1 -I v7.8 10.7.0.2 && ip -n h1 link del v7.8
}

# They take three packets.
many_addresses()
{
	local i

	for ((i = 0; i < 600; i++)); do
		queue ip 2 "addr add 10.8.$((i / 250)).$((1 + i % 250))/32 dev v7"
	done
	queue ip 1 "route add 10.8.0.0/16 dev v7"
	queue_run && nap "${MPNIC_PATIENCE:-1}" && looked_up 1 10.8.2.100 && looked_up 1 10.8.0.1
}

# Each question's second copy comes when many others have passed.
relayed_once()
{
	fault late from=none to=4 delay=700000
	counters 4 && ask_for 1 10.8.1 1 150 && nap "${MPNIC_PATIENCE:-1}" && counters 4 &&
		holds "${GAIN[relay_lookups]} >= 150 && ${GAIN[relay_lookups]} <= $FLOODED"
}

has_way()
{
	matches "$(on 1 mpctl -j why "$1")" '"accelerated"'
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
		on 2 mpctl set mp0 --accelerate 10.6.0.0/24 && counters 4 &&
		wait_for 10 has_way 10.6.0.2 && counters 4 && gained relay_lookups
}

# "why" asks for long enough that the question is repeated.
lacks_mpnic()
{
	counters 4 && not has_way 10.6.0.9 && counters 4 && gained rx_flooded &&
		equal "${GAIN[relay_searches]} searches" '0 searches'
}

# Host 3 answers ARP for an address of its loopback, but does not announce it.
unannounced()
{
	ip -n h3 addr add 10.9.0.30/32 dev lo && searched_for 1 10.9.0.30
}

moves()
{
	queue ip 2 "addr del 10.9.0.40/24 dev mp0"
	queue ip 3 "addr add 10.9.0.40/32 dev mp0"
	fresh 10.9.0.40 2 && looked_up 1 10.9.0.40 && queue_run && looked_up 2 10.9.0.40
}

# Host 2 announces the address, and does not answer for it.
wrong_owner()
{
	queue ip 2 "link add dead link mp0 type macvlan"
	queue ip 2 "addr add 10.9.0.41/32 dev dead"
	queue ip 3 "addr add 10.9.0.41/32 dev lo"
	nsbatch <<<$'netns h2\nsysctl ipv4/conf/mp0/arp_ignore 1' && queue_run &&
		if_repeated 1 10.9.0.41
}

scan_is_limited()
{
	local start=$SECONDS

	counters 4 && ask_for 1 10.9.0 120 250 &&
		ip -n h3 addr add 10.9.0.31/32 dev lo && answers 2 10.9.0.31 && counters 4 &&
		holds "${GAIN[relay_searches]} + ${GAIN[relay_limited]} > 131" &&
		holds "${GAIN[relay_searches]} < 16 * ($SECONDS - $start + 3)" &&
		fresh 10.9.0.42 3 && answers 1 10.9.0.42 && ip -n h1 neigh flush dev mp0 nud all
}

restart()
{
	on "$1" mpctl delete mp0 && listed_host "$1" && asks_once "$1"
}

broadcast_reaches_stranger()
{
	restart 3 && wait_for 10 is_announced 3 &&
		nsbatch <<<$'netns h2\nsysctl ipv4/icmp_echo_ignore_broadcasts 0' &&
		matches "$(on 3 ping -n -b -c 1 -W 8 10.9.0.255 2>&1)" "from ${ADDR[2]}"
}

duplicate_is_detected()
{
	nsbatch <<<$'netns h3\nsysctl ipv6/conf/mp0/accept_dad 1' &&
		ip -n h3 addr add "${ADDR6[1]}/64" dev mp0 && wait_for 10 has_failed_address &&
		ip -n h3 addr del "${ADDR6[1]}/64" dev mp0
}

has_failed_address()
{
	matches "$(ip -n h3 addr show dev mp0 dadfailed)" inet6
}

starts_without_plane_0()
{
	restart 3 && if_repeated 3 "${ADDR[1]}"
}

# alone RELAY ADDRESS: the other relay is down.
alone()
{
	RELAY=$1
	fresh "$2" 2 && looked_up 3 "$2"
}

outlives_relays()
{
	queue sh 5 "mpctl delete mp0"
	sparse
}

known_peer_is_found()
{
	fresh 10.9.0.51 2 && if_repeated 1 10.9.0.51
}

# doctor_says HOST REGEX
doctor_says()
{
	matches "$(on "$1" mpctl doctor 2>&1)" "$2"
}

# Nobody tells the others that it is back.
relay_returns()
{
	RELAYS=(4)
	listed_host 4 && wait_for 20 is_announced 2 3 && nap 1 && alone 4 10.9.0.52
}

# with_ipv6 HOST PLANE NETWORK
with_ipv6()
{
	queue ip "sw$2" "addr add $3::$1:1/127 dev h$1p$2"
	queue ip "$1" "addr add $3::$1:0/127 dev p$2"
	queue ip "$1" "route add $3::/64 via $3::$1:1"
}

# Host 2 has only IPv6 on plane 1, and lists the relay by that. Host 1 lists it by IPv4.
mixed_versions()
{
	local h

	queue ip 2 "link del mp0"
	queue ip 2 "addr flush dev p1 scope global"
	for h in 1 2 4; do
		with_ipv6 "$h" 1 fd00:18:1
	done
	queue_run && mpnic_up 2 && asks_once 2 && on 2 mpctl peer add mp0 fd00:18:1::4:0 &&
		wait_for 20 is_announced 2 && looked_up 2 "${ADDR[1]}" && wait_for 20 settled 2 1
}

# unlisted HOST NUMBER: it lists nothing, and only its port on plane 0 has the device's host
# bits. That on plane 1 has NUMBER.
unlisted()
{
	ADDR[$1]=198.18.100.$((2 * $1)) REACH[$1]=198.18.100.$((2 * $1))
	queue ip "$1" "addr flush dev p1 scope global"
	queue ip sw1 "addr add 198.18.1.$(($2 + 1))/31 dev h$1p1"
	queue ip "$1" "addr add 198.18.1.$2/31 dev p1"
	queue ip "$1" "route add 198.18.1.0/24 via 198.18.1.$(($2 + 1))"
	queue_run && mpnic_up "$1" && asks_once "$1"
}

by_offset()
{
	unlisted 1 102 && unlisted 2 104 && answers 1 "${ADDR[2]}"
}

# Downwards, and with a borrow between the words of the address.
by_ipv6_offset()
{
	local h

	ADDR6[1]=fd00:100::ffff:8 ADDR6[2]=fd00:100::1:0:8
	for h in 1 2; do
		queue ip "$h" "link del mp0"
		with_ipv6 "$h" 1 fd00:19:1
	done
	queue_run && mpnic_up 1 && mpnic_up 2 && asks_once 2 && answers 2 "${ADDR6[1]}"
}

irregular()
{
	unlisted 3 200 && wait_for 20 settled 3 2 &&
		doctor_says 3 'warning: [^:]*: [^:]*only on plane 0.*Peers='
}

# All namespaces share a CPU's backlog, which a burst of questions would overflow.
raise_limit core/netdev_max_backlog 10000
listed_up 2 hosts=5 planes=2
on 5 mpctl peer add mp0 "${PORT_ADDR[4,0]}" "${PORT_ADDR[5,0]}" >/dev/null
for h in 1 2 3 4; do
	asks_once "$h"
done
check "two hosts that list others find each other" looked_up 1 "${ADDR[2]}"
check "a third host hears nothing of it" status_is 3 peers 2
check "they use every plane" wait_for 10 settled 1 2
check "IPv6 is found over IPv4 planes" looked_up 2 "${ADDR6[1]}"
check "a relay finds a host that lists it" answers 4 "${ADDR[3]}"
check "a relay is found without a search" unsearched 1 "${ADDR[4]}"
check "so is one that lists itself" looked_up 1 "${ADDR[5]}"
check "an address in a VLAN is found" in_vlan
check "and one that two VLANs share" in_two_vlans
check "so is any of 600 addresses" many_addresses
check "a late copy of a question is not relayed again" relayed_once
heal late from=none to=4
check "an accelerated address is found" accelerated
check "one of a host without mpnic costs no search" lacks_mpnic
check "an address that was never announced is searched for" unannounced
check "an address that moves is found at its new host" moves
check "a wrong announcement only delays the search" wrong_owner
check "a scan is limited, and hinders no other lookup" scan_is_limited
check "broadcast reaches a host that was never met" broadcast_reaches_stranger
check "a duplicate IPv6 address on such a host is detected" duplicate_is_detected
fault blackhole plane=0 to=all
check "a new peer is found while the listed addresses' plane is dead" answers 3 "${ADDR[1]}"
check "a host can even start then" starts_without_plane_0
heal blackhole plane=0 to=all
on 4 mpctl delete mp0
check "the first relay may be down" alone 5 10.9.0.50
check "running traffic needs neither" outlives_relays
check "nor does a known peer's new address" known_peer_is_found
check "doctor says that no listed host answers" doctor_says 1 'no listed host answers'
check "a relay that restarts learns all again, and serves alone" relay_returns
check "hosts may list a relay by different IP versions" mixed_versions

for h in 1 2 3 4; do
	queue ip "$h" "link del mp0"
done
fault blackhole plane=0 to=all
check "without a list or plane 0, a peer is found if its addresses lie as ours do" by_offset
heal blackhole plane=0 to=all
check "doctor then asks for no list" not doctor_says 1 'only on plane'
check "it warns of a peer whose addresses do not" irregular
fault blackhole plane=0 to=all
check "which a common peer finds" if_repeated 1 "${ADDR[3]}"
check "IPv6 addresses may lie as ours do, too" by_ipv6_offset
tap_done
