#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A fabric is closed by default, and its key changes under traffic.
#
#   h1 and h2 carry the stream, later under mpnicd === 2 planes === h3 is idle, or is left out
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

# The fingerprints are from: openssl mac -macopt hexkey:KEY -macopt size:8 SIPHASH
declare -A KEY=([a]=$LAB_KEY [b]=f0e1d2c3b4a5968778695a4b3c2d1e0f)
declare -A PRINT=([a]=15862a1c77cc6360 [b]=325ddc530035fa90)

# write_keys FILE NAMES: "ba" is key b, then key a.
write_keys()
{
	local i

	for ((i = 0; i < ${#2}; i++)); do
		echo "${KEY[${2:i:1}]}"
	done >"$1"
}

# has_keys HOST NAMES
has_keys()
{
	local second=''

	((${#2} == 1)) || second=${PRINT[${2:1}]}
	ask "$1" status && json_has devices.0.open=false "devices.0.key_fingerprints.0=${PRINT[${2::1}]}" &&
		equal "${JSON[devices.0.key_fingerprints.1]-}" "$second"
}

# by_set NAMES HOST...
by_set()
{
	local h

	write_keys "$TMP/step" "$1"
	for h in "${@:2}"; do
		peek "$h" mpctl set mp0 --key-file "$TMP/step" || return
	done
}

by_reload()
{
	local h

	for h in "${@:2}"; do
		write_keys "$TMP/h$h/etc/fabric.key" "$1"
		daemon_reload "$h" || return
	done
}

# rotate by_set|by_reload PAUSE OLD NEW HOST...
rotate()
{
	"$1" "$3$4" "${@:5}" && nap "$2" && "$1" "$4$3" "${@:5}" && nap "$2" && "$1" "$4" "${@:5}"
}

# It goes on for two seconds after the last step, which is longer than an old key lasts.
long_stream()
{
	paced "$@" --count=1200 --interval=4000
}

apart()
{
	not reaches "$1" "$2" -W 0.3 && not reaches "$2" "$1" -W 0.3
}

meet()
{
	wait_for 20 reaches "$1" "$2"
}

bare_device()
{
	ip -n "h$1" link add mp0 type mpnic && peek "$1" mpctl plane add mp0 p0 &&
		peek "$1" mpctl plane add mp0 p1 && address_device "$1" && queue_run
}

# The second is part of the promise.
out_in_a_second()
{
	nap 1 && apart 3 1
}

daemon_host()
{
	configure "$1" mp0.conf '[Device]' 'Ports=p0 p1' "Address=${ADDR[$1]}/24" "${@:2}"
}

# forge takes the place of host 3's device, whose UDP port it needs.
names_old_sender()
{
	local address=devices.0.planes.0.addresses.0 from

	ask 3 status && from=${JSON[$address]} && ask 1 status && ip -n h3 link del mp0 &&
		peek 3 forge --send old-version "${JSON[$address]}" p0 p1 &&
		says 1 1 "[^ ] at $from on plane 0 .p0. sent wire version 1" doctor &&
		said 'fix: upgrade mpnic on that host'
}

umask 077
fabric_up over=none hosts=3 planes=2 variant=bare
load_module || die "cannot load the module"

rm "$MPNIC_CONFIG_DIR/fabric.key"
check "with no key, create refuses and says how to make one" says 1 2 'mpctl key new$' create mp0 p0
check "and makes nothing" not ip -n h1 link show mp0
{ bare_device 1 && bare_device 2 && mpnic_up 3 --no-key --hold 5s; } || die "cannot make the devices"
check "devices from ip link add admit neither each other" apart 1 2
check "nor an open one" apart 1 3
check "and know no peer" status_is 1 peers 0
check "status says why" says 1 0 'mp0 has no key, so it admits no peer' status
check "check is critical" says 1 2 '^CRITICAL: mp0 has no key' check
check "doctor has the fix" says 1 1 'error: mp0: the device has no key.*mpctl key new.*--key-file' doctor
check "the hold is 2 s" status_is 1 hold_ms 2000
check "unless it is given" status_is 3 hold_ms 5000
peek 1 mpctl set mp0 --no-key --hold 1500ms
check "or set" status_is 1 hold_ms 1500
check "--no-key opens a device" meet 1 3
check "which status tells" says 1 0 'No key: anyone' status
by_set a 1 2
check "a key lets those in who have it" meet 1 2
check "and closes the device to the rest" out_in_a_second

by_set ab 3
check "status shows the fingerprints" says 3 0 "${PRINT[a]} .in use., ${PRINT[b]} .also accepted." status
check "and no key" never_said "${KEY[a]:8:8}|${KEY[b]:8:8}"
printf '%s\n' "${KEY[b]}" "${KEY[a]}x" >"$TMP/bad"
check "a bad key file is refused by name and line" says 3 2 "$TMP/bad:2: " set mp0 --key-file "$TMP/bad"
check "without its content" never_said "${KEY[a]:8:8}|${KEY[b]:8:8}"
check "and the keys in force stay" has_keys 3 ab

by_set a 3
meet 3 1 || die "host 3 does not join"
check "three steps by set lose nothing" amid long_stream rotate by_set 0.6 a b 1 2 3
check "a peer that was idle meanwhile loses nothing either" paced from=3 to=1
check "nor do steps back to back" amid long_stream rotate by_set 0 b a 1 2
check "an idle host with only the old key is out" apart 3 1
by_set a 3
check "and in again once it has the new one" meet 3 1
spawn 3 ping -q -i 0.02 "${ADDR[1]}" >/dev/null
rotate by_set 0 a b 1 2
check "a busy one is out within a second" out_in_a_second
reap
check "doctor names a host of wire version 1" names_old_sender

for h in 1 2; do
	daemon_host "$h"
	write_keys "$TMP/h$h/etc/fabric.key" b
done
daemon_start 1 2
check "three steps by reload lose nothing" amid long_stream rotate by_reload 0 b a 2 1
check "the last leaves one key" has_keys 1 a
check "the log has each change" logged 1 "now keyed with ${PRINT[a]}, by .*was keyed with ${PRINT[a]} and ${PRINT[b]}"
write_keys "$TMP/h1/etc/fabric.key" b
ip -n h1 link del mp0
check "a device that is made again takes the file as it is now" wait_for 40 has_keys 1 b
by_reload a 1
cp "$TMP/bad" "$TMP/h1/etc/fabric.key"
daemon_reload 1
check "a reload refuses a bad key file by name and line" logged 1 'fabric.key:2: .*keys in force stay'
check "and keeps the key" has_keys 1 a
daemon_stop 1 2
rm "$TMP/h1/etc/fabric.key"
daemon_start 1
check "a restart without the file keeps it too" has_keys 1 a

ip -n h1 link del mp0
check "a configuration without a key loads whole" eventually logged 1 'mp0 has no key.*mpctl key new'
check "with its address" matches "$(ip -n h1 -br addr show mp0 up)" "${ADDR[1]}"
check "check is critical for it" as_host 1 says 1 2 '^CRITICAL: mp0 has no key' check
check "and the host is not online" wait_for 20 test ! -e "$TMP/h1/run/online"
# Host 2's device came from ip link add, and so has that MTU.
daemon_host 1 NoKey=yes OutageHoldSec=3 MTU=1500
daemon_reload 1
peek 2 mpctl set mp0 --no-key
check "NoKey=yes opens it" meet 1 2
check "which the log tells" logged 1 'mp0 is now open to all'
check "check is then content" as_host 1 soon says 1 0 '^HEALTHY' check
check "OutageHoldSec= sets the hold" status_is 1 hold_ms 3000
tap_done
