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

# datagrams_gain PORT CONDITION
datagrams_gain()
{
	counters 1 && peek 1 bash -c "for _ in {1..20}; do echo >/dev/udp/${ADDR[2]}/$1; done" &&
		counters 1 && holds "${GAIN[tx_packets]} $2"
}

only_roce_stays()
{
	datagrams_gain 4791 '< 10' && datagrams_gain 4792 '>= 20'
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

# Were the device's hold to keep TCP's packets, they could not be sent again the old way.
outlives_planes()
{
	set_hold 1 60
	fault_queue blackhole plane=all
	stream_ok tcp paced --count 500 --interval 2000 --size 30000 --wait 20000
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
check "and so does RoCE" only_roce_stays
check "the device takes no diverted frame from above" marked_frame_is_dropped
check "why tells the one" says 1 0 'is accelerated: .* to h2, .* bond1. h2 answers' why "${ADDR[2]}"
check "and the other" says 1 0 'old way, through bond1, because no peer claims' why "${ADDR[3]}"
check "and what is outside" says 1 0 'through p1, because it is outside' why "${PORT_ADDR[3,1]}"

check "a packet of the old MTU passes whole" by_planes "${ADDR[2]}" -M 'do' -s 8972
check "a larger one is refused as before" \
	refuses 'too long' peek 1 ping -c 1 -M 'do' -s 8973 "${ADDR[2]}"
check "a datagram that would be fragmented passes" by_planes "${ADDR6[2]}" -s 20000
check "TCP's full segments are made to fit, and not cut" full_segments
check "over IPv6 too" full_segments addr="${ADDR6[2]}"
fault_queue blackhole plane=1
check "a plane's death loses nothing" stream_ok udp paced --count 500 --interval 2000
heal blackhole plane=1

check "TCP outlives the death of all planes" outlives_planes
check "why says so" says 1 0 'old way.*h2 claims it, but cannot be reached' why "${ADDR[2]}"
heal blackhole plane=all
check "traffic returns to the planes" wait_for 20 by_planes "${ADDR[2]}"

queue ip 2 "addr add 198.18.100.99/24 dev e0.7"
queue_run
soon by_planes 198.18.100.99
queue ip 2 "addr del 198.18.100.99/24 dev e0.7"
queue ip 3 "addr add 198.18.100.99/24 dev e0"
queue ip 1 "neigh flush to 198.18.100.99"
queue_run
check "an address that moves to a host without mpnic is followed" soon the_old_way 198.18.100.99

queue sh 2 "mpctl set mp0 --accelerate 198.18.100.4/30,198.18.0.0/24 >/dev/null"
check "a stream loses nothing when its receiver narrows its network" loses_nothing udp
check "why names that" says 1 0 "Accelerate= of h2 does not hold .* ${ADDR[1]}" why "${ADDR[2]}"
check "a peer's claim outside our networks counts for nothing" the_old_way "${PORT_ADDR[2,0]}"

for bad in 198.18.0.2/24 0.0.0.0/0 fe80::/64 198.18.0.0/24,198.18.0.0/16 ''; do
	check "'$bad' is refused" rejects 2 -accelerate peek 1 mpctl set mp0 --accelerate "$bad"
done
ip -n h1 route add 203.0.113.0/24 via "${PORT_ADDR[3,0]}"
check "a router of the planes is left out by name" \
	says 1 0 "${PORT_ADDR[3,0]} is a router" set mp0 --accelerate 198.18.0.0/24,fd00:100::/64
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
tap_done
