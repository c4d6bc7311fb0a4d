#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ports need not be Ethernet.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

fabric_up preset=tunnel planes=3
check "the ports are IP tunnels" matches "$(ip -n h1 link show p0)" link/ipip
check "a flow uses every plane, in order" sprays bulk
check "full-size frames arrive" jumbo --count=50
fault_queue blackhole
check "a plane dies, and nothing is lost" paced
check "it is isolated" wait_for 15 comes_to 1 2 1 isolated/no-answer
heal blackhole
check "and used again once it heals" wait_for 15 settled 1 2
tap_done
