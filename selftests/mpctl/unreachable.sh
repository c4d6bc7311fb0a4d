#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# doctor names hosts that cannot be peers, and why says what is in the way to an address.
#
#   h1, h2, h3 === two switched planes

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

NOBODY=198.18.100.99

clean()
{
	soon says 1 0 '^Nothing is wrong.$' doctor
}

# with_hosts CODE REGEX NAME
with_hosts()
{
	# shellcheck disable=SC2016
	SAID=$(on 1 sh -c 'mount --bind "$1" /etc/hosts && mpctl why "$2"' - "$TMP/hosts" "$3" 2>&1)
	equal $? "$1" && said "$2"
}

remake_3()
{
	ip -n h3 link del mp0 && mpnic_up 3 "$@" && reaches 3 1 -W 0.2
}

(umask 077 && echo ffeeddccbbaa99887766554433221100 >"$TMP/other.key")
printf '%s\n' '198.18.50.9 node9' "$NOBODY node9" '198.18.100.4 storage' \
	'198.18.100.6 h3' >"$TMP/hosts"

fabric_up hosts=3 planes=2
ask 3 status
h3_port=${JSON[devices.0.planes.0.addresses.0]}
ip -n h1 -batch - <<-END
	link add mgmt up type dummy
	addr add 198.18.50.1/24 dev mgmt
	route add ${ADDR[2]}/32 via 198.18.50.2
END
check "why: this host's own address" says 1 3 "own address, on mp0" why "${ADDR[1]}"
check "why: no route" says 1 3 'no route to 198.19.0.1' why 198.19.0.1
check "why: a peer whose address is routed elsewhere" \
	says 1 0 "h2 answers.*through mgmt and the router 198.18.50.2, not through mp0" why "${ADDR[2]}"
ip -n h1 route del "${ADDR[2]}/32"
check "why: no neighbour, by the name's address on the device" \
	with_hosts 3 "no peer at $NOBODY .node9.. No host answers ARP.*use Accelerate=" node9
check "why: a peer under another name" with_hosts 0 'h2 answers' storage
check "why: another interface, in JSON" \
	says 1 3 '"obstacle":"other-interface".*"exit_code":3' -j why 198.18.50.9

ip -n h2 -batch - <<-END
	addr add ${ADDR[1]}/32 dev mp0
	addr add ${ADDR6[1]}/128 dev mp0 nodad
	addr add fd00:100::77/64 dev mp0 nodad
END
on 1 sysctl -qw net.ipv6.conf.mp0.accept_dad=1 net.ipv6.conf.mp0.dad_transmits=1
ip -n h1 addr add fd00:100::77/64 dev mp0
check "an address that failed its check for duplicates" \
	soon says 1 1 'fd00:100::77 is also held by another host' doctor
check "addresses that a peer holds too" \
	said "${ADDR[1]} is also held by h2" "${ADDR6[1]} is also held by h2"
ip -n h2 addr del "${ADDR[1]}/32" dev mp0
ip -n h2 addr del "${ADDR6[1]}/128" dev mp0
ip -n h1 addr del fd00:100::77/64 dev mp0

remake_3 --key-file "$TMP/other.key"
check "a peer that returns with another key" \
	soon says 1 1 "warning: [^:]*: port p0 .* another key.*from h3 at $h3_port" doctor
check "is named once" never_said 'another key.*another key'
check "why: its address leads to the key" \
	soon with_hosts 0 'h3 answers on no plane.*another key' "${ADDR[3]}"
check "why: it is a candidate for an address that nobody has" \
	says 1 3 'may be a host that cannot be a peer.*h3 at' why "$NOBODY"
on 3 mpctl set mp0 --key-file "$MPNIC_CONFIG_DIR/fabric.key"
check "once mended it is not named, though it has sent nothing" clean

on 3 mpctl set mp0 --key-file "$TMP/other.key"
# A host can be named only once it has sent something, and an idle one sends nothing.
reaches 3 1 -W 0.2
check "a peer whose key is changed as it runs" \
	soon says 1 1 "another key.*from h3 at $h3_port" doctor

remake_3 --fabric-id 7
check "a peer that returns with another fabric id" \
	soon says 1 1 "warning: [^:]*: port p0 has heard packets of fabric id 7.*from h3 at $h3_port" doctor
remake_3
check "mended too" clean

ip -n h3 link set mp0 down
check "a silent peer is a note" soon says 1 0 '^note: mp0: no plane reaches h3; it has been silent since' doctor
ip -n h1 neigh flush dev mp0
check "why: it is a candidate" says 1 3 'fallen silent: h3, last heard' why "${ADDR[3]}"

fault blackhole plane=all to=1
check "a host that is cut off" soon says 1 1 'error: mp0: the device is cut off' doctor
check "why: says so" says 1 3 'This host is cut off' why "$NOBODY"
heal blackhole plane=all to=1

# The node id comes from the first port's MAC.
ip -n h3 link del mp0
ip -n h3 link set p0 address "$(on 1 cat /sys/class/net/p0/address)"
mpnic_up 3
reaches 3 2 -W 0.2
check "a host with this one's node id" soon says 1 1 "h3 at fe80.*this device's own node id" doctor
check "and not for what was mended before" never_said 'another key|fabric id 7'

ip -n h1 link set mp0 down
check "why: the device is down" says 1 3 'device is down. Next: ip link set mp0 up' why "$NOBODY"
check "doctor then blames no other host" says 1 1 $'^error: mp0: the device is down\n[^\n]*$' doctor

tap_done
