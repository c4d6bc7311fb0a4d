#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The seeded properties of kernel/tests/: the module's own reorder, ack, repair
# and window code, between two simulated hosts. MPNIC_SEEDS sets how many seeds.
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

echo "$0 begins" >/dev/kmsg
modprobe -r mpnic_test 2>/dev/null
modprobe mpnic_test ${MPNIC_SEEDS:+"seeds=$MPNIC_SEEDS"} ||
	die "cannot load mpnic_test.ko; make MPNIC_TESTS=1 builds it"

results=()
while IFS= read -r line; do
	[[ $line != *"$0 begins" ]] || results=()
	[[ ! $line =~ mpnic_test:\ ([a-z_]+:\ .*) ]] || results+=("${BASH_REMATCH[1]}")
done < <(dmesg)

for result in "${results[@]}"; do
	name=${result%%:*}
	check "${name//_/ }" equal "${result#*: }" held
done
tap_done
