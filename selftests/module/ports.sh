#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ports are used, not enslaved: they stay as they were, and so does all that
# runs on them.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

snapshot()
{
	ip -n h1 -d -batch - <<-END
	addr show dev p0
	addr show dev p1
	addr show dev child
	route show table all dev p0
	route show table all dev p1
	END
}

# Link-watch brings states, link-local addresses and their routes up to a second late.
ports_settled()
{
	local now

	now=$(snapshot)
	[[ $now != *@(tentative|linkdown)* ]] &&
		(($(grep -Ec ' state UP |inet6 fe80:|^local fe80:' <<<"$now") == 8))
}

unchanged()
{
	equal "$(snapshot)" "$BEFORE"
}

no_upper()
{
	equal "$(on 1 sh -c 'cd /sys/class/net; echo p?/upper_* p?/master')" "p0/upper_child p?/master"
}

# An lldpd that is only unpacked lacks its user and its directory.
start_lldpd()
{
	local root=${MPNIC_LLDPD-}

	id _lldpd &>/dev/null || useradd --system --user-group --no-create-home _lldpd
	mkdir -p /run/lldpd
	spawn "$1" env LD_LIBRARY_PATH="$root/usr/lib/x86_64-linux-gnu" "$root/usr/sbin/lldpd" -d \
		-u "$TMP/lldpd.$1" -p "$TMP/lldpd.$1.pid" -L "$root/usr/sbin/lldpcli" \
		-O "$TMP/lldpd.conf" 2>/dev/null
}

lldp_neighbours()
{
	local root=${MPNIC_LLDPD-}

	LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu "$root/usr/sbin/lldpcli" -u "$TMP/lldpd.1" \
		-f keyvalue show neighbors | sed -n 's/^lldp\.\(p.\)\.port\.descr=/\1:/p'
}

one_neighbour_a_port()
{
	equal "$(lldp_neighbours)" $'p0:p0\np1:p1'
}

others_work()
{
	pings 2 "${PORT_ADDR[1,1]}" -c 3 && pings 2 10.7.0.1 -c 3 && pings 1 10.8.0.1 -c 3
}

fabric_up over=none underlay=4 planes=2
load_module
for p in "${PLANES[@]}"; do
	queue ip sw "link set br$p type bridge group_fwd_mask 0x4000"
done
queue ip 1 "link add child link p0 up type macvlan mode bridge"
queue ip 1 "addr add 10.7.0.1/24 dev child"
queue ip 1 "route add 10.8.0.0/24 via ${PORT_ADDR[2,1]} dev p1"
queue ip 2 "addr add 10.7.0.2/24 dev p0"
queue ip 2 "addr add 10.8.0.1/32 dev lo"
queue_run
wait_for 10 others_work || die "the ports do not work without mpnic"
wait_for 20 ports_settled || die "the ports do not settle: $(snapshot)"
BEFORE=$(snapshot)

mpnic_up 1
mpnic_up 2
echo "configure lldp tx-interval 1" >"$TMP/lldpd.conf"
start_lldpd 1
start_lldpd 2
check "the device works on ports that are in use" wait_for 10 uses 1 2 all
check "lldpd sees one neighbour a port" wait_for 20 one_neighbour_a_port
reap
check "the ports keep their MAC, MTU, addresses, flags and routes" unchanged
check "they get no master and no upper device" no_upper
check "their addresses, routes and macvlan children go on working" others_work
on 1 mpctl drain mp0 p1 >/dev/null
check "a drain leaves the port as it is" unchanged
check "and its other users too" others_work
on 1 ip link del mp0
check "after the device, the ports are as before" unchanged
check "and their other users still work" others_work
tap_done
