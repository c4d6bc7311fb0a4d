# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What a selftest sources. Usage is at the top of base.sh, tap.sh, fabric.sh,
# fault.sh, json.sh, traffic.sh, load.sh and state.sh. A whole test:
#
#   #!/bin/bash
#   # shellcheck source=selftests/lib/test.sh
#   . "$(dirname "$0")/lib/test.sh"
#
#   fabric_up variant=routed
#   fault_queue blackhole plane=2
#   check "a black hole loses nothing" stream_ok udp paced
#   check "the black hole was met" holds "$(fault_drops plane=2) > 0"
#   tap_done

# shellcheck source=selftests/lib/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"
# shellcheck source=selftests/lib/tap.sh
. "$SELFTESTS/lib/tap.sh"
# shellcheck source=selftests/lib/state.sh
. "$SELFTESTS/lib/state.sh"
# shellcheck source=selftests/lib/load.sh
. "$SELFTESTS/lib/load.sh"
