#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Planes join and leave a live device without loss, and a host may have
# several devices.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

lacks_plane()
{
	not plane_of "$1" "$2" state && status_is "$1" planes_up "$3"
}

# second HOST DEVICE NETWORK ARGUMENT...
second()
{
	on "$1" mpctl create "$2" "${@:4}" &&
		on "$1" ip -batch - <<<"addr add $3.$1/24 dev $2"$'\n'"link set $2 up"
}

# keeps_apart DEVICE NETWORK ARGUMENT...: its traffic arrives, and mp0 sees none of it.
keeps_apart()
{
	second 1 "$@" && second 2 "$@" && wait_for 10 pings 1 "$2.2" && counters 2 &&
		paced addr="$2.2" && counters 2 && holds "${GAIN[rx_packets]} < 100" &&
		counters 2 "$1" && holds "${COUNT[rx_packets]} >= 400"
}

fabric_up variant=switched
watch_events 1
check "the sender loses a plane in mid-stream, and no packet" amid paced on 1 mpctl plane del mp0 p1
check "the plane is gone from its status" lacks_plane 1 1 3
check "its removal is an event" wait_for 5 saw_event 1 event=plane plane=1 reason=no-plane
check "the peer stops using it" wait_for 10 path_is 2 1 1 down
check "the plane is added in mid-stream without loss" amid paced on 1 mpctl plane add mp0 p1
check "its arrival is an event" wait_for 5 saw_event 1 event=plane plane=1 state=up
check "it takes the free number, and carries traffic" wait_for 10 settled 1 2

check "the receiver loses a plane in mid-stream, and no packet" amid tcp on 2 mpctl plane del mp0 0
check "the sender avoids that plane" wait_for 10 avoids 1 2 0
on 2 mpctl plane add mp0 p0 --index 0 >/dev/null
check "and uses it again when the receiver has it back" wait_for 10 settled 1 2

check "a device with another fabric id shares the ports" \
	keeps_apart mp1 10.1.0 "${PORTS[@]}" --fabric-id 1
check "so does one with another UDP port" keeps_apart mp2 10.2.0 "${PORTS[@]}" --udp-port 7089
on 1 mpctl plane del mp0 p3 >/dev/null
on 2 mpctl plane del mp0 p3 >/dev/null
check "one with the same id and UDP port works on a port of its own" keeps_apart mp3 10.3.0 p3
json_from on 1 mpctl -j status
check "status lists all four" json_has devices.{0.ifname=mp0,1.ifname=mp1,2.ifname=mp2,3.ifname=mp3}
check "deleting one device costs its neighbour on the socket nothing" \
	amid paced on 2 mpctl delete mp1
tap_done
