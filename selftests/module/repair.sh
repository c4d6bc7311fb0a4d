#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The last packet of a burst is repaired like any other, a stall costs nothing,
# and a packet that can never arrive holds up the rest for a bounded time.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# drop_size on|off PLANE...: the switch drops pings and datagrams of $SIZE bytes.
drop_size()
{
	local outer=$((SIZE + 8 + 20 + 14 + 36 + 8)) p

	for p in "${@:2}"; do
		drop_filter "$1" 2 "$p" egress 9 protocol ipv6 u32 match u16 $outer 0xffff at 4 \
			action drop
	done
	queue_run
}

lone_packets()
{
	for _ in {1..40}; do
		pings 1 "${ADDR[2]}" -c 1 -s "$SIZE" || return
		(($(fault_drops plane=0,1) < 3)) || return 0
	done
	untrue "no ping met the fault"
}

counted_repairs()
{
	counters 1 && gained_any tx_repairs &&
		holds "${GAIN[plane0_tx_lost]} + ${GAIN[plane1_tx_lost]} > 0"
}

# With its acks lost, the sender repeats what has arrived.
duplicates_dropped()
{
	provokes 2 'gained_any rx_duplicates' amid paced stall 1
}

# plugs HOSTS VERB ACTION: tc's lines for the switch ports towards these hosts.
plugs()
{
	local h p

	for h in ${1//,/ }; do
		for p in "${PLANES[@]}"; do
			echo "qdisc $2 dev h${h}p$p root handle 1: plug $3"
		done
	done
}

# The plugs exist and tc runs beforehand, so that all planes stop and start together.
stall()
{
	local fifo=$TMP/stall block release

	block=$(plugs "$1" change block)
	release=$(plugs "$1" change release_indefinite)
	[[ -p $fifo ]] || mkfifo "$fifo"
	tc -n sw -batch "$fifo" &
	{
		echo "$block"
		nap 0.2
		echo "$release"
	} >"$fifo"
	wait $!
}

# A slow guest can miss the stream with its stall; that proves nothing, and is repeated.
rides_out()
{
	for _ in {1..5}; do
		amid "$1" stall "$2" && never_isolated 1 2 || return
		[[ $2 == *2 ]] && ((STREAM[worst_delay_us] < 100000)) || return 0
	done
	untrue "no message was held up"
}

skipped()
{
	counters 2 && holds "${COUNT[rx_skipped]} > 0" && status_is 2 rx_held 0
}

# One socket is one lane, so its second datagram waits behind the lost one.
gives_up()
{
	spawn 2 socat -d -d -u UDP-RECV:9 - >"$TMP/received" 2>"$TMP/receiver"
	wait_for 20 has_text "$TMP/receiver" "starting data transfer" &&
		on 1 bash -c "exec >/dev/udp/${ADDR[2]}/9; printf %${SIZE}s lost; printf after" &&
		wait_for 15 has_text "$TMP/received" after && equal "$(<"$TMP/received")" after &&
		wait_for 10 skipped && counters 1 && holds "${COUNT[tx_drop_given_up]} > 0"
}

SIZE=777
# Unshaped, since a netem timer on a virtual CPU that stops would stall one plane alone.
fabric_up variant=bare ping=0
{
	plugs 1,2 add "limit 100000000"
	plugs 1,2 change release_indefinite
} | tc -n sw -batch - || die "cannot make the plugs"
wait_for 15 reaches 1 2
check "the receiver stalls for 200 ms: no UDP is lost, nothing isolated" rides_out paced 2
check "the sender hears nothing for 200 ms: no UDP is lost, nothing isolated" rides_out paced 1
check "both stall for 200 ms: TCP stays in order, nothing isolated" rides_out tcp 1,2
check "packets sent twice are delivered once, and counted" duplicates_dropped

counters 1
drop_size on 0 1
check "a packet that nothing follows is repaired on another plane" lone_packets
check "the loss and the repair are counted" counted_repairs
drop_size on 2 3
check "a packet that no plane passes is given up, skipped and counted" gives_up
drop_size off 0 1 2 3
check "the stream after it is whole" paced
tap_done
