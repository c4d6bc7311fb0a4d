#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With all planes dead, memory stays bounded and other peers are served. When a
# plane returns, however late, traffic resumes by itself.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# The packet that crosses the limit of 32 MiB is the last to be taken.
PEER_LIMIT=$(((32 << 20) + (16 << 10)))

# The socket's buffer is larger than the limit, so only the device can stop it.
flood()
{
	spawn 1 socat -b 8000 -u /dev/zero \
		"UDP-SENDTO:${ADDR[2]}:9,setsockopt-int=1:32:$((4 * PEER_LIMIT))" 2>/dev/null
	FLOOD=$PID
}

bounded()
{
	local most=0 end=$((SECONDS + 30 * ${MPNIC_PATIENCE:-1}))

	until counters 1 && { gained tx_drop_queue_full || gained tx_drop_expired; } 2>/dev/null; do
		((SECONDS < end)) || untrue "nothing was dropped" || return
		status_of 1 tx_held && most=$((VALUE > most ? VALUE : most))
	done
	status_of 1 tx_held && holds "$VALUE <= $PEER_LIMIT && $most <= $PEER_LIMIT && $VALUE + $most"
}

is_blocked()
{
	matches "$(ss -N h1 -Huanm 'dport = 9')" 'skmem:.*,t[1-9][0-9]{4}'
}

socket_released()
{
	matches "$(ss -N h1 -Huanm 'dport = 9')" 'skmem:.*,t0,' && status_is 1 tx_held 0
}

# A stopped sender keeps its socket, and with it whatever the device has not let go of.
lets_go()
{
	spawn 1 socat -b 8000 -u /dev/zero "UDP:${ADDR[2]}:9" 2>/dev/null
	wait_for 10 is_blocked && kill -STOP "$PID" && wait_for 10 socket_released
}

lost_reported()
{
	wait_for 10 peer_is 1 2 lost && wait_for 10 saw_event 1 event=peer name=h2 peer_state=lost &&
		saw_trace mpnic_peer_state lost
}

flow_moves()
{
	counters 2 && nap 0.2 && counters 2 && holds "${GAIN[rx_bytes]} > 50000"
}

is_idle()
{
	peer_of 1 2 active && equal "$VALUE" false
}

is_silent()
{
	counters 1 && nap 0.5 && counters 1 && gain_of tx_control && equal "$VALUE" 0
}

fabric_up hosts=3 rate=5
# Without this, a dead peer's ARP entry expires and nothing reaches the device.
status_of 2 mac
ip -n h1 neigh replace "${ADDR[2]}" lladdr "$VALUE" dev mp0
on 2 nft 'add table ip t; add chain ip t c { type filter hook input priority 0; };
	add rule ip t c udp dport 9 drop'
watch_events 1

fault blackhole plane=all
flood
check "all planes to a peer die: memory stays bounded, and drops are counted" bounded
check "another peer is served meanwhile, without loss" sparse to=3
check "the peer is reported lost" lost_reported
reap "$FLOOD"
check "what was held for it is freed" wait_for 10 status_is 1 tx_held 0
heal blackhole plane=2
check "one plane returns, and traffic resumes" wait_for 15 uses 1 2 2
check "the peer is reported up" wait_for 10 saw_event 1 event=peer name=h2 peer_state=up
heal blackhole plane=0,1,3
check "the others are used as they return" wait_for 15 settled 1 2

fault pair plane=all from=2 to=1
check "a receiver stops acknowledging: the sender blocks, then gets its memory back" lets_go
reap "$PID"
heal pair plane=all from=2 to=1
check "traffic resumes with the acks" wait_for 15 settled 1 2

load_start 1 2
fault carrier plane=all
check "every port loses carrier: no plane is up" wait_for 10 status_is 1 planes_up 0
heal carrier plane=all
check "a TCP connection outlives that" wait_for 30 flow_moves
reap

# An idle peer is not probed, so hours would leave nothing more than this does.
fault blackhole
check "a plane dies and stays dead" wait_for 15 comes_to 1 2 1 isolated
check "the peer falls idle" wait_for 20 is_idle
check "nothing is sent to an idle peer" wait_for 10 is_silent
queue ip 1 "neigh flush dev p1"
queue ip 2 "neigh flush dev p1"
heal blackhole
check "the plane returns after all was forgotten, and is used again" wait_for 15 settled 1 2
tap_done
