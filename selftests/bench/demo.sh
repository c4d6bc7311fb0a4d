#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One flow over one port, bonding and mpnic; then a plane dies under the last two.
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

declare -A LABEL=([port]='one port' [bond]='bonding (balance-rr)' [mpnic]=mpnic)
flows='' streams=''

modprobe bonding max_bonds=0
echo "Two hosts are joined by four planes of 200 Mbit/s."
for OVER in port bond mpnic; do
	echo "Running iperf3 over ${LABEL[$OVER]}"
	fabric_up over="$OVER"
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

cat <<END

One TCP flow               Mbit/s  retransmits
$flows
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
