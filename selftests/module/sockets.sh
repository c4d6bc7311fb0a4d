#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Local senders are slowed and never dropped, a dead peer does not hold their
# sockets, and UDP is segmented and merged for those that ask.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

WAIT=$((4000 * ${MPNIC_PATIENCE:-1}))

# Together the buffers hold more than the device would ever queue for a peer.
busy_sockets()
{
	resolve_neighbour && blast_ok 1 2 "${ADDR[2]}" --sockets 32 --buffer $((2 << 20)) \
		--count 200 --wait "$WAIT"
}

# segments ADDRESS [OPTION of blast...]
segments()
{
	resolve_neighbour addr="$1" &&
		blast_ok 1 2 "$1" --size 1200 --segments 40 --count 20 --wait "$WAIT" "${@:2}"
}

merged()
{
	segments "$1" --gro && holds "${STREAM[merged]} > 0"
}

repaired()
{
	fault lossy plane=0,1 loss=10
	until (($(fault_drops plane=0,1) > 3)); do
		segments "${ADDR[2]}" || return
	done
	heal lossy plane=0,1
}

# The socket blocks, and would time out long before the dead peer's frames expire.
serves_the_living()
{
	counters 1 && paced --also="${ADDR[3]}" --size=4000 --fixed && counters 1 &&
		equal "${GAIN[tx_drop_expired]} expired" "0 expired"
}

fabric_up variant=codel hosts=3 rate=20
check "32 busy sockets with large buffers lose nothing" busy_sockets

check "the device offers UDP GSO" \
	matches "$(on 1 ethtool -k mp0 | grep tx-udp-segmentation)" ': on'
check "UDP_SEGMENT datagrams arrive one by one, in order" segments "${ADDR[2]}"
check "those that a plane loses are repaired" repaired
check "a UDP_GRO socket gets them merged, over IPv4" merged "${ADDR[2]}"
check "and over IPv6" merged "${ADDR6[2]}"

status_of 3 mac
ip -n h1 neigh replace "${ADDR[3]}" lladdr "$VALUE" dev mp0
set_hold 1 60
fault blackhole plane=all to=3
check "a socket that also sends to a dead peer goes on serving a live one" serves_the_living
tap_done
