#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Hosts that are cabled to each other. A port that rightly leads elsewhere is no fault, and
# one that leads nowhere is.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

healthy()
{
	soon says 1 0 '2 of 2 planes healthy' check && soon says 1 0 '^Nothing is wrong.$' doctor
}

fabric_up preset=pair planes=2
check "pair: both cables carry traffic" wait_for 15 settled 1 2
fabric_up preset=ring hosts=2
check "and so do two that cross" wait_for 15 settled 1 2

fabric_up preset=triangle
check "triangle: a neighbour is reached by its cable" wait_for 15 uses 1 2 0
check "the idle port is up, and was never isolated" eval 'plane_is 1 1 up && never_isolated 1'
check "so is the other neighbour" wait_for 15 uses 1 3 1
check "a flow arrives whole" bulk
check "check and doctor find nothing" healthy
check "cabling draws it" soon says 1 0 \
	$'straight to a host.*\n  p0 .plane 0. --- h2 .plane 1.\n  p1 .plane 1. --- h3 .plane 0.$' cabling
check "ping accepts the port that leads elsewhere" soon says 1 0 'p1 .* leads to other hosts' ping h2 --count 3
check "why tells what a farther host needs" soon says 1 3 'no route leads beyond.*FRR' why 198.18.100.8
fault blackhole plane=1 to=1
check "a dead cable is not healthy" soon says 1 1 '1 of 2 planes healthy' check
check "cabling names it" soon says 1 1 'port p1 has carrier and hears no host' cabling
heal blackhole plane=1 to=1

# Host 1's two cables trade places.
fault carrier plane=all
queue ip sw "link set h1p0 master c3p0"
queue ip sw "link set h1p1 master c1p0"
heal carrier plane=all
check "cables that are moved are followed" wait_for 15 eval 'uses 1 2 1 && uses 1 3 0'
ip -n h2 link del mp0
PORTS=(p1 p0)
mpnic_up 2
check "and so is a neighbour that changes its identity and its ports' order" soon says 1 0 \
	'straight to a host.*p1 .plane 1. --- h2 .plane 0.$' cabling

fabric_up preset=ring hosts=4 routing=frr variant=wire
check "ring: the opposite host is reached both ways round" wait_for 30 uses 1 3 all
check "check and doctor find nothing" healthy
check "a neighbour is reached by its own cable alone" avoids 1 2 1
check "hosts that merge segments forward a flow whole" bulk to=3
daemon_start 1
check "mpnicd finds both planes healthy" soon eval 'verdict_is 1 0 healthy && verdict_is 1 1 healthy'
daemon_stop 1
cut_queue 2 0
check "a cable on the way is cut, and nothing is lost" paced to=3
check "its two ends meet the long way round" wait_for 30 uses 2 3 1
cut_queue 2 0 heal
queue_run
check "when it is mended, both ways serve again" wait_for 30 uses 1 3 all
nsbatch <<<$'netns h2\nsysctl ipv4/ip_forward 0'
check "a host that does not forward is reported" soon says 1 0 'fabric behind p0.*IP forwarding' doctor
check "on that host, doctor names the setting" soon says 2 1 'IPv4 forwarding is off on port p0' doctor
on 2 sh -ec "$(sed -n 's/.*fix: //p' <<<"$SAID")" >/dev/null
check "which mends it" wait_for 30 uses 1 3 all
ip -n h2 -4 addr flush dev p0
check "a port that FRR does not use is named" soon says 2 1 'port p0 has no route while others' doctor
tap_done
