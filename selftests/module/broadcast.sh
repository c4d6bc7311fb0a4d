#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Light broadcast takes every plane. Heavy broadcast and multicast take one plane
# per frame, and arrive once and in order.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# copies MIN MAX ADDRESS [OPTION of blast...]: all arrive, and the ports send so many
# times their bytes.
copies()
{
	local bytes payload

	link_counters 1 && bytes=$((-$(port_bytes))) &&
		blast_ok 1 2 "${@:3}" --size 8000 && link_counters 1 || return
	bytes=$((bytes + $(port_bytes))) payload=$((8000 * STREAM[sent]))
	holds "$bytes >= $1 * $payload && $bytes < $2 * $payload"
}

port_bytes()
{
	local port sum=0

	for port in "${PORTS[@]}"; do
		sum=$((sum + ${LINK[$port,tx_bytes]}))
	done
	echo "$sum"
}

# Broadcast is not repaired, so a guest that stalls can spoil a run, and it is repeated.
# The planes' delays differ enough to spoil every run that is not put in order.
heavy()
{
	wait_for 20 copies 1 2 "$@" --count 250 --rate 25
}

light()
{
	wait_for 20 copies 4 5 "$@" --count 10 --rate 1
}

fabric_up variant=codel rate=100 skew=2000
ALL=${ADDR[1]%.*}.255
check "light broadcast takes every plane, and arrives once" light "$ALL"
check "heavy broadcast is not multiplied, and arrives in order" heavy "$ALL"
check "nor is heavy IPv4 multicast" heavy 239.1.2.3 --device mp0
check "nor is heavy IPv6 multicast" heavy ff05::4242 --device mp0
check "light broadcast takes every plane again" light "$ALL"
tap_done
