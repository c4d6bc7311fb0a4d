#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Among four hosts, a file arrives intact everywhere, and a broadcast or
# multicast arrives once, whichever planes work.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

copy_among_all()
{
	local from to pids=() pid

	head -c 300000 /dev/urandom >"$TMP/file"
	for to in "${HOSTS[@]}"; do
		spawn "$to" socat -d -d -U TCP-LISTEN:9000,fork "OPEN:$TMP/file" 2>"$TMP/server.$to"
	done
	for to in "${HOSTS[@]}"; do
		wait_for 20 has_text "$TMP/server.$to" listening || return
	done
	for from in "${HOSTS[@]}"; do
		for to in "${HOSTS[@]}"; do
			((from != to)) || continue
			on "$to" socat -u "TCP:${ADDR[from]}:9000" "CREATE:$TMP/copy.$from.$to" &
			pids+=($!)
		done
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || return
	done
	reap
	matches "$(sha256sum "$TMP"/file "$TMP"/copy.* | cut -c -64 | uniq -c)" '^ *13 [0-9a-f]+$'
}

echoes_are()
{
	snmp_of "$1" "$2" && equal "host $1 got $VALUE" "host $1 got $3"
}

# arrives_once COUNTER ADDRESS: at hosts 2 to 4.
arrives_once()
{
	local before=() h

	for h in 2 3 4; do
		snmp_of "$h" "$1" && before[h]=$VALUE || return
	done
	on 1 ping -q -b -c 10 -i 0.01 -W 0.2 -I mp0 "$2"
	for h in 2 3 4; do
		wait_for 5 echoes_are "$h" "$1" $((before[h] + 10)) || return
	done
}

copies_discarded()
{
	counters 2 && gained rx_flooded rx_flood_copies
}

burst()
{
	local sndbufforce=setsockopt-int=1:32:8000000

	on 1 socat -u -b 10 /dev/zero,readbytes=20000 \
		"UDP4-DATAGRAM:198.18.100.255:9,broadcast,$sndbufforce"
}

# A long list of peers that have no route makes each flood slow, so the queue stays full.
arp_passes_floods()
{
	on 1 mpctl peer add mp0 198.19.{1..8}.{1..250} &&
		provokes 1 'gained tx_drop_queue_full' burst && ip -n h1 neigh flush dev mp0 &&
		on 1 ping -q -c 1 -W $((3 * ${MPNIC_PATIENCE:-1})) "${ADDR[2]}"
}

floods()
{
	check "$1: a broadcast arrives once" arrives_once IcmpInEchos 198.18.100.255
	check "$1: an IPv6 multicast arrives once" arrives_once Icmp6InEchos ff02::1
}

fabric_up hosts=4
check "a file copied among four hosts at once has one checksum" copy_among_all
floods switched
check "switched: an IPv4 multicast arrives once" arrives_once IcmpInEchos 224.0.0.1
check "switched: the further copies are counted" copies_discarded
fault blackhole plane=0,1,3 to=all
check "switched: a broadcast arrives once while one plane works" \
	arrives_once IcmpInEchos 198.18.100.255

fabric_up hosts=4 planes=2 variant=routed
floods "routed, to known peers"
fault blackhole plane=0 to=3
check "routed: the file is copied although one host has a dead plane" copy_among_all
check "routed: ARP goes ahead of a queue full of broadcasts" arp_passes_floods
tap_done
