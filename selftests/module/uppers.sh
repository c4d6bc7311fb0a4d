#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# VLAN, macvlan, ipvlan and bridge devices on top carry jumbo frames and detect
# duplicate IPv6 addresses, through a failover.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# make_upper KIND: up0 on both hosts.
make_upper()
{
	local h

	for h in 1 2; do
		case $1 in
		vlan) queue ip "$h" "link add up0 link mp0 type vlan id 7" ;;
		macvlan) queue ip "$h" "link add up0 link mp0 type macvlan mode bridge" ;;
		ipvlan) queue ip "$h" "link add up0 link mp0 type ipvlan mode l2" ;;
		bridge)
			queue ip "$h" "link add up0 address 02:00:00:00:07:0$h type bridge"
			queue ip "$h" "link set mp0 master up0"
			;;
		esac
		queue ip "$h" "link set up0 up"
		queue ip "$h" "addr add fd00:7::$h/64 dev up0 nodad"
	done
	queue_run && wait_for 10 pings 1 fd00:7::2 -c 3
}

# The largest message that the MTU of mp0 allows is never fragmented.
jumbo_through_failover()
{
	make_upper "$1" && pings 1 fd00:7::2 -c 3 -M 'do' -s 8850 && fault_queue blackhole &&
		isolates isolated jumbo addr=fd00:7::2
}

address_is()
{
	matches "$(ip -n h1 -o addr show dev up0 to "$1")" "$2"
}

# A host that heard its own solicitation again would give up a free address.
detects_duplicates()
{
	on 1 nsbatch <<<$'sysctl ipv6/conf/up0/accept_dad 1\nsysctl ipv6/conf/up0/enhanced_dad 0' &&
		on 1 ip -batch - <<<$'addr add fd00:7::99/64 dev up0\naddr add fd00:7::2/64 dev up0' &&
		wait_for 10 address_is fd00:7::2 dadfailed &&
		wait_for 10 address_is fd00:7::99 'scope global +[^a-z ]'
}

fabric_up variant=switched
for kind in vlan macvlan ipvlan bridge; do
	check "$kind: jumbo frames arrive through a failover" jumbo_through_failover "$kind"
	check "$kind: a duplicate IPv6 address is detected, and a free one is not" detects_duplicates
	heal_queue blackhole
	queue ip 1 "link del up0"
	queue ip 2 "link del up0"
	queue_run
	wait_for 10 uses 1 2 1 2>/dev/null
done
tap_done
