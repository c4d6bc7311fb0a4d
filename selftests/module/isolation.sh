#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A fault takes out the paths that it breaks, in the direction that it breaks,
# and no others; several at once lose nothing.
#
# Hosts 1 and 2 share a leaf, and host 3 is on another.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

uplink()
{
	"$1" pair from=1,2 to=3
	"$1" pair from=3 to=1,2
}

same_leaf_keeps_it()
{
	uses 1 2 all && path_is 1 2 all up && plane_is 1 1 up
}

isolates_nothing()
{
	counters 1 && "$@" && counters 1 && carried all && gain_of isolations && equal "$VALUE" 0
}

# One of the two spines has the source port in use.
finds_good_spine()
{
	fault_queue spine parity="$1"
	paced && wait_for 15 settled 1 2
}

heavy_loss()
{
	fault_queue lossy loss=25
	for _ in {1..10}; do
		paced --count=1000 || return
		! saw_event 1 event=path plane=1 state=isolated reason=loss || return 0
	done
	return 1
}

small_mtu()
{
	isolates isolated/mtu jumbo &&
		wait_for 10 saw_event 1 event=path plane=1 state=isolated reason=mtu &&
		saw_trace mpnic_path_state 'plane[= ]1 .*isolated.*mtu'
}

# Small probes pass, and must not bring the path back.
stays_out()
{
	counters 1 && sparse && counters 1 && spared 1 && path_is 1 2 1 isolated/mtu
}

recover()
{
	queue_run
	wait_for 15 settled 1 2 2>/dev/null
	forget_events
}

# Unshaped, since a netem timer on a virtual CPU that stops would be a fault of its own.
fabric_up variant=bare hosts=3
watch_events 1

uplink fault_queue
check "a leaf loses its uplink: the stream to another leaf loses nothing" paced to=3
check "peers on other leaves avoid the plane" wait_for 10 comes_to 1 3 1 isolated/no-answer
check "peers on the same leaf keep it" wait_for 10 same_leaf_keeps_it
uplink heal

spawn 3 ping -q -b -i 0.05 198.18.100.255 &>/dev/null
fault_queue pair
check "one direction dies while broadcasts still arrive: nothing is lost" paced
check "the sender names the direction" wait_for 10 comes_to 1 2 1 isolated/no-answer/tx
check "so does its event" wait_for 10 saw_event 1 event=path name=h2 plane=1 direction=tx
check "the receiver names it too" wait_for 10 comes_to 2 1 1 up/none/rx
check "and goes on sending there" wait_for 10 uses 2 1 1
reap "$PID"
heal_queue pair
recover

for parity in 0 1; do
	check "spine $parity drops all: the plane stays in use through the other" \
		finds_good_spine "$parity"
	drops=$((${drops:-0} + $(fault_drops)))
	heal spine
done
check "the dead spines were met" holds "$drops > 0"

fault lossy plane=all to=1,2
check "all planes lose 1%: nothing is lost, and none isolated" isolates_nothing paced --count=1500
check "the planes did lose packets" holds "$(fault_drops plane=all) > 0"
heal_queue lossy plane=all to=1,2
recover

check "a plane that loses 25% is isolated for its loss, and nothing is lost" heavy_loss
heal_queue lossy
recover

queue ip 1 "link set p1 mtu 1500"
check "a port shrinks to 1500: isolated for its MTU, and jumbo frames arrive" small_mtu
queue ip 1 "link set p1 mtu 9000"
recover
fault_queue mtu
check "a hop shrinks to 1500: isolated for its MTU, and jumbo frames arrive" small_mtu
check "the path stays out under small packets" stays_out
heal mtu
check "it returns with the MTU" wait_for 15 settled 1 2

fault_queue oneway plane=0 to=2
fault_queue oneway plane=1,2 to=1
fault_queue carrier plane=3 from=2
check "no plane works both ways, yet nothing is lost" paced
check "nor on the way back" tcp from=2 to=1
heal_queue oneway plane=0 to=2
heal_queue oneway plane=1,2 to=1
heal_queue carrier plane=3 from=2
recover

fault blackhole plane=0,1
fault_queue blackhole plane=2
check "three planes die, one after another: nothing is lost" paced
heal blackhole plane=0
wait_for 15 uses 1 2 0 2>/dev/null
fault_queue blackhole plane=3
check "the fourth dies once the first is back: nothing is lost" paced

for underlay in 4 6; do
	fabric_up variant=bare planes=2 underlay=$underlay
	# With both neighbours known, both addresses answer in the same round.
	pings 1 "${PORT_ADDR[2,1]}" -c 1
	for kind in blackhole mtu; do
		fault_queue $kind
		check "ports have IPv$underlay and link-local addresses, and $kind takes a plane out" \
			isolates isolated jumbo
		heal $kind
		check "it returns" wait_for 15 settled 1 2
	done
done

fabric_up variant=routed
watch_events 1
fault_queue mtu
check "a router's hop shrinks to 1500: isolated for its MTU, and jumbo frames arrive" small_mtu
tap_done
