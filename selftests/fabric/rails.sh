#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The devices of one host share a socket, and on a single rail their switches too.
# Each carries its own traffic and meets its own faults.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# by_mp1 COMMAND...: it succeeds, while mp1 uses all of its planes and mp0 none.
by_mp1()
{
	counters 1 mp0 || return
	for _ in {1..10}; do
		counters 1 mp1 && "$@" && counters 1 mp1 || return
		! carried all 2>/dev/null || break
	done
	carried all && counters 1 mp0 && spared all
}

isolated_on_mp1()
{
	pings 1 "${RAIL_ADDR[2,1]}" -c 8 && ask 1 peers mp1 h2.1 &&
		state_is devices.0.peers.0.paths.1 isolated/no-answer
}

across_rails()
{
	on 1 ping -n -q -c 1 -W 1 -I mp0 "${RAIL_ADDR[2,1]}"
}

for preset in multi-rail single-rail; do
	fabric_up preset=$preset ping=0
	wait_for 15 pings 1 "${RAIL_ADDR[2,1]}" -c 3 || die "mp1 does not reach its peer"
	check "$preset: a flow uses all planes of its own device, and no other" \
		by_mp1 bulk addr="${RAIL_ADDR[2,1]}"
	fault_queue blackhole plane=3
	check "$preset: a port of mp1 dies, and nothing is lost" paced addr="${RAIL_ADDR[2,1]}"
	check "$preset: mp1 isolates the plane" wait_for 15 isolated_on_mp1
	check "$preset: mp0 keeps all of its own" wait_for 15 uses 1 2 all
	if [[ $preset == multi-rail ]]; then
		check "$preset: the rails do not meet" not across_rails
	else
		check "$preset: a device reaches another GPU's" wait_for 15 across_rails
	fi
done
tap_done
