#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What an operator does to a configured device, and what mpnicd and mpctl make of it.
#
#   h1: mpnicd and mp0.conf === 3 planes === h2: no device; it serves as a container
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

export MPNIC_CONFIG_DIR=$TMP/h1/etc MPNIC_RUN_DIR=$TMP/h1/run

# link_shows NAME REGEX
link_shows()
{
	matches "$(ip -n h1 -o addr show "$1" up)" "$2"
}

fabric_up over=none variant=bare planes=3
load_module || die "cannot load the module"
configure 1 mp0.conf '[Device]' 'Ports=p{0..2} absent' Address=10.1.0.1/24
daemon_start 1
soon link_shows mp0 10.1.0.1 || die "the device was not made"

check "status counts a plane whose port is missing" soon says 1 0 '3 of 4 planes up' status
check "why explains it" says 1 0 'mp0 plane 3.*the plane has no port' why mp0 3
on 1 mpctl drain mp0 1
fault carrier
check "a drained port is seen to lack carrier" soon says 1 1 'port p1 has no carrier' doctor
check "reaching nobody outranks bad planes" says 1 3 '^UNKNOWN.*p1. drained: no carrier' check
check "a key that a reload would undo gets a warning" \
	says 1 0 'mpnicd will reset the key.*KeyFile= in' set mp0 --no-key
check "doctor's fix for an open device is a reload" says 1 1 'h1/etc/fabric.key.*reload mpnicd' doctor
check "the file's own key gets no warning" says 1 0 '^$' set mp0 --key-file "$MPNIC_CONFIG_DIR/fabric.key"
check "a hold gets one" says 1 0 'mpnicd will reset the hold' set mp0 --hold 5s
check "and so does removing a plane" says 1 0 'mpnicd will attach.*Ports= in' plane del mp0 2

ip -n h1 link set mp0 down
daemon_stop 1
daemon_start 1
daemon_reload 1
check "a device that was set down stays down" link_shows mp0 '^$'

ip -n h1 link set mp0 netns h2 name eth0
daemon_reload 1
ip -n h2 link set eth0 netns h1
check "one that returns from a container is set up, under any name" soon link_shows eth0 10.1.0.1
check "deleting it gets a warning" says 1 0 'mpnicd will create mp0 again' delete mp0

configure 1 mp1.conf '[Device]' Ports=absent FabricId=1
check "a configured device that is absent is critical" \
	says 1 2 '^CRITICAL: .*mp1 is configured, but does not exist' check
tap_done
