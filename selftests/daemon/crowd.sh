#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# More peers than mpnicd samples, and a leaf that loses its uplink.
#
#   h1: mpnicd ===+=== h2: 200 forged peers, as if behind the uplink
#   h3 ===========+
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

series()
{
	grep -c '^mpnic' "$TMP/h1/run/mpnic.prom"
}

# metric NAME CONDITION, of plane 1.
metric()
{
	local pattern="mpnic_$1[{]device=\"mp0\",plane=\"1\"[}] ([0-9]+)"

	[[ $(<"$TMP/h1/run/mpnic.prom") =~ $pattern ]] && holds "${BASH_REMATCH[1]} $2" 2>/dev/null
}

# Sets $PROBED, the peers that have been pinged.
probed_over()
{
	PROBED=$(on 1 mpctl peers mp0 -j | jsonflat | grep -c 'paths\.0\.pings [1-9]')
	((PROBED > $1))
}

fabric_up hosts=3 variant=bare over=none
{ load_module && mpnic_up 1 && mpnic_up 3 && json_from on 1 mpctl status -j; } ||
	die "cannot set up the hosts"
address=${JSON[devices.0.planes.0.addresses.0]}
configure 1 mp0.conf '[Policy]' LateUSec=200000
daemon_start 1
eventually all_healthy 1 || die "host 1 does not find host 3"
with_one=$(series)

spawn 2 forge --count 200 "$address" "${PORTS[@]}" >"$TMP/forge"
wait_for 60 grep -q ready "$TMP/forge" || die "the peers did not appear"
check "the sample rotates" wait_for 40 probed_over 10
check "and stays small" holds "$PROBED < 150"
check "metrics do not grow with peers" holds "$(series) <= $with_one + ${#PLANES[@]}"

fault blackhole plane=1 to=2
check "the one peer that still answers is found, and the fabric blamed" \
	eventually verdict_is 1 1 fabric no-answer
fault blackhole plane=1 to=3
check "without it there is not enough evidence" eventually verdict_is 1 1 unknown no-answer
check "a lasting outage is not taken for flapping" metric plane_flaps_total '<= 2'
heal blackhole plane=1 to=2,3
check "so the plane is back at once" eventually publishes 1 '"plane":1,[^{]*"up",[^{]*"hold_ms":0,'
tap_done
