#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traffic finds whatever route still works, from a bounded set of source ports,
# and is held for as long as the device is told to.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# While another plane works a path has 32 source ports for probes, and the pings' channel 16.
MOST_PORTS=$((32 + 16))

has_probed()
{
	pings 1 "${ADDR[2]}" -c 8 -i 0.02 && counters 1 && holds "${COUNT[plane1_tx_control]} > $1"
}

ports_are_bounded()
{
	local ports

	counters 1 && wait_for 60 has_probed $((COUNT[plane1_tx_control] + 3 * MOST_PORTS)) &&
		ports=$(cut -d ' ' -f 3 "$TMP/sent" | sort -u | wc -l) &&
		holds "$ports > 1 && $ports <= $MOST_PORTS"
}

few_routes()
{
	fault_queue routes plane=all
	paced && holds "$(fault_drops plane=all) > 0"
}

# Longer than the default hold.
outage()
{
	fault blackhole plane=all
	nap 3
	heal blackhole plane=all
}

fabric_up variant=codel
set_hold 1 60
set_hold 2 60
check "each plane loses carrier in turn: nothing is lost" amid paced flap_in_turn 0.15 1
check "all of them are used again" wait_for 15 settled 1 2
check "with a longer hold, an outage of 3 s loses nothing" amid paced outage
wait_for 15 settled 1 2 || die "the planes did not return"
check "15 of 16 routes of every plane die at once: nothing is lost" few_routes

fabric_up variant=routed
wait_for 15 settled 1 2 || die "the planes did not come up"
fault blackhole
wait_for 15 comes_to 1 2 1 isolated || die "the path was not isolated"
spawn 1 tcpdump -Z root --immediate-mode -lnq -s 64 -Q out -i p1 udp >"$TMP/sent" 2>"$TMP/log"
wait_for 20 has_text "$TMP/log" listening || die "cannot watch the ports"
check "a dead plane is probed from a bounded set of source ports" ports_are_bounded
tap_done
