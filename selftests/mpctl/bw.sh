#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# mpctl bw: whom it names, and what it leaves alone. The benchmark has its accuracy.
#
#   h1 === 3 planes of 20 Mbit/s, with IPv4 alone === h2
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

BRIEF=(bw h2 --time 600ms)

# measures CODE ARGUMENT...: leaves the answer in JSON.
measures()
{
	says 1 "$1" '^\{"schema"' -j "${BRIEF[@]}" "${@:2}" && json_read "$SAID"
}

# Each host has had plane 1 drained since before they met, so its address is unproven.
names_drained()
{
	measures 1 && json_has planes.{0,2}.slow=false planes.1.tx.slow=true planes.1.rx.slow=false \
		planes.1.reason=drain
}

documented()
{
	local page key missing=''

	page=$(<"$SELFTESTS/../Documentation/json.md")
	for key in "${!JSON[@]}"; do
		[[ ${key##*.} == [0-9]* || $page == *"\`${key##*.}\`"* ]] || missing+=" $key"
	done
	[[ $key ]] && equal "$missing" ''
}

is_loading()
{
	counters 1 && gained plane0_tx_load_bytes
}

stream_is_spared()
{
	counters 1
	spawn 1 mpctl bw h2 --time 20s >/dev/null
	LOADER=$PID
	wait_for 10 is_loading && stream_ok udp sparse && stream_ok udp paced --interval=2000 --count=500
}

stops_when_killed()
{
	kill -KILL "$LOADER" && wait "$LOADER"
	nap 0.3
	counters 1 && nap 1 && counters 1 && gain_of tx_load_bytes && equal "$VALUE" 0 &&
		gain_of rx_load_bytes && equal "$VALUE" 0
}

# meanwhile CODE REGEX COMMAND...: what a long run says when the command strikes.
meanwhile()
{
	local status=0

	counters 1
	spawn 1 timeout 30 mpctl bw h2 --plane 0 --time 20s &>"$TMP/said"
	wait_for 10 is_loading && "${@:3}" || return
	wait "$PID" || status=$?
	equal "$status" "$1" && matches "$(<"$TMP/said")" "$2"
}

fabric_up planes=3 rate=20 mtu=1500 underlay=4only ping=0
on 1 mpctl drain mp0 1
on 2 mpctl drain mp0 1
fault slow rate=10
wait_for 10 reaches 1 2 || die "the hosts did not meet"

# While the guest is starved of CPU, mpctl rightly names no plane.
check "a drained port of half the speed is named, with its direction" soon names_drained
check "every JSON key is documented" documented
check "the plane is still drained" plane_is 1 1 drained
check "the other host sees it on the way in" \
	soon says 2 1 'Plane 1 \(p1\) is slow on the way in: .*bit/s, where others pass' \
	bw h1 --time 600ms --plane p0,1
printf '[Device]\nPorts=p0 p1 p2\n[Policy]\nMixedSpeeds=yes\n' >"$MPNIC_CONFIG_DIR/mp0.conf"
check "MixedSpeeds= excuses it" says 1 0 'not compared.*MixedSpeeds' "${BRIEF[@]}" --plane 0,1
rm "$MPNIC_CONFIG_DIR/mp0.conf"
heal slow
check "once mended it passes, on several threads too" \
	says 1 0 $'\n +1 +p1 .*Mbit/s.*drained' "${BRIEF[@]}" --plane 0,1 --threads 2

cp "$(command -v mpctl)" "$TMP" && chmod 755 "$TMP" "$TMP/mpctl"
check "an ordinary user is refused" rejects 5 CAP_NET_ADMIN \
	peek 1 setpriv --reuid=65534 --regid=65534 --clear-groups "$TMP/mpctl" bw h2
check "so is a time without bound" says 1 2 'from 600ms to 20s' bw h2 --time 1h
check "and a plane that does not exist" says 1 3 'no plane 7' bw h2 --plane 0,7
check "the kernel takes each limit of a load or a train, and refuses what is past it" on 1 nlbounds

check "streams lose nothing under the load" stream_is_spared
check "a killed mpctl leaves no load behind" stops_when_killed
check "no path was isolated" never_isolated 1 2

fault_queue mtu plane=1 mtu=1400
fault oneway plane=2
check "planes that carry nothing get their causes" says 1 1 \
	'Plane 1 .*no full-size packet reaches.*Plane 2 .*nothing reaches the peer' "${BRIEF[@]}"
heal oneway plane=2
check "a plane that is removed meanwhile ends the run" \
	meanwhile 1 'Plane 0 .* failed' on 1 mpctl plane del mp0 0
on 1 mpctl plane add mp0 p0 --index 0
check "so does a peer that dies" meanwhile 1 'h2 answers on no plane' ip -n h2 link del mp0
tap_done
