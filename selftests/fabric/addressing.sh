#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ports in VRFs, ports without addresses, and ports that differ in their IP versions.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

all_is_well()
{
	soon says 1 0 '^Nothing is wrong.$' doctor
}

# sockets_are COUNT: of host 1, on the fabric's UDP port.
sockets_are()
{
	local sockets

	mapfile -t sockets < <(peek 1 ss -Huan 'sport = 6089')
	equal ${#sockets[@]} "$1"
}

has_address()
{
	matches "$(ip -n h1 -br addr show mp0)" " $1"
}

# identity_with FIRST-PORT: $VALUE, with a card whose address is new, as after a reboot.
identity_with()
{
	ip -n h1 -batch - <<-END
	link add virt0 up type dummy
	link add vlan0 up link virt0 type vlan id 7
	END
	peek 1 mpctl create mp1 "$1" phys0 >/dev/null && ask 1 status mp1 && value_at devices.0.node &&
		ip -n h1 -batch - <<<$'link del mp1\nlink del virt0'
}

# has_identity NODE FIRST-PORT
has_identity()
{
	identity_with "$2" && equal "$VALUE" "$1"
}

fabric_up variant=routed planes=2
FABRIC[vrf]=1
for h in 1 2; do
	for p in 0 1; do
		vrf_queue "$h" "$p"
		address_port "$h" "$p"
	done
done
queue_run
check "ports that join VRFs later all carry traffic" wait_for 15 settled 1 2
check "doctor accepts them" all_is_well
check "no program can share their UDP port" \
	matches "$(on 1 timeout 5 socat -u UDP4-RECV:6089,reuseaddr - 2>&1)" 'already in use'
ip -n h1 route del 198.18.1.0/24 vrf rail1
check "doctor names the VRF that lacks a route" soon says 1 1 'no route.*dev p1 vrf rail1' doctor
FABRIC[vrf]=''
queue ip 1 "link del rail1"
address_port 1 1
queue_run
check "a port whose VRF is deleted works on" wait_for 15 settled 1 2
check "and the VRF's sockets are closed" sockets_are 4

fabric_up vrf=1 planes=2
check "switched ports that are in VRFs from the start" wait_for 15 settled 1 2
ip -n h1 link set p1 master rail0
ip -n h2 link set p1 nomaster
check "two ports share one VRF, and another leaves its own" wait_for 15 settled 1 2
check "the module can be removed with ports in VRFs" eval 'rmmod mpnic && sockets_are 0'

fabric_up variant=routed planes=2 vrf=1 unnumbered=1 underlay=6
check "unnumbered ports in VRFs use the VRF's IPv6 address" wait_for 15 settled 1 2

fabric_up variant=routed planes=2 unnumbered=1 over=none
nsbatch <<<$'netns h1\nsysctl ipv4/conf/all/rp_filter 1'
for h in 1 2; do
	ADDR[h]=10.9.0.$((100 + h)) REACH[h]=10.9.0.$((100 + h))
	mpnic_up "$h"
done
on 1 mpctl peer add mp0 "${PORT_ADDR[2,0]}" >/dev/null
check "unnumbered ports reach a listed peer on all planes, under strict rp_filter" wait_for 15 settled 1 2
check "doctor accepts those too" all_is_well
fault_queue blackhole
check "a plane dies, and nothing is lost" paced
heal blackhole
ip -n h1 addr del "${PORT_ADDR[1,0]}/32" dev lo
check "doctor names the missing address" soon says 1 1 'neither it nor lo has an address' doctor
ip -n h1 -batch - <<<$'link add id0 up type dummy\n'"addr add ${PORT_ADDR[1,0]} dev id0"
check "one on a dummy device serves as well" wait_for 15 settled 1 2
ip -n h1 route del 198.18.0.0/24
configure 1 mp0.conf '[Device]' DerivedAddress=10.8.0.0/24
daemon_start 1
check "DerivedAddress= does not take it from ports without routes" soon logged 1 'waits for a port'
ip -n h1 route add 198.18.0.0/24 via inet6 fe80::1 dev p1
check "but once there is one" soon has_address 10.8.0.2/24

fabric_up underlay=4 planes=2 hosts=3 over=none
nsbatch <<<$'netns h2\nsysctl ipv6/conf/all/disable_ipv6 1\nsysctl ipv6/conf/default/disable_ipv6 1'
ip -n h3 -4 -batch - <<<$'addr flush up scope global\naddr add 192.0.2.3 dev lo'
nsbatch <<<"netns h2
	run mpctl create mp0 p0 p1 --name h2
	address mp0 ${ADDR[2]}/24
	up mp0"
mpnic_up 3
mpnic_up 1
check "a host without IPv6 is found before it speaks" wait_for 15 settled 1 2
check "and so is one without IPv4" wait_for 15 settled 1 3
snmp_of 3 IpExtOutBcastPkts
check "which does not broadcast from the address on its lo" equal "$VALUE" 0
ip -n h2 -batch - <<<$'addr flush dev p1\naddr add 192.0.2.2 dev lo'
check "nor does such an address hide that a port has none" \
	soon says 2 1 'port p1 has no address of its own' doctor

ip -n h1 link add phys0 up address 2:0:0:0:0:1 type dummy
identity_with - || die "cannot read a device's identity"
node=$VALUE
check "a first port whose address is random does not change the identity" has_identity "$node" virt0
check "nor does a VLAN on it" has_identity "$node" vlan0
tap_done
