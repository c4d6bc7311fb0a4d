#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each of mpctl doctor's checks: break the set-up, see the cause and the port
# named, and where the fix is a whole command, run it as printed.
#
#   h1 === four routed planes === h2

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

finds()
{
	soon says 1 1 "$1" doctor
}

silent()
{
	soon says 1 0 '^Nothing is wrong.$' doctor
}

without_module()
{
	local status

	mkdir -p /run/modprobe.d
	echo 'install mpnic /bin/false' >/run/modprobe.d/mpctl-doctor.conf
	rmmod mpnic && refuses "module is not loaded.*fix: run 'modprobe mpnic'" mpctl doctor
	status=$?
	: >"$MPNIC_CONFIG_DIR/mp0.conf"
	refuses '^CRITICAL: .*module is not loaded' mpctl check || status=1
	rm "$MPNIC_CONFIG_DIR/mp0.conf" /run/modprobe.d/mpctl-doctor.conf
	return "$status"
}

loads_module()
{
	not test -d /sys/module/mpnic && mpctl status && test -d /sys/module/mpnic
}

# as_release_9 FILE COPY: the two differ in their version alone.
as_release_9()
{
	local version

	version=$(mpctl --version)
	version=${version#* }
	sed "s/${version//./\\.}/${version//[0-9]/9}/g" "$1" >"$2"
}

after_upgrade()
{
	local installed command

	installed=$(modinfo -n mpnic) && as_release_9 "$installed" "$TMP/mpnic.ko" || return
	for command in status doctor; do
		# shellcheck disable=SC2016
		SAID=$(on 1 sh -c 'mount --bind "$1" "$2" && mpctl "$3"' - "$TMP/mpnic.ko" "$installed" \
			"$command" 2>&1)
		said 'warning: the loaded module, version [0-9.]+, is older than the installed one, 9' || return
	done
}

# With a small neighbour table, runs a copy of mpctl that differs in its version alone.
other_doctor()
{
	local knob=/proc/sys/net/ipv4/neigh/default/gc_thresh3 old

	as_release_9 "$(command -v mpctl)" "$TMP/mpctl"
	chmod +x "$TMP/mpctl"
	old=$(<"$knob")
	echo 4 >"$knob"
	SAID=$(on 1 "$TMP/mpctl" doctor)
	echo "$old" >"$knob"
	said 'IPv4 neighbour table is limited to 4 entries.*gc_thresh3='
}

(umask 077 && echo 000102030405060708090a0b0c0d0e0f >"$TMP/key")

fabric_up variant=routed over=none
load_module
mpnic_up 1 --no-key
check "a host alone" finds 'no peer answers on any port'
check "an open device is a note" said 'note: mp0: the device is open.*--key-file'
mpnic_up 2 --key-file "$TMP/key"
reaches 2 1 -W 0.2
check "a key that this host lacks" finds "port p0 has heard packets under a key, and this device has none"
ip -n h2 link del mp0
mpnic_up 2 --key-file "$TMP/key" --fabric-id 7
reaches 2 1 -W 0.2
check "another fabric id" finds 'port p0 has heard packets of fabric id 7, and this device has 0'
ip -n h2 link del mp0
mpnic_up 2 --key-file "$TMP/key"
on 1 mpctl set mp0 --key-file "$TMP/key"
wait_for 10 reaches 2 1
check "a healthy host is silent" silent
check "the neighbour table's limit" other_doctor
check "a module of another version" said "module is version [0-9.]+, and mpctl is 9"
check "a loaded module that is older than the installed one" after_upgrade

# Several faults at once, each on a port of its own.
on 1 ethtool -K p0 tso on tx-udp_tnl-csum-segmentation off >/dev/null
ip -n h1 link set p1 mtu 1500
ip -n h1 link set p2 down
on 1 nft 'table inet guard { chain in { type filter hook input priority 0; policy drop;
	ct state established accept; iifname != "p3" accept; }; }'
check "tunnel offload that is off" finds 'port p0 has tunnel segmentation offload off'
check "a port's MTU" said 'port p1 has MTU 1500, and mp0 needs 9000'
check "a port that is down" said 'port p2 is down'
check "a firewall on the UDP port" said 'firewall drops UDP port 6089 into port p3 .plane 3, IPv4.*chain in of table inet guard'
check "conntrack" said 'conntrack tracks the outer packets'
fixes=$SAID
check "the firewall, without privilege" soon unprivileged 'seems to drop UDP port 6089 into port p3'
SAID=$fixes
check "their fixes run as printed" run_fixes
ip -n h1 route add 198.18.2.0/24 via 198.18.2.3 dev p2
check "and mend it all" silent

# Each port's routes in a table of its own, as on hosts with several default routes.
ip -n h1 -batch - <<-END
	route del 198.18.1.0/24
	route add 198.18.1.0/24 via 198.18.1.3 dev p1 table 101
	route add 198.18.3.0/24 via 198.18.3.3 dev p3 metric 9
	route replace 198.18.3.0/24 via 198.18.0.3 dev p0
	route add 198.18.3.0/24 via 198.18.3.3 dev p3 table 103
END
on 1 sh -c 'echo 1 >/proc/sys/net/ipv4/conf/p3/rp_filter'
on 1 nft 'table arp guard { chain in { type filter hook input priority 0; iifname p2 drop; }; }'
on 1 iptables-legacy -A OUTPUT -o p0 -p udp -j REJECT
ip -n h1 neigh flush dev p2
check "a lost ip rule" finds 'routes of port p1 are in table 101, and no ip rule'
check "one that only rp_filter needs" finds 'routes of port p3 are in table 103'
check "a firewall on ARP" said 'firewall drops ARP into port p2'
check "one of iptables-legacy that rejects" said 'drops UDP port 6089 out of port p0.*chain OUTPUT of legacy'
check "and no advice about routes" never_said 'ip route add|rp_filter=2'
check "their fixes run as printed" run_fixes
check "and mend it all, under strict rp_filter" silent
ip -n h1 rule del lookup 103
ip -n h1 route flush table 103

fault mtu
ip -n h1 route del 198.18.2.0/24
: >"$MPNIC_CONFIG_DIR/mp0.conf"
check "the MTU along a plane" finds 'from port p1, only packets of up to 150[04] bytes reach h2'
check "a missing route" said 'no route leads to the peer at 198.18.2.4 through port p2'
check "strict rp_filter" said 'rp_filter drops what 198.18.3.4 sends to port p3.*p3/rp_filter=2'
check "a daemon that is configured and not running" said 'mpnicd has a configuration.*not running'
rm "$MPNIC_CONFIG_DIR/mp0.conf"

fabric_down
check "a module that cannot be loaded, which is critical if it is configured" without_module
check "one that can be is loaded by any command" loads_module

tap_done
