#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: bench.sh [ARGUMENT of selftests/bench/run.sh...]
#
# One guest a kernel, side by side: counted time does not depend on load.
# With no argument, hosts-test.sh follows, being too slow for "make test".
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

read -ra kernels <<<"${KERNELS:-6.12 6.1}"
export MPNIC_RESULTS=${MPNIC_RESULTS:-$B/results}
pids=()
status=0

MAKEFLAGS='' make -s -C "$ROOT" B="$B" programs tools
for kernel in "${kernels[@]}"; do
	rm -f "$MPNIC_RESULTS/bench-$kernel"{.txt,.json,-*.svg}
	"$ROOT/scripts/vm.sh" --no-build --kernel "$kernel" --icount \
		selftests/bench/run.sh --save "$MPNIC_RESULTS/bench-$kernel" "$@" \
		> >(sed -u "s/^/[$kernel] /") &
	pids+=($!)
done
trap 'kill "${pids[@]}"' INT TERM
for pid in "${pids[@]}"; do
	wait "$pid" || status=1
done
trap - INT TERM
for kernel in "${kernels[@]}"; do
	echo
	cat "$MPNIC_RESULTS/bench-$kernel.txt"
	echo "Saved as $MPNIC_RESULTS/bench-$kernel.txt and .json"
	"$ROOT/selftests/bench/plot.sh" "$MPNIC_RESULTS/bench-$kernel.json" || status=1
done
if ((!$#)); then
	say "Testing the benchmark for real hosts"
	"$ROOT/scripts/hosts-test.sh" --no-build --kernel "${kernels[0]}" || status=1
fi
exit "$status"
