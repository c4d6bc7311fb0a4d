#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a host forwards stays in order, fragments included, and a flood of it does
# not crowd out the host's own traffic.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# A sender that moves between CPUs can overtake itself in the client's veth.
fragments()
(
	local before

	taskset -p 1 "$BASHPID" && wait_for 10 pings c1 "$1" -c 1 && snmp_of 2 "$2" &&
		before=$VALUE &&
		paced --unconnected --size=2000 from=c1 addr="$1" &&
		snmp_of 2 "$2" && holds "$VALUE > $before"
)

is_shedding()
{
	local name

	counters 1 || return
	for name in "${!COUNT[@]}"; do
		[[ $name != tx_drop_* ]] || ((!COUNT[$name])) || return 0
	done
	untrue "nothing was dropped"
}

fabric_up variant=codel
client_up 1280
# Whatever is taken for another flow overtakes a packet that waits for its repair.
fault lossy plane=0,1 loss=10
check "IPv4 datagrams stay in order, whole or in fragments" fragments "${ADDR[2]}" IpReasmOKs
check "so do IPv6 datagrams" fragments "${ADDR6[2]}" Ip6ReasmOKs

fabric_up variant=codel rate=2
client_up
blast_start c1 2 "${ADDR[2]}" --rate 200 --count 10000000
check "a routed flood is more than the planes carry, and is cut down" wait_for 30 is_shedding
check "local UDP beside it loses nothing" sparse
check "local TCP beside it goes on, in order" tcp
tap_done
