#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A short, malformed, foreign or wrongly keyed packet is dropped, and counted
# under its reason alone. Host 3 has no device; it runs forge against host 1.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

OTHER_KEY=f00102030405060708090a0b0c0d0e0f
REASONS=(rx_drop_{short,malformed,version,port,fabric,key,session,source,window,full,no_memory})

forge_5()
{
	peek 3 forge --count 5 "$@" "$TARGET" p0 p1
}

# reaches_count NAME TOTAL
reaches_count()
{
	counters 1 && holds "${COUNT[$1]} >= $2"
}

drops()
{
	local name

	DROPS=''
	for name in "${REASONS[@]}"; do
		((COUNT[$name] == BEFORE[$name])) ||
			DROPS+="$name+$((COUNT[$name] - BEFORE[$name]))"
	done
}

# counted NAME COMMAND...: NAME gains 5, and no other reason to drop gains any,
# since the counters were last read.
counted()
{
	local -A BEFORE=()
	local name wanted=''

	for name in rx_packets "${REASONS[@]}"; do
		BEFORE[$name]=${COUNT[$name]}
	done
	[[ $1 != rx_drop_* ]] || wanted=$1+5
	"${@:2}" && wait_for 5 reaches_count "$1" $((BEFORE[$1] + 5)) && drops &&
		equal "$DROPS" "$wanted"
}

# dropped REASON KIND [OPTION...]
dropped()
{
	counted "rx_drop_$1" forge_5 --send "${@:2}"
}

# harmless REASON KIND [OPTION...]: frames and acks of the same session pass before and after.
harmless()
{
	dropped "$@" --ask "${ADDR[1]}"
}

on_another_interface()
{
	ip -n h1 -batch - <<-END || return
	link add stray up type veth peer name stray netns h3
	addr add fe80::1/64 dev stray nodad
	END
	ip -n h3 -batch - <<<$'link set stray up\naddr add fe80::3/64 dev stray nodad' &&
		counted rx_drop_port peek 3 forge --count 5 --send knock fe80::1 stray
}

nothing_delivered()
{
	counters 1 && equal "${COUNT[rx_packets]}" 0
}

survives_noise()
{
	amid paced forge_5 --send noise --count 700 && counters 1 &&
		holds "${COUNT[rx_drop_malformed]} > 100"
}

peers_are_up()
{
	local paths

	paths=$(on 1 mpctl -j peers | grep -Eo '"plane": ?[01],[^}]*"state": ?"up"' | wc -l)
	equal "$paths" $((2 * $1))
}

many_peers()
{
	spawn 3 forge --count 300 "$TARGET" p0 p1 >"$TMP/forge"
	wait_for 30 has_text "$TMP/forge" ready && status_is 1 peers 301 &&
		wait_for 10 peers_are_up 301 && paced
}

wrong_key_stays_out()
{
	mpnic_up 2 --key-file "$TMP/other" && counters 1 && not reaches 2 1 && counters 1 &&
		gained rx_drop_key plane{0,1}_rx_wrong_key && not peer_of 1 2 state
}

right_key_joins()
{
	on 2 mpctl set mp0 --key-file "$TMP/key" && wait_for 10 reaches 2 1
}

# nlraw sets the lab's key, and "one accepted too". What may be told proves that the dumps
# are there: the keys' fingerprints, and the link's kind.
keys_stay_secret()
{
	local raw public secret

	raw=$(peek 1 nlraw) && ask 1 status || return
	for public in "${JSON[devices.0.key_fingerprints.0]}" \
		"${JSON[devices.0.key_fingerprints.1]}" 6d706e696300; do
		[[ $public && $raw == *"$public"* ]] || untrue "no dump has $public" || return
	done
	for secret in "${LAB_KEY:0:16}" "${LAB_KEY:16}" 6f6e652061636365 7074656420746f6f; do
		[[ $raw != *"$secret"* ]] || untrue "a dump has $secret" || return
	done
}

fabric_up over=none hosts=3 planes=2
(umask 077 && echo "$LAB_KEY" >"$TMP/key" && echo "$OTHER_KEY" >"$TMP/other")
load_module
mpnic_up 1 --key-file "$TMP/key"
plane_of 1 0 addresses.0
TARGET=$VALUE
counters 1

check "an empty datagram is short" dropped short empty
check "a cut header is short" dropped short short-header
check "a cut knock is short" dropped short short-knock
check "a frame without an Ethernet header is short" dropped short short-frame
check "a cut ping is short" dropped short short-ping
check "another version of Geneve is malformed" dropped malformed geneve-flags
check "another program's Geneve option is malformed" dropped malformed option-class
check "a wrong option length is malformed" dropped malformed option-length
check "an unknown type is malformed" dropped malformed type
check "a 33rd plane is malformed" dropped malformed plane
check "a hello shorter than it says is malformed" dropped malformed cut-hello
check "an ack shorter than it says is malformed" dropped malformed cut-ack
check "a cell of no segments is malformed" dropped malformed no-segments
check "so is one of a ninth lane" dropped malformed lane
check "a GSO cell that is not TCP is malformed" dropped malformed gso-without-tcp
check "a later wire version is counted as such" dropped version version
check "so is version 1" dropped version old-version
check "another fabric's packet is foreign" dropped fabric knock --fabric-id 77
check "its fabric id is shown" status_is 1 planes.0.foreign_fabric_id 77
check "a packet on an interface that is no port is foreign" on_another_interface
check "a wrongly keyed knock is counted as such" dropped key knock --key "$OTHER_KEY"
check "so is a wrongly keyed broadcast" dropped key broadcast --key "$OTHER_KEY"
check "and a packet altered after it was tagged" dropped key altered
check "a hello that proves no address is refused" dropped session unproven-hello
check "a reset for no session is refused" dropped session stray-reset
check "a cell of an unknown session is refused" dropped session unknown-session
check "it is answered by a reset" holds "${COUNT[resets_sent]} > 0"
check "a cell from another address than its plane's is refused" dropped source other-address
check "a cell numbered far outside the window is refused" dropped window far-number
check "none of these was delivered" nothing_delivered
check "the same cells without a flaw are delivered" counted rx_packets forge_5 --send cell
check "and so are frames that come in two pieces" counted rx_packets forge_5 --send piece --count 10

check "good acks count as no drop" counted plane0_rx_control forge_5 --send ack --ask "${ADDR[1]}"
for kind in ack poll ping reset; do
	check "a wrongly tagged $kind is dropped, and its session goes on" \
		harmless key "$kind" --wrong-tag
done
check "a cell of an earlier session is dropped, and the new one goes on" \
	harmless session cell --stale
check "so is an ack of an earlier session" harmless session ack --stale
check "and a reset of one" harmless session reset --stale
check "an ack stamped a minute ahead is dropped, and stalls nothing" harmless window future-ack
check "so is an ack of what was never sent" harmless window unsent-ack
check "and a cell whose serial is far ahead" harmless window far-serial
check "and one whose number is" harmless window far-number
check "a piece that does not fit its frame is malformed, and stalls nothing" \
	harmless malformed bad-piece

check "a host with another key finds no peer" wrong_key_stays_out
check "it joins once it is given the key" right_key_joins
check "no dump shows a key" keys_stay_secret
check "random packets in one session do not disturb another" survives_noise
check "300 more peers all get a session, and disturb none" many_peers
tap_done
