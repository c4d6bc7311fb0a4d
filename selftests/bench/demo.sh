#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One flow over one port, bonding and mpnic; then a plane dies under the last two, and
# under the NCCL plugin.
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=selftests/lib/plugin.sh
. "$SELFTESTS/lib/plugin.sh"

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
for OVER in port bond mpnic; do
	echo "Running ib_send_bw over ${LABEL[$OVER]}"
	fabric_up variant=codel over="$OVER" rate=100
	rdma_up
	pair_run ib_send_bw -e -s 65536 -n 150 || ! is_mpnic || die "ib_send_bw failed"
	rdma_retries "${PAIR_DEV[@]}"
	printf -v pairs '%s  %-22s %8d %12d\n' "$pairs" "${LABEL[$OVER]}" $((KBITS / 1000)) "$RETRIES"
	rdma_down
done

echo "Killing plane 1 under the NCCL plugin"
planes_up
{ planes_devices && planes_containers; } || die "cannot make the devices"
JOB_OPTIONS[1]=''
fault_queue blackhole
job_start --time 2 --interval 250ms || die "mpnic-rdma-bench did not start"
nap 0.9
queue_run
job_wait
((JOB_STATUS[1] == 1)) || die "mpnic-rdma-bench ended with ${JOB_STATUS[1]}: $(job_said)"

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

The NCCL plugin, with Soft-RoCE on four ports of 50 Mbit/s; after a second, plane 1 drops everything
\$ mpnic-rdma-bench --time 2 --interval 250ms $JOB_HOST
$(<"$TMP/job.1.log")
$(<"$TMP/job.1")

These figures are emulated (QEMU, Linux $(uname -r)), not from hardware.
"make shell" gives a prompt in this fabric.
END
