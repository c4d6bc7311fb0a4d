#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Three idle hosts with mpnicd and no configured device: blame, hold-downs, and
# what happens when the daemon itself is in trouble.
#
#   h1 ===+
#   h2 ===+=== 4 switched planes
#   h3 ===+
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

# plane_has HOST PLANE FIELD VALUE
plane_has()
{
	json_from on "$1" mpctl status mp0 -j && [[ ${JSON[devices.0.planes.$2.$3]-} == "$4" ]]
}

# why_says HOST PLANE REGEX
why_says()
{
	matches "$(as_host "$1" on "$1" mpctl why "$2")" "$3" 2>/dev/null
}

held_over()
{
	publishes "$1" '"plane":3,[^{]*"hold_ms":([0-9]+)' && HOLD=${BASH_REMATCH[1]} && ((HOLD > $2))
}

flap()
{
	local i

	for ((i = 0; i < $1; i++)); do
		fault_queue carrier plane=3
		heal_queue carrier plane=3
	done
	queue_run
}

# history_count HOST REGEX
history_count()
{
	grep -Ec "$2" "$TMP/h$1/run/history.jsonl"
}

recorded()
{
	history_count "$@" >/dev/null
}

# A process that spins is never asleep.
sleeps()
{
	[[ $(<"/proc/${DAEMON[$1]}/stat") == *') S '* ]]
}

warnings()
{
	history_count 1 '"priority":[0-4],.*"plane":3,'
}

# Emulation delays packets at random, so delay is left to the benchmark.
fabric_up hosts=3 variant=bare ping=0
for h in "${HOSTS[@]}"; do
	configure "$h" mp0.conf '[Policy]' LateUSec=200000 LeaseSec=3 RampSec=20 MinPlanes=3
done
daemon_start "${HOSTS[@]}"
check "idle hosts find each other, and judge their planes" eventually all_healthy "${HOSTS[@]}"

fault blackhole plane=0 to=2
fault blackhole plane=1 to=all
check "a black hole at a port: its host blames it" eventually verdict_is 2 0 local-port no-answer
check "the others blame that peer" eventually verdict_is 1 0 peer-port
check "and keep the plane at full weight" \
	eventually publishes 1 '"plane":0,"port_name":"p0","state":"up","weight":1000'
check "a black hole in a switch is the fabric's" eventually verdict_is 3 1 fabric
check "mpctl shows the daemon's verdict" eventually why_says 2 0 "host's port p0"
heal blackhole plane=0 to=2
heal blackhole plane=1 to=all
check "a plane that returns ramps up" eventually publishes 3 '"plane":1,[^{]*"up","weight":[1-9][0-9][0-9],'
check "all see it heal" eventually all_healthy "${HOSTS[@]}"
check "no healthy port was blamed" not grep -E '"plane":[1-3],.*"blame":"(local|peer)-port"' \
	"$TMP"/h?/run/history.jsonl

overflow 3 p0
fault carrier plane=2 from=3
kill -CONT "${DAEMON[3]}"
check "after an overflow of events it is right" eventually verdict_is 3 2 local-port carrier
check "links' events were lost" eventually overflowed 3 route
check "and so were the module's" eventually overflowed 3 mpnic
check "it does not spin" eventually sleeps 3
heal carrier plane=2 from=3
check "it hears later events" eventually recorded 3 'plane 2 .p2. is up'

ip -n h2 -6 route del fe80::/64 dev p0
check "a missing route is the port's fault" eventually verdict_is 2 0 local-port no-route
ip -n h2 -6 route add fe80::/64 dev p0
check "all see these heal" eventually all_healthy "${HOSTS[@]}"

before=$(warnings)
flap 10
check "ten flaps hold the plane down for a minute or more" eventually held_over 1 60000
check "the kernel shows it isolated" wait_for 40 plane_has 1 3 state isolated
check "with the reason" matches "$(on 1 mpctl status mp0)" 'flapping'
flap 10
check "twenty hold it longer" eventually held_over 1 $((2 * HOLD))
check "the port is blamed" eventually verdict_is 1 3 local-port flapping
check "with one warning" equal "$(warnings)" $((before + 1))
fault carrier plane=0
check "the floor of planes outranks the hold" wait_for 40 plane_has 1 3 state up
heal carrier plane=0
check "which then resumes" wait_for 40 plane_has 1 3 state isolated

isolations=$(history_count 2 '"plane":[0-2],.*isolated')
queue sh 1 "kill -STOP ${DAEMON[1]}"
check "a stopped daemon loses nothing" sparse
check "its hold-down lapses" wait_for 40 plane_has 1 3 state up
queue sh 1 "kill -CONT ${DAEMON[1]}"
check "nor does one that wakes" sparse
check "and it holds the plane again" wait_for 40 plane_has 1 3 state isolated

# Starved: at the lowest priority, on one CPU with a busy loop.
spawn 1 taskset 1 sh -c 'while :; do :; done'
taskset -p 1 "${DAEMON[1]}" >/dev/null
renice 19 "${DAEMON[1]}" >/dev/null
check "a starved daemon loses nothing" sparse
reap "$PID"
queue sh 1 "kill -KILL ${DAEMON[1]}"
check "a killed daemon loses nothing" sparse
daemon_stop 1
daemon_start 1
sparse --count=600 2>&1 &
traffic=$!
daemon_stop 1
daemon_start 1
check "nor does an upgrade" wait "$traffic"
check "no sound plane was isolated meanwhile" \
	equal "$(history_count 2 '"plane":[0-2],.*isolated')" "$isolations"
check "the new daemon finds the planes healthy" eventually verdict_is 1 0 healthy
tap_done
