#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Bad input gets one sentence that names the cause, and nothing is half made.
# A port that is merely not ready gets a warning with the command that mends it.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# Neither the device nor a socket on UDP port 6089.
nothing_made()
{
	not matches "$(peek 1 cat /proc/net/{dev,udp,udp6})" 'mp0:|:17C9 '
}

# no_device REGEX ARGUMENT...
no_device()
{
	rejects '[1-9]' "$1" peek 1 mpctl create mp0 "${@:2}" && nothing_made
}

devices()
{
	local key

	DEVICES=
	ask 1 status || return
	for key in devices.{0..2}.{ifname,mtu,planes.{0,1,31,32}.port_name}; do
		DEVICES+=" ${JSON[$key]-}"
	done
}

# no_change REGEX COMMAND...
no_change()
{
	rejects '[1-9]' "$1" peek 1 "${@:2}" && devices && equal "$DEVICES" "$BEFORE"
}

# warns PORT REGEX: the command in the warning, when run, ends the warning.
warns()
{
	local said mend

	said=$(peek 1 mpctl create mp0 p0 "$1" 2>&1 >/dev/null) && peek 1 ip link del mp0 &&
		matches "$said" "^mpctl: warning: [^"$'\n'"]*$1" && matches "$said" "$2" || return
	mend=${BASH_REMATCH[0]}
	on 1 sh -c "$mend" && wait_for 10 is_silent "$1"
}

is_silent()
{
	local said

	said=$(peek 1 mpctl create mp0 p0 "$1" 2>&1 >/dev/null) && peek 1 ip link del mp0 &&
		equal "$said" ""
}

port_is_held()
{
	[[ $(ss -N h1 -Huan 'sport = 7000') ]]
}

without_module()
{
	local status=0

	mkdir -p /run/modprobe.d
	echo "install mpnic /bin/false" >/run/modprobe.d/mpnic-selftest.conf
	rmmod mpnic && rejects 4 'modprobe|insmod|install' peek 1 mpctl "$@" || status=1
	rm /run/modprobe.d/mpnic-selftest.conf
	load_module && return "$status"
}

fabric_up over=none hosts=1 variant=bare
load_module
for i in {0..32}; do
	queue ip 1 "link add d$i up mtu 9000 type dummy"
done
queue ip 1 "link add tiny up mtu 1300 type dummy"
queue ip 1 "link add br0 type bridge"
queue ip 1 "link add bridged up master br0 type dummy"
queue ip 1 "link add vrf0 type vrf table 7"
queue_run || die "cannot make the ports"

check "no port at all" no_device 'port|PORT'
check "a missing port" no_device 'nosuch0' p0 nosuch0
check "a repeated port" no_device 'p1.*(twice|once|already|repeat)' p0 p1 p1
check "the loopback device as a port" no_device 'lo\b.*[Ll]oopback' p0 lo
check "a bridge's port" no_device 'bridged.*(bridge|master|slave)' p0 bridged
check "a VRF itself" no_device 'vrf0.*VRF' p0 vrf0
check "a port with too small an MTU" no_device 'tiny.*MTU' p0 tiny
check "33 planes" no_device '32' d{0..32}
check "an MTU too large" no_device 'MTU' p0 p1 --mtu 8899
check "a fabric id too large" no_device 'fabric.id' p0 --fabric-id 16777216
echo nonsense >"$TMP/key"
check "a key file without a key" no_device "$TMP/key" p0 --key-file "$TMP/key"
for family in 4 6; do
	spawn 1 socat -u "UDP$family-RECV:7000$([[ $family == 4 ]] || echo ,ipv6only)" /dev/null
	wait_for 10 port_is_held
	check "a UDP port that another program holds, for IPv$family" \
		no_device 'holds UDP port 7000' p0 --udp-port 7000
	reap
done
check "a refused UDP port is not kept either" not port_is_held

queue ip 1 "link set p1 down"
queue ip 1 "link set p2 mtu 4000"
queue sh 1 "echo 1 >/proc/sys/net/ipv6/conf/p3/disable_ipv6"
queue_run
check "a port that is down gets a warning that mends it" warns p1 'ip link set (dev )?p1 up'
check "so does one with a smaller MTU" warns p2 'ip link set (dev )?p2 mtu 9000'
check "and one with no address, since IPv6 is off" warns p3 'sysctl [-a-z ]*net[./a-z0-9_]*=0'

check "32 planes are accepted" peek 1 mpctl create mp0 d{0..31}
peek 1 mpctl create mp1 p0 >/dev/null
peek 1 ip -batch - <<<$'link set mp1 up\nlink add vlan0 link mp1 type vlan id 1'
devices
BEFORE=$DEVICES
check "a 33rd plane on a live device" no_change 32 mpctl plane add mp0 d32
check "a device's name twice" no_change 'mp0.*exists' mpctl create mp0 p1
check "a port that the device has" no_change 'p0.*(twice|once|already)' mpctl plane add mp1 p0
check "a port that a device of the same fabric has" no_change 'd0.*[Aa]nother' mpctl plane add mp1 d0
check "a plane number that is taken" no_change 'plane already has' mpctl plane add mp1 p1 --index 0
check "the device as its own port" no_change 'mp1.*mpnic' mpctl plane add mp1 mp1
check "the device's upper as its port" no_change 'vlan0.*mpnic' mpctl plane add mp1 vlan0
check "removing a missing plane" no_change 'p3' mpctl plane del mp1 p3
check "removing the last plane" no_change 'last' mpctl plane del mp1 p0
check "a listed peer that is no address" no_change 'nonsense' mpctl peer add mp1 nonsense
check "deleting a device of another kind" no_change 'p1' mpctl delete p1
check "raising a live device's MTU too far" no_change 'mtu|MTU' ip link set mp1 mtu 8899

check "without the module, create says how to get it" without_module create mp0 p0
check "so does status" without_module status
tap_done
