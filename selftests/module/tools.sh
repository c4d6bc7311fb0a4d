#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# mpctl speaks to people and to programs, and ip, ethtool and tcpdump work.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

every_command_has_help()
{
	local command words

	for command in "" create delete set "plane add" "plane del" "peer add" "peer del" \
		"peer list" drain undrain status peers monitor; do
		read -ra words <<<"$command"
		matches "$(mpctl "${words[@]}" --help)" "[Uu]sage:.*mpctl.*${command% *}" || return
	done
}

# aligned TEXT REGEX: in four lines, what follows REGEX starts in one column.
aligned()
{
	local lines line columns=()

	mapfile -t lines <<<"$1"
	for line in "${lines[@]}"; do
		[[ ! $line =~ $2 ]] || columns+=("${#BASH_REMATCH[0]}")
	done
	equal "${columns[*]}" "${columns[0]} ${columns[0]} ${columns[0]} ${columns[0]}" ||
		untrue "$1"
}

# An idle channel is freed, with its windows.
describes_paths()
{
	local path

	reaches 1 2 && path_is 1 2 all up || return
	for path in devices.0.peers.0.paths.{0..3}; do
		holds "${JSON[$path.rtt_ns]} > 0 && ${JSON[$path.window]} > 0" &&
			value_at "$path.loss_ppm" && value_at "$path.repairs" || return
	done
}

counts_traffic()
{
	paced && link_counters 1 && holds "${LINK[mp0,tx_packets]} >= 400" &&
		json_from ip -n h2 -j -s link show mp0 && json_has 0.stats64.rx.dropped=0 &&
		holds "${JSON[0.stats64.rx.packets]} >= 400 && ${JSON[0.stats64.rx.bytes]} > 200000"
}

counts_by_plane()
{
	counters 2 && sprays paced && gained plane{0..3}_tx_bytes && counters 2 &&
		gained plane{0..3}_rx_{segments,bytes} && gain_of rx_segments && holds "$VALUE >= 400"
}

# capture HOST DEVICE COUNT FILTER [PING-OPTION...]: sets $CAPTURE.
capture()
{
	local pid

	spawn "$1" timeout $((20 * ${MPNIC_PATIENCE:-1})) tcpdump -Z root -nvp --immediate-mode \
		-i "$2" -c "$3" "$4" >"$TMP/capture" 2>"$TMP/tcpdump"
	pid=$PID
	wait_for 20 has_text "$TMP/tcpdump" listening || return
	spawn 1 ping -q -i 0.02 "${@:5}" "${ADDR[2]}" >/dev/null
	wait "$pid"
	reap "$pid" "$PID"
	CAPTURE=$(<"$TMP/capture")
	rm "$TMP/tcpdump"
}

sees_frames()
{
	capture 1 mp0 4 icmp && matches "$CAPTURE" "${ADDR[1]} > ${ADDR[2]}: ICMP echo request" &&
		matches "$CAPTURE" "${ADDR[2]} > ${ADDR[1]}: ICMP echo reply"
}

monitor_prints()
{
	spawn 1 mpctl monitor >"$TMP/events" 2>"$TMP/monitor"
	wait_for 10 has_text "$TMP/monitor" waiting && fault carrier &&
		wait_for 10 has_text "$TMP/events" carrier && matches "$(<"$TMP/events")" 'mp0.*down' &&
		kill -0 "$PID"
}

# On Geneve's own port, tcpdump decodes the outer packets.
fabric_up underlay=4only create="--fabric-id 4660 --udp-port 6081"
ip -n h1 -batch - <<<$'link set p2 down\nlink set p2 name longer2\nlink set longer2 up'
wait_for 10 settled 1 2 2>/dev/null

check "every command has --help" every_command_has_help
check "status is aligned" aligned "$(on 1 mpctl status)" '^ *[0-3] +[a-z]+[0-3] +'
json_from on 1 mpctl -j status
check "status -j describes the device and its planes" json_has \
	devices.0.{ifname=mp0,fabric_id=4660,mtu=8898,planes.{0..3}.state=up} \
	devices.0.planes.2.{plane=2,port_name=longer2}
check "peers shows state, round trip, window, loss and repairs" \
	matches "$(on 1 mpctl peers | tr '[:upper:]' '[:lower:]')" 'state.*rtt.*window.*loss.*repairs'
check "peers is aligned" aligned "$(on 1 mpctl peers)" '^h2 +[0-3] +up +[^ ]+ +[^ ]+ '
check "peers -j gives them for each path" wait_for 10 describes_paths

check "ip -d link names the kind" matches "$(ip -n h1 -d link show mp0)" 'LOWER_UP.* mpnic'
check "ip -s link counts the traffic" counts_traffic
check "ethtool -S counts it by plane" counts_by_plane
check "ethtool -i names the driver" matches "$(on 1 ethtool -i mp0)" '^driver: mpnic'
check "ethtool gives the planes' summed speed" matches "$(on 1 ethtool mp0)" 'Speed: 40000Mb/s'
check "tcpdump on the device sees plain frames, both ways" sees_frames

# Polls can be as long as cells, but carry no frame.
capture 2 p0 1 "udp[10:2] = 0x6558 and src ${PORT_ADDR[1,0]} and greater 1000" -s 1000 -Q 0xb8
check "tcpdump on a port sees Geneve, with the fabric id as its VNI" \
	matches "$CAPTURE" 'Geneve.*vni 0x1234.*ICMP echo request'
check "the outer packet copies the DSCP, is ECN-capable and may not be fragmented" \
	matches "$CAPTURE" '^[^(]*\(tos 0xb[9a],ECT[^]]*\[DF\]'
check "monitor prints an event as it comes" monitor_prints
tap_done
