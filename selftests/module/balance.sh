#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Planes that differ in delay or rate keep a flow in order and their own state
# steady, and each takes what it can carry.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

# steady COMMAND...: plane 1's path changes state at most twice.
steady()
{
	local before

	path_of 1 2 1 changes && before=$VALUE && "$@" && path_of 1 2 1 changes &&
		holds "$VALUE - $before <= 2"
}

# sent_least PLANE: by GAIN, it took less than any other.
sent_least()
{
	local p

	for p in "${PLANES[@]}"; do
		((p == $1)) ||
			holds "${GAIN[plane$1_tx_bytes]} < ${GAIN[plane${p}_tx_bytes]}" || return
	done
}

mark_plane_1()
{
	on "${SWITCH[1]}" nft -f - <<-END
	table ip congested {
		chain forward {
			type filter hook forward priority 0;
			ip ecn != not-ect ip ecn set ce
		}
	}
	END
}

marks_counted()
{
	counters 2 && gained plane1_rx_congested && equal "${GAIN[plane0_rx_congested]}" 0
}

fabric_up variant=routed rate=10
check "ports of 10 Mbit/s all carry one flow" sprays bulk
for delay in 100 1000 5000; do
	fault_queue late delay=$delay
	check "a plane becomes $delay us late: UDP stays in order, and the path steady" steady paced
	heal late
done
fault_queue slow rate=1
check "a plane becomes slow: UDP stays in order, and the path steady" steady paced
check "the slow plane takes the least of a TCP flow" steady provokes 1 'sent_least 1' bulk
heal slow

fault late plane=all delay=5000
check "with 5 ms on every plane, all carry one flow" sprays bulk
fault_queue blackhole
check "and a black hole loses nothing" paced
heal blackhole
wait_for 15 settled 1 2 2>/dev/null

mark_plane_1
check "a plane that marks congestion takes the least" provokes 1 'sent_least 1' bulk
check "the receiver counts the marks by plane" marks_counted

fabric_up rate=40 switch_rate=20 switch_queue=10
check "switch queues of 10 packets keep TCP in order" sprays bulk
tap_done
