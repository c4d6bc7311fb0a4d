#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A standby that takes a dead host's MAC and address, and announces them, gets
# its traffic at once: long before the sender would give the dead host up.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

fabric_up variant=codel hosts=3 rate=10
set_hold 1 60
load_start 1 2 || die "the flow did not start"
fault_queue blackhole plane=all
{ standby_queue 3 2 && queue_run; } || die "host 3 cannot take over"
check "a host dies under traffic, and its standby answers for it" wait_for 20 reaches 1 2
check "a stream to that address reaches the standby whole" paced to=3 addr="${ADDR[2]}"
tap_done
