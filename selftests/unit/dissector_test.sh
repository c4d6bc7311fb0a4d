#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Wireshark dissector, on a capture from the lab that capture.sh made.
# tshark is too slow to run in an emulated guest.

cd "$(dirname "$0")" || exit
FIELDS=(mpnic.{type,version,fabric,plane,hello.name,hello.mtu,hello.ipv4,probe.purpose}
	mpnic.{view.carrier,ack.next,segs} icmp.type arp.opcode mpnic.short _ws.lua.error)
count=0 failed=0

check()
{
	if "${@:2}"; then
		echo "ok $((++count)) $1"
	else
		echo "not ok $((++count)) $1"
		failed=1
	fi
}

# has TYPE REGEX: the fields that follow the header's.
has()
{
	grep -Eq "^$1\|$VERSION\|77\|1\|$2" <<<"$packets"
}

all_decoded()
{
	[[ $packets ]] && ! grep -Ev "^0x[89].\|$VERSION\|77\|1\|.*\|\|$" <<<"$packets"
}

VERSION=$(awk '$2 == "MPNIC_WIRE_VERSION" { print $3 }' ../../kernel/wire.h)
packets=$(tshark -n -X lua_script:../../scripts/wireshark/mpnic.lua -r lab.pcap -T fields \
	-E 'separator=|' "${FIELDS[@]/#/-e}" 2>/dev/null)

check "every packet is of today's version, and is decoded whole" all_decoded
check "a broadcast shows its inner ARP request" has 0x90 '\|{8}1\|'
check "a hello shows the name, MTU and addresses" has '0x9[45]' 'h1\|1398\|198.18.0.2,198.18.1.2\|'
check "a cell shows its inner echo request" has 0x80 '\|{6}1\|8\|'
check "an ack shows the planes with carrier and the next number" has 0x81 '\|{4}0x00000003\|[0-9]+\|'
check "a ping shows its purpose" has 0x82 '\|{3}3\|0x00000003'
check "and so does its pong" has 0x83 '\|{3}3\|0x00000003'

echo "1..$count"
exit "$failed"
