#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Prints the capture that dissector_test.sh reads. After a change to the wire format:
#
#   scripts/lab/vm.sh selftests/unit/capture.sh | base64 -di >selftests/unit/lab.pcap
#
#   h1 === two switched planes === h2; the capture is on h1's p1

# shellcheck source=selftests/lib/lab.sh
. "$(dirname "$0")/../lib/lab.sh"

{
	fabric_up planes=2 over=none underlay=4only mtu=1500
	spawn 1 tcpdump -Z root --immediate-mode -U -s 320 -i p1 -w "$TMP/capture" udp 2>"$TMP/log"
	wait_for 10 grep -q listening "$TMP/log"
	load_module
	mpnic_up 1 --fabric-id 77
	mpnic_up 2 --fabric-id 77
	# With plane 0 out of use, cells and acks must cross the capture.
	on 1 mpctl drain mp0 0
	wait_for 10 reaches 1 2
	on 1 mpctl ping h2 --count 1
	on 1 mpctl set mp0 --name h1.lab
	reaches 1 2
	# A large frame that is lost again and again brings polls, and then pieces.
	fault mtu plane=0,1 mtu=1400
	wait_for 10 reaches 1 2 -s 1350
	reap
} >/dev/null 2>&1
base64 "$TMP/capture"
