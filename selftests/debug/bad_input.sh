#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Seeded, damaged packets and netlink requests, replays, and floods of peers and
# MACs. The kernel's own checks judge most of it; MPNIC_SEED picks the damage.
#
#   h2: a device, and mangle === h1: under test === h3: a bystander    h4: forge
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

SEED=${MPNIC_SEED:-1}

mangled()
{
	echo "$*" >&"${MANGLE[1]}" && read -r -u "${MANGLE[0]}"
}

# Both ends lose their sessions in turn, so that every type of packet is recorded.
record()
{
	local h

	coproc MANGLE { peek 2 mangle "$SEED" p0; }
	read -r -u "${MANGLE[0]}" || return
	for h in 1 2; do
		flap "$h" && wait_for 10 reaches 1 2 || return
	done
	peek 2 mpctl ping mp0 h1 --count 1 >/dev/null
	few from=1 to=2 && few from=2 to=1
}

flap()
{
	ip -n "h$1" -batch - <<<$'link set mp0 down\nlink set mp0 up'
}

few()
{
	patient_stream udp paced --count=40 --interval=20000 "$@"
}

# unmoved FROM KIND COUNT: a stream from there to host 1 arrives whole meanwhile.
unmoved()
{
	local stream

	counters 1
	patient_stream udp paced --count=100 --interval=50000 from="$1" to=1 &
	stream=$!
	mangled "${@:2}" && wait "$stream" && counters 1
}

replays()
{
	unmoved 2 replay 1000 && gained plane0_rx_duplicates rx_flood_copies
}

false_acks()
{
	unmoved 2 false-acks 200 && gained rx_drop_window && few from=1 to=2
}

damaged()
{
	unmoved 3 damage "${MPNIC_PACKETS:-5000}" &&
		gained rx_drop_{short,malformed,version,fabric,session,source,window}
}

recovers()
{
	flap "$1" && wait_for 10 reaches 2 1 && few from=2 to=1 && few from=1 to=2
}

too_many_macs()
{
	unmoved 3 macs 1500 && gained macs_refused
}

many_hellos()
{
	plane_of 1 0 addresses.0 || return
	spawn 4 forge --count 100 "$VALUE" p0 p1 >"$TMP/forge"
	wait_for 30 has_text "$TMP/forge" ready && reap && few from=3 to=1
}

# Packets that a port's queue drops are made up for by the surplus.
too_many_peers()
{
	unmoved 3 nodes 36000 && gained peers_refused
}

peers_are_freed()
{
	flap 1 && status_of 1 peers && holds "$VALUE < 10" && recovers 2
}

bad_requests()
{
	local said

	ip -n h1 link add spare up mtu 9000 type veth peer name spare-end &&
		said=$(peek 1 nlmangle "$SEED" "${MPNIC_PACKETS:-5000}") && echo "# $said" >&3 &&
		matches "$said" '^[1-9][0-9]* taken, [1-9][0-9]* refused'
}

made_anew()
{
	ip -n h1 link del mp0 && mpnic_up 1 && recovers 2
}

exec 3>&1
fabric_up over=none hosts=4 planes=2 variant=bare
load_module
for h in 1 2 3; do
	mpnic_up "$h" || die "cannot set up host $h"
done
{ record && wait_for 10 reaches 3 1; } || die "cannot record host 2's packets"

check "replays are dropped, and disturb no stream" replays
check "acks of what was never sent are dropped" false_acks
check "one peer's damaged packets do not disturb another's stream" damaged
check "that peer works again after a restart" recovers 2
check "a flood of MACs meets the limit, and disturbs no stream" too_many_macs
check "nor does a flood of hellos" many_hellos
check "a flood of peers meets the limit, and disturbs no stream" too_many_peers
check "setting the device down frees them" peers_are_freed
check "damaged netlink requests are taken or refused" bad_requests
check "the device can be deleted and made again after them" made_anew
tap_done
