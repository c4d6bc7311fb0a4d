#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Wireshark dissector, on a capture from the lab that capture.sh made.
# tshark is too slow to run in an emulated guest.

cd "$(dirname "$0")" || exit
FIELDS=(mpnic.{type,version,fabric,plane} mpnic.short _ws.lua.error)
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

dissect()
{
	tshark -n -X lua_script:../../scripts/shipped/wireshark/mpnic.lua -r lab.pcap "$@" 2>/dev/null
}

# has TYPE FILTER
has()
{
	[[ $(dissect -Y "mpnic.type in {$1} && $2") ]]
}

all_decoded()
{
	local packets

	packets=$(dissect -T fields -E 'separator=|' "${FIELDS[@]/#/-e}")
	[[ $packets ]] && ! grep -Ev "^0x[89].\|$VERSION\|77\|1\|\|$" <<<"$packets"
}

# The first echo request is its channel's only cell in flight.
ack_follows_cell()
{
	local channel serial

	read -r channel serial < <(dissect -Y 'mpnic.type == 0x80 && icmp.type == 8' -T fields \
		-e mpnic.channel -e mpnic.serial)
	has 0x82 "mpnic.channel == $channel && mpnic.echo.top == $(((serial + 1) % 2 ** 32)) &&
		mpnic.range.count > 0 && mpnic.ack.credit > 0 && mpnic.view.carrier == 3"
}

VERSION=$(awk '$2 == "MPNIC_WIRE_VERSION" { print $3 }' ../../kernel/wire.h)

check "every packet is of today's version, and is decoded whole" all_decoded
check "a broadcast shows its inner ARP request" has 0x90 'arp.opcode == 1 && mpnic.sprayed == 0'
check "a hello shows the name, MTU, hold and addresses" has 0x94,0x95 \
	'mpnic.hello.name == "h1" && mpnic.hello.mtu == 1398 && mpnic.hello.give_up == 2000 &&
	mpnic.hello.ipv4 == 198.18.1.2'
check "a cell shows its inner echo request" has 0x80 'mpnic.segs == 1 && icmp.type == 8'
check "an ack shows that cell's channel and serial" ack_follows_cell
check "a piece shows its place in the frame" has 0x81 \
	'mpnic.piece.offset == 1280 && mpnic.piece.total == 1392'
check "a poll shows its serial" has 0x83 'mpnic.serial && mpnic.span'
check "a ping shows its purpose" has 0x84 'mpnic.probe.purpose == 3 && mpnic.view.carrier == 3'
check "and so does its pong" has 0x85 'mpnic.probe.purpose == 3 && mpnic.probe.plane == 1'

echo "1..$count"
exit "$failed"
