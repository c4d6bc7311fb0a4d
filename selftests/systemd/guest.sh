#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs in the guest of scripts/lab/systemd-test.sh, at each of its two boots.
#
#   this host, under networkd and mpnicd          namespace peer
#     mp0 10.100.3.9   rail0..3 -------------- p0..3   mp0 10.100.3.8, file server
#     eth0, eth1: virtio NICs of 400 and 100 Gbit/s
# shellcheck source=selftests/lib/base.sh
. "$(dirname "$0")/../lib/base.sh"
# shellcheck source=selftests/lib/tap.sh
. "$SELFTESTS/lib/tap.sh"
# shellcheck source=selftests/systemd/tutorial.sh
. "$SELFTESTS/systemd/tutorial.sh"

REASON=$'bent "7"} 1\nup 0'

property()
{
	systemctl show -P "$1" mpnicd
}

publishes()
{
	[[ $(</run/mpnic/verdicts.json) =~ $1 ]]
}

shows()
{
	# shellcheck disable=SC2053
	[[ $("${@:2}") == $1 ]]
}

restarted()
{
	publishes '"running":true' && ! publishes "\"pid\":$1,"
}

kill_daemon()
{
	local pid

	pid=$(property MainPID)
	kill -KILL "$pid" && wait_for 30 restarted "$pid"
}

planes_are()
{
	json_is "$(mpctl status mp0 -j)" "[.devices[0].planes[].state] == $1"
}

# Streams run back to back, and overlap, until the file goes away.
keep_streaming()
{
	while [[ -e $TMP/streaming ]]; do
		stream --count 600 --interval 10000 host peer 10.100.3.8 >>"$TMP/streams" &
		nap 4
	done
	wait
}

test_under_traffic()
{
	local index traffic

	index=$(</sys/class/net/mp0/ifindex)
	touch "$TMP/streaming"
	keep_streaming &
	traffic=$!
	check "it comes back after kill -9" kill_daemon
	check "it restarts" systemctl restart mpnicd
	mkdir /etc/mpnic/mp0.conf.d
	# An emulated guest's delays would pass for a late plane.
	printf '[Device]\nAddress=10.101.0.1/24\n[Policy]\nLateUSec=200000\n' \
		>/etc/mpnic/mp0.conf.d/more.conf
	check "it reloads" systemctl reload mpnicd
	check "the reload applies a drop-in" wait_for 10 shows '*10.101.0.1/24*' ip -br addr show mp0
	touch /etc/systemd/network/*
	check "networkd reloads" networkctl reload
	check "networkd restarts" systemctl restart systemd-networkd
	rm "$TMP/streaming"
	wait "$traffic"
	check "nothing was lost, reordered or repeated meanwhile" json_is "$(jq -s . "$TMP/streams")" \
		'length > 0 and all(.received == 600 and .reordered + .duplicated + .corrupt == 0)'
	check "it is the same device" equal "$(</sys/class/net/mp0/ifindex)" "$index"
	check "its planes stayed attached" not grep -E 'detached|"kind":"plane".*no-plane' \
		/run/mpnic/history.jsonl
}

test_nics()
{
	ip link set eth0 up
	ip link set eth1 up
	printf '[Device]\nPorts=0000:00:08.0 02:00:00:00:00:09\nFabricId=9\n' >/etc/mpnic/mp1.conf
	systemctl reload mpnicd
	check "ports are found by PCI address and by MAC, and weighed by speed" wait_for 30 \
		publishes '"port_name":"eth0","state":"[a-z]*","weight":1000,.*"port_name":"eth1","state":"[a-z]*","weight":250,'
	check "the slower port is blamed" wait_for 10 publishes 'Negotiated 100000 Mbit/s'
	echo Mtu=huge >>/etc/mpnic/mp1.conf
	check "a bad file fails the reload" not systemctl reload mpnicd
	check "the status line says why" wait_for 10 shows '*mp1.conf:4: MTU=*' property StatusText
	sed -i '$d; s/FabricId=9/FabricId=8/' /etc/mpnic/mp1.conf
	check "so does one that only the running device contradicts" not systemctl reload mpnicd
	rm /etc/mpnic/mp1.conf
	systemctl reload mpnicd
	ip link del mp1
}

send_metrics()
{
	local kept=/var/lib/prometheus/node-exporter/mpnic.prom

	tc -n peer -batch - <<-END
		qdisc add dev p1 clsact
		filter add dev p1 ingress matchall action drop
		filter add dev p1 egress matchall action drop
	END
	check "a black hole reaches node_exporter's directory" \
		wait_for 20 grep -q '^mpnic_plane_fault{device="mp0",plane="1"} 1' "$kept"
	check "and the journal, with fields" wait_for 10 shows '*no answer*' \
		journalctl -q MPNIC_KIND=verdict MPNIC_DEVICE=mp0 MPNIC_PLANE=1 MPNIC_PORT=rail1 -p warning
	systemctl stop mpnicd
	sed 's/^/metric /' "$kept"
	echo "metrics end"
	check "stopping the unit leaves the device running" ping -c 1 -W 5 10.100.3.8
	systemctl start mpnicd
}

first_boot()
{
	check "the device comes up from its file, with the address derived" \
		matches "$(ip -br addr show mp0)" 'UP.* 10.100.3.9/16'
	check "all planes are up" wait_for 10 planes_are '["up", "up", "up", "up"]'
	check "a network mount at boot finds the device ready" grep -w /mnt /proc/mounts
	check "the status line counts the planes" wait_for 10 shows 'mp0: 4 of 4 planes up*' \
		property StatusText
	check "the watchdog is fed" not equal "$(property WatchdogTimestampMonotonic)" 0
	check "it has CAP_NET_ADMIN alone" grep -E 'CapEff:.0+1000$' "/proc/$(property MainPID)/status"
	check "the neighbour table is raised" \
		equal "$(</proc/sys/net/ipv6/neigh/default/gc_thresh3)" 65536
	check "systemd-analyze security scores 3.0 or lower" \
		systemd-analyze security --threshold=30 mpnicd
	tap_note "$(tail -n 1 "$TMP/check.$((TAP_COUNT - 1))")"
	check "any user's job may report" equal "$(stat -c %F,%a /run/mpnic/jobs.sock)" socket,666
	check "no problem is reported" publishes '"problems":\[\]'
	echo renamed >/proc/sys/kernel/hostname
	check "the daemon sees the host's new name" \
		wait_for 10 shows '*"name":"renamed"*' mpctl status mp0 -j
	test_under_traffic
	test_nics
	mpctl drain mp0 2 --reason "$REASON"
	mpctl status mp0 -j >/srv/before
	send_metrics
}

second_boot()
{
	local drain='[.devices[0].planes[2] | .. | objects | with_entries(select(.key | test("drain")))]'

	check "the drain lasts over a reboot" wait_for 10 planes_are '["up", "up", "drained", "up"]'
	check "with who, when and why" \
		equal "$(mpctl status mp0 -j | jq -c "$drain" | grep bent)" "$(jq -c "$drain" /srv/before)"
	check "and so does the history" shows '*was drained by root*Started*' mpctl events
	check "a last write through the mount, at shutdown, arrived whole" \
		cmp /usr/sbin/mpnicd /srv/last-words
	check "the device outlived the mount and the daemon" \
		matches "$(</srv/shutdown)" '^unmounted.stopped.mp0 '
}

if [[ ! -e /srv/booted ]]; then
	touch /srv/booted
	first_boot
	((!TAP_FAILED)) || journalctl -q -n 60 -u mpnicd -u lab-peer -u mnt.mount
	echo finished
	systemctl --no-block start reboot.target
else
	second_boot
	test_tutorial
	echo finished
	nap 0.5
	systemctl -q poweroff -ff
fi
