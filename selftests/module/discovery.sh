#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Hosts find each other in whatever order they start, keep their identity, and
# are found again after a restart. Where addresses give no hint, a list does.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# Hosts of the lab share /etc/machine-id and the host name, as clones do.
identity()
{
	status_of "$1" node && IDENTITY="$VALUE ${JSON[devices.0.mac]}"
}

clones_differ()
{
	local one two

	identity 1 && read -ra one <<<"$IDENTITY" && identity 2 && read -ra two <<<"$IDENTITY" &&
		not equal "${one[0]}" "${two[0]}" && not equal "${one[1]}" "${two[1]}"
}

restart()
{
	on "$1" mpctl delete mp0 && mpnic_up "$1"
}

# restart_found FROM TO: after host 2's restart. Only FROM speaks first.
restart_found()
{
	restart 2 && wait_for 15 reaches "$1" "$2" && wait_for 10 settled "$1" "$2"
}

survives_reload()
{
	local before

	identity 1 && before=$IDENTITY && rmmod mpnic && load_module && mpnic_up 2 && mpnic_up 1 &&
		identity 1 && equal "$IDENTITY" "$before" && wait_for 10 reaches 1 2
}

flow_resumes()
{
	counters 1 && nap 0.2 && counters 1 && carried "$1"
}

bounce()
{
	on 2 ip -batch - <<<$'link set mp0 down\nlink set mp0 up' && wait_for 15 reaches 1 2
}

# Host 2 has to ask for host 1's MAC this time, so it needs a list of its own.
listed_restart()
{
	restart 2 && on 2 mpctl peer add mp0 "${PORT_ADDR[1,0]}" && wait_for 15 reaches 1 2 &&
		wait_for 10 settled 1 2
}

names_peer()
{
	identity 2 && json_from on 1 mpctl -j peer list mp0 &&
		json_has devices.0.listed.0.{address="${PORT_ADDR[2,1]}",node="${IDENTITY% *}"}
}

unlist()
{
	on 1 mpctl peer del mp0 "${PORT_ADDR[2,1]}" && json_from on 1 mpctl -j peer list mp0 &&
		not value_at devices.0.listed.0.address
}

fabric_up over=none
load_module
fault carrier plane=all from=all
mpnic_up 1 2>/dev/null
spawn 1 ping -q -i 0.02 "${ADDR[2]}" >/dev/null
mpnic_up 2 2>/dev/null
heal carrier plane=2 from=all
check "hosts that start before their switches meet on the first plane" wait_for 15 peer_is 1 2 up
heal carrier plane=0,1,3 from=all
check "planes that start later come up by themselves" wait_for 15 path_is 1 2 all up
check "the running flow takes them up" wait_for 10 flow_resumes all
reap

check "clones of one image differ in identity and MAC" clones_differ
check "a peer that restarts is found again" restart_found 1 2
check "a peer that restarts finds the host that remembers it" restart_found 2 1
check "its old session leaves no second peer behind" status_is 1 peers 1
check "a peer whose device went down and up is found again" bounce
check "identity and MAC survive a reload of the module" survives_reload

# The devices' addresses say nothing of the ports' here.
fabric_up variant=routed over=none planes=2
for h in 1 2; do
	ADDR[h]=10.9.0.$((100 + h)) REACH[h]=10.9.0.$((100 + h)) ADDR6[h]=fd00:9::10$h
	mpnic_up "$h"
done
check "irregular addresses on routed planes find no peer" not reaches 1 2
check "a peer can be listed by one address" on 1 mpctl peer add mp0 "${PORT_ADDR[2,1]}"
check "the listed peer is reached, on all its planes" wait_for 15 settled 1 2
check "IPv6 reaches it too" wait_for 10 pings 1 "${ADDR6[2]}"
check "the list names the peer that answered" names_peer
check "a listed peer that restarts is found again" listed_restart
check "a peer can be taken off the list" unlist

# A /16 on the device would take 16 bits of the address for the host.
for h in 1 2; do
	on "$h" mpctl delete mp0
	on "$h" mpctl create mp0 "${PORTS[@]}" --name "h$h"
	REACH[h]=10.9.$h.$((2 * h))
	queue ip "$h" "addr add ${REACH[h]}/16 dev mp0"
	queue ip "$h" "link set mp0 up"
done
queue_run
check "a prefix shorter than the planes' finds no peer" not reaches 1 2
on 1 mpctl set mp0 --host-bits 8 >/dev/null
on 2 mpctl set mp0 --host-bits 8 >/dev/null
check "it does once the host bits are set" wait_for 10 reaches 1 2
tap_done
