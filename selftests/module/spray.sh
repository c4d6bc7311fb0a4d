#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One flow crosses every plane and arrives in order, with IPv4 and IPv6 inside
# and outside, on switched and routed planes, and on 1 to 32 of them.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

iperf_in_order()
{
	local before

	snmp_of 2 TcpExtTCPOFOQueue && before=$VALUE && flow_run 1 2 -n 4M &&
		snmp_of 2 TcpExtTCPOFOQueue && equal "$VALUE" "$before"
}

# outside REGEX: the address at which host 1 reaches host 2 on plane 0.
outside()
{
	path_of 1 2 0 address && matches "$VALUE" "$1"
}

both_families()
{
	check "$1: TCP over IPv4 crosses every plane in order" sprays bulk addr="${ADDR[2]}"
	check "$1: UDP over IPv6 crosses every plane in order" sprays paced addr="${ADDR6[2]}"
}

fabric_up variant=switched
check "link-local planes: iperf3's one flow crosses every plane in order" sprays iperf_in_order
check "link-local planes: paced UDP over IPv4 does" sprays paced
check "link-local planes: sparse UDP does" sprays sparse
check "link-local planes: TCP over IPv6 does" sprays bulk addr="${ADDR6[2]}"
check "link-local planes: frames of the full MTU do" sprays jumbo addr="${ADDR6[2]}"
check "link-local planes: the way back works too" bulk from=2 to=1
check "link-local planes: the outer packets are IPv6" outside ^fe80:

fabric_up variant=pushback underlay=4only
both_families "switched IPv4 planes that push back"
check "switched IPv4 planes: the outer packets are IPv4" outside '^198\.18\.0\.4$'

fabric_up variant=routed
both_families "routed IPv4 planes"
check "routed IPv4 planes: the outer packets are IPv4" outside '^198\.18\.0\.4$'

fabric_up variant=routed underlay=6
both_families "routed IPv6 planes"
check "routed IPv6 planes: the outer packets are IPv6" outside '^fd00:18::4$'

fabric_up planes=1
check "1 plane carries TCP" sprays bulk
check "1 plane carries UDP" sprays paced

fabric_up planes=32 rate=2 skew=5
check "32 planes all come up" wait_for 10 path_is 1 2 all up
check "32 planes all carry one TCP flow, in order" sprays bulk
tap_done
