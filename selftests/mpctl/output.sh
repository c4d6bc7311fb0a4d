#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What reaches people and programs: top in a terminal, colour, hostile text,
# names that are misspelt, events, a drain that waits, and the report.
#
#   h1 === four switched planes === h2; h1 also has mp1, on 32 dummy ports

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

KEY=000102030405060708090a0b0c0d0e0f
HOSTILE=$'a\e[2J\n"b\xc2\x9b\xff'
LINE=$'[^\n]*'

term()
{
	tmux -S "$TMP/tmux" -f /dev/null "$@"
}

shows()
{
	SAID=$(term capture-pane -p -e -t "$1") && said "${@:2}"
}

shows_all_planes()
{
	SAID=$(term capture-pane -p -t many) && said d{0..31}' ' 'WORST PEERS' 'LATEST EVENTS'
}

follows_kernel()
{
	spawn 1 mpctl -j events --follow &>"$TMP/kernel"
	soon has_text "$TMP/kernel" 'waiting for events' && heal blackhole &&
		soon has_text "$TMP/kernel" '"plane":1,"port_name":"p1","peer":"h2","blame":null,"symptom":null,"message":"plane 1 (p1) to h2: up"'
}

follows()
{
	spawn 1 mpctl events --follow >"$TMP/follow"
	soon has_text "$TMP/follow" mp0 && on 1 mpctl drain mp0 3 --reason 'new optics' &&
		soon has_text "$TMP/follow" 'new optics'
}

# Every key that a command prints is in the schema's page.
documented()
{
	local page command key missing=''

	# shellcheck disable=SC2016
	on 1 sh -c 'for c in status peers "peer list" why check doctor cabling events "ping h2 --count 1"
		do mpctl -j $c >"$1/out.$c" & done; wait; mpctl -j fleet "$1/out.status" >"$1/out.fleet"' - "$TMP"
	page=$(<"$SELFTESTS/../Documentation/json.md")
	for command in "$TMP"/out.*; do
		read -r SAID <"$command"
		said '^\{"schema":1,' && never_said '"error":' || return
	done
	for key in $(jq -r 'del(.. | .stats?) | paths | last | strings' "$TMP"/out.* | sort -u); do
		[[ $page == *"\`$key\`"* ]] || missing+=" $key"
	done
	[[ $key ]] && equal "$missing" ''
}

says_once()
{
	says 1 0 "$1" events && never_said "$1.*$1"
}

has_report()
{
	says 1 0 ^Wrote report "$TMP/report.tar.gz" && SAID=$(tar -xzOf "$TMP/report.tar.gz") &&
		said '"port_name":"p1"' 'Verdict: +Drained' 'driver: veth' &&
		never_said "$KEY"
}

(umask 077 && echo "$KEY" >"$MPNIC_CONFIG_DIR/key")
fabric_up create="--key-file $MPNIC_CONFIG_DIR/key"

check "a misspelt device gets the nearest" says 1 3 "device 'mp9'; did you mean 'mp0'" status mp9
check "a misspelt port gets the nearest" says 1 3 "port 'pp2'; did you mean 'p2'" drain mp0 pp2
check "a plane too high gets the nearest" says 1 3 'no plane 9, only 0-3; did you mean 3' why 9
check "a misspelt peer gets the nearest" says 1 3 "peer 'hh2'; did you mean 'h2'" ping hh2
check "check reports its own failure as unknown" says 1 3 "^UNKNOWN: .*did you mean 'mp0'" check mp9
check "completion offers planes and ports" says 1 0 $'\n3\np3$' --complete drain mp0

on 2 mpctl set mp0 --name "$HOSTILE"
on 1 mpctl drain mp0 2 --reason "$HOSTILE"
check "a reason stays text in a terminal" says 1 0 'drained .* by root: a\\x1b\[2J\\x0a"b\\xc2\\x9b\\xff' status
check "and in JSON" says 1 0 '"drain_reason":"a\\u001b\[2J\\n\\"b\\u009b\\\\xff"' status -j
check "a peer's name stays text" soon says 1 0 $'\n''a\\x1b\[2J\\x0a"b' peers
check "a pipe gets no colour" never_said $'\e'
check "why says who drained a plane and how to end it" says 1 0 'Drained by root.*Since: .*undrain mp0 2' why p2
on 2 mpctl set mp0 --name h2
on 1 mpctl undrain mp0 2

for i in {0..31}; do
	queue ip h1 "link add d$i up type dummy"
done
queue_run
on 1 mpctl create mp1 d{0..31} --fabric-id 1 2>/dev/null
ip -n h1 link set mp1 up
defer term kill-server
term new-session -d -s four -x 80 -y 24 'ip netns exec h1 mpctl top mp0; echo "exit $?"; sleep 99' \; \
	new-session -d -s many -x 80 -y 24 'ip netns exec h1 mpctl top mp1' \; \
	new-session -d -s colour 'ip netns exec h1 mpctl status mp0; sleep 99' \; \
	new-session -d -s plain 'NO_COLOR=1 ip netns exec h1 mpctl status mp0; sleep 99'
check "a terminal gets colour" soon shows colour $'\e\\[32mup'
check "unless NO_COLOR is set" soon shows plain $'^mp0: 4 of 4[^\e]* 3 +p3 +up[^\e]*$'
check "top fits 32 planes in 80x24" soon shows_all_planes
term resize-window -t many -x 100 -y 50
check "and gives each a row when the terminal grows" soon shows many $'\n'"31 d31 ${LINE}bit/s"
term resize-window -t many -x 30 -y 8
check "and says what does not fit when it shrinks" soon shows many '26 planes do not fit'
ip -n h1 link del mp1

load_start 1 2
check "top draws a bar for each plane under load" soon shows four " "{0..3}" p${LINE}[kM]bit/s$LINE#"
check "drain --wait returns once the plane is quiet under load" says 1 0 '^$' drain mp0 0 --wait --timeout 1m
check "and the peer then sends nothing there" avoids 2 1 0
check "and why there says whose drain it is" soon says 2 0 'drained by the peer' why h1
on 1 mpctl undrain mp0 0
fault blackhole
check "top shows the worst peer and the event" \
	soon shows four "WORST PEERS.*h2 +1 +1 ${LINE}no answer.*LATEST EVENTS.*plane 1 \(p1\) to h2: isolated"
term send-keys -t four q
check "q ends it" soon shows four 'exit 0'
check "without the daemon, events gives each path's latest change" \
	says 1 0 'mpnicd keeps the history.*plane 1 \(p1\) to h2: isolated, no answer' events
check "and follows the kernel, in the same form" follows_kernel
reap

spawn 1 mpnicd 2>/dev/null
check "status uses the daemon's verdicts" soon says 1 0 '"daemon":true.*"blame":"healthy"' status -j
check "events --follow prints what happens next" follows
check "events --since leaves out what is older" says 1 0 '^$' events --since '2999-01-01 00:00'
check "every JSON key is documented" soon documented
check "the report holds the state, and not the key" has_report
check "a host without RDMA hears so once" says_once 'no port has a RoCE device'
reap

# A peer that ignores drains, slowed so that it goes on for minutes.
json_from on 1 mpctl -j status
ip -n h2 link del mp0
tc -n h2 qdisc replace dev p0 root tbf rate 200kbit burst 10kb limit 10mb
spawn 2 forge --key "$KEY" --send cell --count 65536 "${JSON[devices.0.planes.0.addresses.0]}" p0
check "drain --wait names the peer that still sends" soon says 1 6 \
	'plane 0 \(p0\) is drained but not quiet: forge0 still sends' drain mp0 0 --timeout 100ms --force

tap_done
