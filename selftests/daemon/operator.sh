#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What an operator does to a configured device, and what mpnicd and mpctl make of it.
#
#   h1: mpnicd and mp0.conf === 3 planes === h2: a container at first, then a host
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

export MPNIC_CONFIG_DIR=$TMP/h1/etc MPNIC_RUN_DIR=$TMP/h1/run MPNIC_STATE_DIR=$TMP/h1/state

# link_shows NAME REGEX
link_shows()
{
	matches "$(ip -n h1 -o addr show "$1" up)" "$2"
}

has_mtu()
{
	matches "$(ip -n h1 link show mp0)" "mtu $1 "
}

ports_mtu()
{
	printf "link set p%d mtu $1\n" 0 1 2 | ip -n h1 -batch -
}

name_host()
{
	echo "$1" >/proc/sys/kernel/hostname
}

is_online()
{
	[[ -e $MPNIC_RUN_DIR/online ]]
}

# reloads LINE...: with these after the usual ones.
reloads()
{
	configure 1 mp0.conf '[Device]' 'Ports=p0 p1 p2' "$@"
	on 1 mpnicd --reload
}

ALTNAME=the-second-rail-of-the-left-tray
fabric_up over=none variant=bare planes=3
load_module || die "cannot load the module"
defer name_host "$HOSTNAME"
name_host localhost
ports_mtu 1500
ip -n h1 link property add dev p1 altname $ALTNAME
configure 1 mp0.conf '[Device]' "Ports=p0 $ALTNAME p2 absent" Address=10.1.0.1/24
daemon_start 1
soon link_shows mp0 10.1.0.1 || die "the device was not made"

check "status counts a plane whose port is missing" soon says 1 0 '3 of 4 planes up' status
check "why explains it" says 1 0 'mp0 plane 3.*the plane has no port' why mp0 3
ports_mtu 9000
name_host gpu7
check "without MTU=, the device follows its ports" soon has_mtu 8898
check "a host that is named late tells its peers" soon says 1 0 '"name":"gpu7"' status -j
ip -n h1 link property add dev mp0 altname the-device-of-the-left-tray
check "altnames name the device and the port" \
	on 1 mpctl drain the-device-of-the-left-tray $ALTNAME
check "and are completed" says 1 0 $ALTNAME --complete undrain mp0
fault carrier
check "a drained port is seen to lack carrier" soon says 1 1 'port p1 has no carrier' doctor
check "reaching nobody outranks bad planes" says 1 3 '^UNKNOWN.*p1. drained: no carrier' check
check "a key that a reload would undo gets a warning" \
	says 1 0 'mpnicd will reset the key.*KeyFile= in' set mp0 --no-key
check "doctor's fix for an open device is a reload" says 1 1 'h1/etc/fabric.key.*reload mpnicd' doctor
check "the file's own key gets no warning" says 1 0 '^$' set mp0 --key-file "$MPNIC_CONFIG_DIR/fabric.key"
check "a hold gets one" says 1 0 'mpnicd will reset the hold' set mp0 --hold 5s
check "and so does removing a plane" says 1 0 'mpnicd will attach.*Ports= in' plane del mp0 2

printf 'link set mp0 %s\n' down 'mtu 4000' | ip -n h1 -batch -
daemon_stop 1
name_host gpu8
daemon_start 1
check "a reload succeeds" on 1 mpnicd --reload
check "a device that was set down stays down" link_shows mp0 '^$'
check "an MTU that was set by hand stays" has_mtu 4000
check "the name follows over a restart too" says 1 0 '"name":"gpu8"' status -j
on 1 mpctl set mp0 --name chosen >/dev/null
name_host gpu9
on 1 mpnicd --reload
check "but not over one that was given" says 1 0 '"name":"chosen"' status -j

ip netns add pod
ip -n h1 link set mp0 netns pod name net1
on 1 mpnicd --reload
ip netns del pod
check "a dead pod's device gets its name and address back" soon link_shows mp0 10.1.0.1
check "and its MTU" has_mtu 8898
daemon_stop 1
ip -n h1 link set mp0 netns h2 name eth0
ip -n h2 link set eth0 netns h1
daemon_start 1
check "also if it came and went while the daemon was stopped" soon link_shows mp0 10.1.0.1
check "deleting it gets a warning" says 1 0 'mpnicd will create mp0 again' delete mp0
soon link_shows mp0 10.1.0.1
heal carrier

check "a fault against the running device fails the reload" \
	refuses 'mp0.conf:3: mp0 runs with FabricId=0' reloads FabricId=1
check "and so does a pasted key" refuses 'mp0.conf:3: this looks like a key' reloads "KeyFile=$LAB_KEY"
on 1 mpctl report "$TMP/report.tgz" >/dev/null
tar -C "$TMP" -xf "$TMP/report.tgz"
check "a report has that file" grep 'KeyFile=\*\*\*' "$TMP/mpnic-report/configuration.txt"
check "but nothing shows the key" not grep -r "$LAB_KEY" "$TMP/mpnic-report" "$TMP"/h1/{run,state,log}
mv "$MPNIC_CONFIG_DIR/fabric.key" "$TMP/key"
reloads
daemon_stop 1
daemon_start 1
check "a restart without a key file keeps the device's key" says 1 0 '"has_key":true' status -j
mv "$TMP/key" "$MPNIC_CONFIG_DIR/fabric.key"

mpnic_up 2 || die "cannot set up host 2"
ip netns exec h1 sysctl -qw net.ipv6.conf.mp0.accept_dad=1
reloads "Address=${ADDR[2]}/24"
check "a duplicate IPv4 address is reported" \
	eventually publishes 1 "address ${ADDR[2]} is a duplicate: the host with the MAC"
check "and the host is not online" soon not is_online
ip -n h2 addr del "${ADDR[2]}/24" dev mp0
check "until the other host lets it go" soon is_online
reloads "Address=${ADDR6[2]}/64"
check "a duplicate IPv6 address is reported" eventually publishes 1 "address ${ADDR6[2]} is a duplicate"
ip -n h2 addr del "${ADDR6[2]}/64" dev mp0
on 1 mpnicd --reload
check "and a reload tries it again" soon is_online

ip -n h1 addr add fd00:1:0:7::2/64 dev p0 nodad
ip -n h1 addr add 10.7.7.2/24 dev p0
check "on a switched plane, ::2 names a host" reloads 'DerivedAddress=fd00:9::/64 10.9.9.0/24'
ip -n h1 route add fd00:1::/48 via fd00:1:0:7::1
ip -n h1 route add 10.7.0.0/16 via 10.7.7.1
for network in fd00:8::/64 10.8.8.0/24; do
	check "with a subnet on each link, $network is refused" \
		refuses "mp0.conf:3: .*$network would give all hosts the same" \
		reloads DerivedAddress=$network
done
ip -n h1 -batch - <<-END
	route del fd00:1::/48
	addr del fd00:1:0:7::2/64 dev p0
	addr add fd00:1:0:7::1/127 dev p0 nodad
	route add fd00:1::/48 via fe80::1 dev p0
END
check "and so it is if the link uses only a /127 of its /64" \
	refuses 'would give all hosts the same' reloads DerivedAddress=fd00:8::/64
check "a network with room for the subnet is not" reloads DerivedAddress=10.8.0.0/16

daemon_stop 1
rm -r "$MPNIC_RUN_DIR"
check "after a reboot, events has the history" says 1 0 'was drained by root' events
configure 1 mp1.conf '[Device]' MTU=jumbo
daemon_start 1
check "which the daemon goes on with" says 1 0 'was drained by root.*Started' events
check "a file that has a fault at boot keeps the host from being online" not wait_for 3 is_online
configure 1 mp1.conf '[Device]' Ports=absent FabricId=1
check "a configured device that is absent is critical" \
	says 1 2 '^CRITICAL: .*mp1 is configured, but does not exist' check
tap_done
