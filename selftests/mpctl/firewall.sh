#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# doctor finds firewalls by their effect, with the plane and the direction, and blames none that
# lets the packets pass. Every fix is run as printed. doctor.sh has IPv4.
#
#   h1, h2, h3 === four switched planes, with IPv6 link-local addresses

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

LINE=$'[^\n]*'
UDP='firewall drops UDP port 6089'

finds()
{
	soon says 1 1 "$1" doctor
}

mends()
{
	run_fixes 'the firewall drops|has been put into' && soon says 1 0 '^Nothing is wrong.$' doctor
}

# No broadcast and no answer gets in, and no peer is known.
from_the_start()
{
	ip -n h1 link del mp0 && mpnic_up 1 && finds "$UDP into port p0.*into port p3"
}

blames_no_firewall()
{
	says 1 1 'plane 1: .*no answer.*plane 2: .*no answer' doctor && never_said 'the firewall'
}

fabric_up hosts=3 variant=bare
# shellcheck disable=SC2016
on 1 sh -c 'for p in 0 1 2 3; do ethtool -K p$p tso off; done' &>/dev/null

on 1 nft 'table inet strict {
	set ports { type inet_service; elements = { 22, 6089 }; }
	chain fabric { meta l4proto ipv6-icmp accept; udp dport @ports accept; }
	chain in { type filter hook input priority 0; policy drop;
		iifname vmap { p0 : jump fabric, p1 : jump fabric, p2 : jump fabric,
			p3 : jump fabric, mp0 : accept }; }; }'
check "a strict ruleset that lets the packets pass" soon says 1 0 '^Nothing is wrong.$' doctor

# The switch drops all of plane 1, and only UDP on plane 2, whose port is busy with what h1 drops.
fault blackhole plane=1 to=1
tc -n sw qdisc replace dev h1p2 clsact
tc -n sw filter add dev h1p2 egress pref 9 protocol ipv6 flower ip_proto udp dst_port 6089 action drop
on 1 nft 'insert rule inet strict in icmpv6 type echo-request drop'
spawn 2 ping -q -i 0.01 ff02::1%p2 >/dev/null
ip -n h1 neigh flush dev p1
check "black holes in the switch are no firewall" soon blames_no_firewall
unprivileged 'plane 2: '
check "nor without privilege" never_said 'the firewall'
reap
heal blackhole plane=1 to=1
tc -n sw filter del dev h1p2 egress pref 9

on 1 nft 'delete table inet strict; table inet guard {
	set blocked { type ifname . inet_service; elements = { p0 . 6089 }; }
	map ports { type ifname : verdict; elements = { p1 : drop }; }
	chain early { type filter hook prerouting priority -300; iifname . udp dport @blocked drop; }
	chain out { type filter hook postrouting priority 0; udp dport 6089 oifname vmap @ports; }; }'
on 1 ip6tables-legacy -A INPUT -i p2 -p udp -j REJECT
tc -n h1 qdisc add dev p3 clsact
tc -n h1 filter add dev p3 ingress pref 7 protocol ipv6 flower ip_proto udp dst_port 6089 action drop
check "a set, inbound" finds "$UDP into port p0 .plane 0, IPv6.${LINE}chain early of table inet guard"
check "a map, outbound" said "$UDP out of port p1${LINE}chain out of table inet guard"
check "ip6tables-legacy's REJECT" said "$UDP into port p2${LINE}chain INPUT of legacy table filter"
check "a filter of tc" said "$UDP into port p3${LINE}filter 7 of tc's ingress"
fixes=$SAID
check "without privilege, from counters" \
	soon unprivileged 'seems to drop UDP port 6089 into port p0' "$UDP out of port p1"
check "why gives that cause, and no advice about VLANs" \
	says 1 0 "Cause: +the $UDP out of port p1.*Next: +nft 'insert" why p1
SAID=$fixes
check "the fixes mend all four" mends

on 1 ip6tables-legacy -F
on 1 nft 'flush ruleset; table ip6 guard {
	chain in { type filter hook input priority 0; iifname p0 icmpv6 type nd-neighbor-advert drop;
		iifname p0 icmpv6 type nd-neighbor-solicit drop; }
	chain out { type filter hook output priority 0; oifname p1 meta l4proto ipv6-icmp drop; }; }'
ip -n h1 -batch - <<-END
	link add br0 up type bridge
	link set p2 master br0
	neigh flush dev p0
	neigh flush dev p1
END
ip -n h2 neigh flush dev p1
ip -n h3 neigh flush dev p1
check "neighbour discovery, in and out" \
	finds 'drops neighbour discovery into port p0.*drops neighbour discovery out of port p1'
check "a port that was put into a bridge" said 'port p2 has been put into bridge br0'
check "the fixes mend all three" mends

on 1 nft 'flush ruleset'
ip -n h1 -batch - <<-END
	link add bond0 up type bond
	link set p0 down
	link set p0 master bond0
END
check "a port in a bond" finds 'p0 has been put into bond bond0'
run_fixes 'has been put into'
ip -n h1 link set p0 mtu 9000
check "comes out again" soon says 1 0 '^Nothing is wrong.$' doctor

# Here a ping is given up only after more than a second.
fault late plane=all to=none delay=250000
on 1 nft 'table inet guard { chain in { type filter hook input priority 0; iifname p3 udp dport 6089 drop; }; }'
check "a firewall, where answers take 250 ms" finds "$UDP into port p3"
on 1 nft 'flush ruleset'
heal late plane=all to=none

on 1 ip6tables-nft -P INPUT DROP
check "a policy that drops all, from the start" from_the_start
check "is mended through iptables, which owns the table" said 'fix: ip6tables-nft -t filter -I INPUT'
check "for all planes" mends

tap_done
