#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Nothing is lost or reordered, whatever queues a plane has: any qdisc, a port
# that crawls, jitter, or a switch that plain TCP keeps full.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

use_qdisc()
{
	local p

	FABRIC[qdisc]=$1
	for p in "${PLANES[@]}"; do
		shape_port 1 "$p" "${FABRIC[rate]}"
	done
	queue_run && matches "$(tc -n h1 qdisc show dev p0)" "qdisc $1 "
}

# among_flows COUNT COMMAND...: it runs once their queue has formed.
among_flows()
{
	# iperf3's server says that it has begun only with its first report.
	local FLOW_INTERVAL=0.5 status=0

	flow_start 1 2 -t 600 -P "$1" && wait_for 30 flow_has_begun && "${@:2}" || status=1
	reap
	return "$status"
}

under()
{
	use_qdisc "$1" && sprays bulk
}

is_overflowing()
{
	matches "$(tc -n sw -s qdisc show dev "h2p$1")" 'dropped [1-9]'
}

# A plain flow on each plane.
fill_switches()
{
	local own=${ADDR[2]} p

	for p in "${PLANES[@]}"; do
		ADDR[2]=${PORT_ADDR[2,$p]}
		load_start 1 2 || die "cannot start a plain flow"
	done
	ADDR[2]=$own
	for p in "${PLANES[@]}"; do
		wait_for 20 is_overflowing "$p" || return
	done
}

fabric_up variant=codel rate=10
check "fq_codel: small messages beside 64 flows lose nothing" among_flows 64 sparse
for qdisc in fq_codel fq pfifo_fast prio; do
	check "$qdisc: TCP crosses every plane in order" under $qdisc
done
check "prio: urgent messages overtake 48 flows, and lose nothing" among_flows 48 sparse --tos=16
fault slow rate=1
check "one port crawls: TCP stays in order" bulk

fabric_up variant=pushback mtu=1500 rate=50 delay=1200 skew=0 jitter=1000
check "jitter reorders each plane: UDP stays in order" paced

fabric_up variant=pushback underlay=4 switch_rate=5 switch_queue=20
check "plain TCP fills a switch queue on every plane" fill_switches
check "UDP gets through those queues, and loses nothing" sparse
tap_done
