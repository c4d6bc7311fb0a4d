#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One flow over one port, bonding and mpnic; then a plane dies under the last two.
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

declare -A LABEL=([port]='one port' [bond]='bonding (balance-rr)' [mpnic]=mpnic)
flows='' streams='' pairs=''

modprobe bonding max_bonds=0
echo "Two hosts are joined by four planes of 200 Mbit/s, with fq_codel on each port."
for OVER in port bond mpnic; do
	echo "Running iperf3 over ${LABEL[$OVER]}"
	fabric_up variant=codel over="$OVER"
	tcp_flow -t 2
	printf -v flows '%s  %-22s %8d %12d\n' "$flows" "${LABEL[$OVER]}" \
		$((KBITS / 1000)) "$RETRANSMITS"
	[[ $OVER != port ]] || continue
	! is_mpnic || healthy=$(on 1 mpctl status)

	echo "Killing plane 1 in mid-stream under ${LABEL[$OVER]}"
	fault_queue blackhole
	stream_run udp paced || die "the stream failed"
	printf -v streams '%s  %-22s %8d %12d %11d.%d ms\n' "$streams" "${LABEL[$OVER]}" \
		"${STREAM[lost]}" "${STREAM[reordered]}" \
		$((STREAM[worst_delay_us] / 1000)) $((STREAM[worst_delay_us] % 1000 / 100))
done
struck=$(on 1 mpctl peers)

modprobe rdma_rxe
defer rdma_down
for OVER in port bond mpnic; do
	echo "Running ib_send_bw over ${LABEL[$OVER]}"
	fabric_up variant=codel over="$OVER" rate=100
	rdma_up
	pair_run ib_send_bw -e -s 65536 -n 150 || ! is_mpnic || die "ib_send_bw failed"
	rdma_retries "${PAIR_DEV[@]}"
	printf -v pairs '%s  %-22s %8d %12d\n' "$pairs" "${LABEL[$OVER]}" $((KBITS / 1000)) "$RETRIES"
	rdma_down
done

cat <<END

One TCP flow               Mbit/s  retransmits
$flows
One Soft-RoCE queue pair, with ports of 100 Mbit/s
                           Mbit/s      retries
$pairs
\$ mpctl status
$healthy

5,000 UDP messages; after 1,500, plane 1 drops everything and keeps its carrier
                             lost    reordered      worst delay
$streams
\$ mpctl peers
$struck

These figures are emulated (QEMU, Linux $(uname -r)), not from hardware.
"make shell" gives a prompt in this fabric.
END
