#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Addresses that stay on a bond, a VLAN or a port take the planes, and else the old way.
#
#   h1 bond1 ---+--- e0.7 h2      h1 p0..3 ==== four planes ==== p0..3 h2
#               +--- e0   h3, which has no mpnic
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/accel.sh
. "$SELFTESTS/lib/accel.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

COUNT_OF_PINGS=12

# burst ADDRESS [OPTION of ping...]: all are answered. GAIN is that of host 1's device.
burst()
{
	counters 1 && matches "$(peek 1 ping -nq -c "$COUNT_OF_PINGS" -i 0.005 -W 2 "${@:2}" "$1")" \
		" $COUNT_OF_PINGS received, 0% " && counters 1
}

by_planes()
{
	burst "$@" && holds "${GAIN[tx_packets]} >= $COUNT_OF_PINGS" &&
		holds "${GAIN[rx_packets]} >= $COUNT_OF_PINGS"
}

by_all_planes()
{
	by_planes "$@" && carried all
}

# A few frames of the device's own may pass meanwhile.
the_old_way()
{
	burst "$@" && holds "${GAIN[tx_packets]} < $COUNT_OF_PINGS / 2"
}

# Whatever is queued happens in mid-stream. A change of way may reorder.
loses_nothing()
{
	stream_run "$1" paced "${@:2}" --count 500 --interval 2000 &&
		equal "${STREAM[lost]} ${STREAM[duplicated]} ${STREAM[corrupt]}" '0 0 0'
}

full_segments()
{
	counters 1 && stream_ok tcp paced "$@" --count 40 --interval 2000 --size 30000 --fixed &&
		counters 1 && carried all && equal "${GAIN[tx_cut]} cut" '0 cut'
}

# datagrams_gain PORT[,OPTION of socat] CONDITION: sends 100.
datagrams_gain()
{
	counters 1 && peek 1 socat -u -b 1 /dev/zero,readbytes=100 "UDP-SENDTO:${ADDR[2]}:$1" &&
		counters 1 && holds "${GAIN[tx_packets]} $2"
}

# Without scatter-gather, the pod's segments can be merged only as a list.
from_pod()
{
	ip netns add pod && NAMESPACES+=(pod) || return
	queue ip 1 "link add pod index 900 up type veth peer name eth0 netns pod"
	queue ip 1 "addr add 192.0.2.1/24 dev pod"
	queue ip pod "link set eth0 up"
	queue ip pod "addr add 192.0.2.2/24 dev eth0"
	queue ip pod "route add default via 192.0.2.1"
	queue_run && ip netns exec pod ethtool -K eth0 sg off tso off >/dev/null &&
		peek 1 sh -ec "ethtool -K pod gro on; echo 1 >/proc/sys/net/ipv4/ip_forward
			nft 'table ip pod { chain out { type nat hook postrouting priority 100;
				ip saddr 192.0.2.2 snat to ${ADDR[1]}; }; }'" && counters 1 &&
		stream_ok tcp paced from=pod --count 100 --interval 2000 --size 60000 --fixed &&
		counters 1 && carried all && holds "${GAIN[tx_bytes]} > 5000000" &&
		equal "${GAIN[tx_drop_malformed]} dropped" '0 dropped'
}

names_hop_limit()
{
	nsbatch <<<$'netns h1\nsysctl ipv4/ip_default_ttl 255' &&
		says 1 0 'old way.*net.ipv4.ip_default_ttl is 255' why "${ADDR[2]}" &&
		says 1 1 'sysctl -w net.ipv4.ip_default_ttl=64' doctor &&
		nsbatch <<<$'netns h1\nsysctl ipv4/ip_default_ttl 64'
}

by_other_source()
{
	queue ip 1 "addr add 198.18.100.96/32 dev bond1"
	queue ip 2 "route add 198.18.100.96 dev p3"
	queue_run && soon by_planes 198.18.100.98 -I 198.18.100.96 && the_old_way 198.18.100.98
}

stays_encrypted()
{
	local address

	queue ip 2 "link add sec link e0 up type macsec"
	queue ip 2 "link add sec.9 link sec up type vlan id 9"
	queue ip 2 "addr add 198.18.100.94/32 dev sec"
	queue ip 2 "addr add 198.18.100.95/32 dev sec.9"
	queue sh 2 "sysctl -qw net.ipv4.conf.all.rp_filter=0"
	queue_run || return
	for address in 198.18.100.9{4,5}; do
		says 1 0 'old way.*no peer claims' why "$address" || return
	done
	ip -n h2 link del sec
}

# As a container on the device might, to reach the peer's other interfaces.
marked_frame_is_dropped()
{
	ip -n h1 neigh add fe80::9 lladdr 03:6d:70:6e:69:63 dev mp0 && counters 1 || return
	peek 1 bash -c 'echo >/dev/udp/fe80::9%mp0/9' && counters 1 && gained tx_drop_malformed
}

settings()
{
	peek 1 sh -c 'ip -o addr; ip route show table all; ip -6 route; ip rule; tc qdisc' |
		grep -v mp0
}

# outlives FAULT [OPTION of stream...]: it strikes all planes.
outlives()
{
	fault_queue "$1" plane=all
	stream_ok tcp paced "${@:2}" --count 300 --interval 2000 --size 30000 --wait 20000
}

# move_address ADDRESS FROM TO: as keepalived does.
move_address()
{
	queue ip "$2" "addr del $1/24 dev ${OLD[$2]}"
	queue ip "$3" "addr add $1/24 dev ${OLD[$3]}"
	queue ip 1 "neigh flush to $1"
	queue_run
}

# One kernel has one module, so each host rewrites the version in what it receives.
NEXT_VERSION='table inet version { chain in { type filter hook input priority 0;
	udp dport 6089 @th,160,4 set 3; }; }'

upgrade_queue()
{
	queue sh "$1" "ip link del mp0"
	queue sh "$1" "$2"
	accelerate_queue "$1"
}

hears_other_version()
{
	the_old_way "${ADDR[2]}" && holds "${COUNT[rx_drop_version]} > 0"
}

fabric_up over=none hosts=3 underlay=4
old_network bond vlan port
for h in 1 2; do
	nsbatch <<<"netns h$h"$'\n'"sysctl ipv4/conf/all/rp_filter 1"
done
# Only conntrack admits host 1's answers, and only on the old interface.
peek 1 nft 'table inet old { chain in { type filter hook input priority 0;
	icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept;
	iifname bond1 ct state established accept; iifname { bond1, mp0 } drop; }; }'
before=$(settings)

accelerate 1 || die "cannot accelerate"
accelerate_queue 2
check "a stream loses nothing while its receiver joins" loses_nothing udp
check "then it takes every plane, through strict rp_filter and conntrack" \
	soon by_all_planes "${ADDR[2]}"
check "so does IPv6" soon by_planes "${ADDR6[2]}"
check "and a socket that is bound to the bond" by_planes "${ADDR[2]}" -I bond1
check "addresses, routes, rules and qdiscs are as they were" equal "$(settings)" "$before"
check "a host without mpnic is reached the old way" the_old_way "${ADDR[3]}"
check "what speaks of the link stays on it" the_old_way "${ADDR[2]}" -t 255
check "datagrams take the planes" datagrams_gain 4792 '>= 100'
check "but not those of RoCE" datagrams_gain 4791 '< 50'
check "or mpnic's own, whatever their socket" datagrams_gain 6089 '< 50'
# SO_TIMESTAMPING with SOF_TIMESTAMPING_TX_HARDWARE.
check "or those that the NIC is to stamp, as PTP's" datagrams_gain 319,setsockopt-listen=1:37:i1 '< 50'
check "the device takes no diverted frame from above" marked_frame_is_dropped
check "why tells the one" says 1 0 'is accelerated: .* to h2, .* bond1. h2 answers' why "${ADDR[2]}"
check "and the other" says 1 0 'old way, through bond1, because no peer claims' why "${ADDR[3]}"
check "and that a hop limit of 255 by default bars all" names_hop_limit
check "and what is outside" says 1 0 'through p1, because it is outside' why "${PORT_ADDR[3,1]}"

check "a packet of the old MTU passes whole" by_planes "${ADDR[2]}" -M 'do' -s 8972
check "a larger one is refused as before" \
	refuses 'too long' peek 1 ping -c 1 -M 'do' -s 8973 "${ADDR[2]}"
check "a datagram that needs fragments keeps the old way" the_old_way "${ADDR6[2]}" -s 20000
check "TCP's full segments are made to fit, and not cut" full_segments
check "over IPv6 too" full_segments addr="${ADDR6[2]}"
check "what GRO has chained, and NAT has given our address, takes the planes" from_pod
fault_queue blackhole plane=1
check "a plane's death loses nothing" stream_ok udp paced --count 500 --interval 2000
heal blackhole plane=1

# Were the device's hold to keep TCP's packets, they could not be sent again the old way.
set_hold 1 60
check "TCP outlives the death of all planes" outlives blackhole
check "why says so" says 1 0 'old way.*h2 claims it, but cannot be reached' why "${ADDR[2]}"
heal blackhole plane=all
check "traffic returns to the planes" wait_for 20 by_planes "${ADDR[2]}"

check "TCP over IPv6 outlives the death of one direction" outlives oneway addr="${ADDR6[2]}"
fault oneway plane=all from=2 to=1
ip -n h2 link del mp0
heal_queue oneway plane=all from=2 to=1
heal oneway plane=all
check "a peer that is back without mpnic, and said nothing, is reached" the_old_way "${ADDR[2]}"

(umask 077 && echo "${LAB_KEY//[0-9]/7}" >"$TMP/other.key")
accelerate_queue 2 '' --key-file "$TMP/other.key"
check "a stream loses nothing while its receiver joins with another key" loses_nothing udp
check "and stays on the old way" the_old_way "${ADDR[2]}"
on 2 mpctl set mp0 --key-file /etc/mpnic/fabric.key >/dev/null
check "until the key is right" soon by_planes "${ADDR[2]}"

echo "$NEXT_VERSION" >"$TMP/version.nft"
upgrade_queue 2 "nft -f $TMP/version.nft && ip netns exec h1 nft -f $TMP/version.nft"
check "a connection outlives its receiver's upgrade to another wire version" loses_nothing tcp
check "the two versions talk the old way" soon hears_other_version
upgrade_queue 1 "nft delete table inet version && ip netns exec h2 nft delete table inet version"
check "nothing is lost when the sender follows" loses_nothing udp
check "and then they take the planes again" soon by_planes "${ADDR[2]}"

# The old way brings the second to e0.7, where rp_filter lets it in. On p3 it would not.
queue ip 2 "addr add 198.18.100.99/24 dev e0.7"
queue ip 2 "addr add 198.18.100.98/32 dev p3"
queue_run
check "a new address takes the planes" soon by_planes 198.18.100.99
check "but not one whose own interface would drop the packets" \
	eval 'burst 198.18.100.98 && the_old_way 198.18.100.98'
check "though it does from a source that the interface admits" by_other_source
check "nor one on MACsec, or on top of that" stays_encrypted
move_address 198.18.100.99 2 3
check "an address that moves to a host without mpnic is followed at once" the_old_way 198.18.100.99

queue sh 2 "mpctl set mp0 --accelerate 198.18.100.4/30,198.18.0.0/24 >/dev/null"
check "a stream loses nothing when its receiver narrows its network" loses_nothing udp
check "why names that" says 1 0 "Accelerate= of h2 does not hold .* ${ADDR[1]}" why "${ADDR[2]}"
check "a peer's claim outside our networks counts for nothing" the_old_way "${PORT_ADDR[2,0]}"

for bad in 10.0.0.0/8,198.18.0.2/24 '198.18.0.0/24 198.18.0.0/16' ''; do
	check "'$bad' is refused" rejects 2 -accelerate peek 1 mpctl set mp0 --accelerate "$bad"
done
check "and nothing of them is applied" says 1 0 "Accelerates ${NETWORKS/,/.*}" status
ip -n h1 route add 203.0.113.0/24 via "${PORT_ADDR[3,0]}"
check "a router of the planes is left out by name" \
	says 1 0 "${PORT_ADDR[3,0]} is a router" set mp0 --accelerate '198.18.0.0/24, FD00:100::/64,'
check "why knows it" says 1 0 'because it is a router' why "${PORT_ADDR[3,0]}"
check "a drain warns of the other routes" \
	says 1 0 'routes still use p0.*: 198.18.0.0/24 dev p0, 203.0.113.0/24 dev p0$' drain mp0 0
on 1 mpctl undrain mp0 0 >/dev/null
check "and of none where there are none" says 1 0 '^$' drain mp0 1
on 1 mpctl undrain mp0 1 >/dev/null

# From here on the address is that of a plane's port, and so the outer packets' too.
check "a port's own address takes every plane" soon by_all_planes "${PORT_ADDR[2,0]}"
fault_queue carrier plane=0
check "and loses nothing with that very port" \
	stream_ok udp paced addr="${PORT_ADDR[2,0]}" --count 500 --interval 2000
heal carrier plane=0
wait_for 10 peek 1 ping -c 1 -W 1 -t 255 "${PORT_ADDR[2,0]}" >/dev/null
queue ip 2 "link del mp0"
check "a stream loses nothing when its receiver's device is deleted" \
	loses_nothing udp addr="${PORT_ADDR[2,0]}"

# No broadcast crosses routed planes. The second address says nothing of its host's ports.
fabric_up over=none variant=routed hosts=3
old_network port port port
for h in 1 2 3; do
	accelerate_queue "$h"
done
queue ip 2 "addr add 198.18.100.77/24 dev e0"
queue_run
check "on routed planes, an owner is found by its host bits" soon by_all_planes "${ADDR[2]}"
queue sh 1 "mpctl peer add mp0 ${PORT_ADDR[3,0]}"
queue sh 2 "mpctl peer add mp0 ${PORT_ADDR[3,0]}"
queue_run
counters 3
check "or through a listed host" soon by_all_planes 198.18.100.77
check "which has been told of the address" eval 'counters 3 && gained relay_lookups'
move_address 198.18.100.77 2 3
check "an address that moves to another peer takes the planes there" soon by_planes 198.18.100.77
ip -n h2 addr add 198.18.100.77/24 dev e0
check "one that two peers have is left to the old network" wait_for 10 the_old_way 198.18.100.77
check "why names that" says 1 0 'old way.*both h[23] and another peer' why 198.18.100.77
ip -n h2 addr del 198.18.100.77/24 dev e0
check "until one of them gives it up" soon by_planes 198.18.100.77

queue ip 1 "link add red up type vrf table 10"
queue ip 1 "link set e0 master red"
queue ip 1 "addr replace ${ADDR6[1]}/64 dev e0 nodad"
queue_run
check "an address in a VRF takes the planes" soon by_planes "${ADDR[2]}" -I red
check "also one of IPv6" soon by_planes "${ADDR6[2]}" -I red
check "why looks in the VRF" says 1 0 'is accelerated: .* to h2, .* e0' why "${ADDR[2]}"
# Were host 2 to claim it, packets would reach the wrong tenant.
queue ip 2 "link add blue up type vrf table 11"
queue ip 2 "link add tenant link e0 up master blue type vlan id 8"
queue ip 2 "addr add ${ADDR[2]}/24 dev tenant"
queue_run
check "an address that is in two VRFs goes the old way" wait_for 10 the_old_way "${ADDR[2]}" -I red

ip -n h1 link set e0 nomaster
soon by_planes "${ADDR[3]}"
queue ip 3 "link set e0 down"
queue ip 3 "link set e0 name e1 up"
check "a connection outlives the renaming of its old interface" loses_nothing tcp to=3 --wait 20000
check "which then takes the planes" soon by_planes "${ADDR[3]}"
queue sh 1 "rmmod mpnic"
check "a stream loses nothing when the module is removed" loses_nothing udp to=3
tap_done
