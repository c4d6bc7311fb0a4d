#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: bench.sh [ARGUMENT of selftests/bench/run.sh...]
#
# One guest a kernel, side by side: counted time does not depend on load.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

read -ra kernels <<<"${KERNELS:-6.12 6.1}"
export MPNIC_RESULTS=${MPNIC_RESULTS:-$B/results}
pids=()
status=0

MAKEFLAGS='' make -s -C "$ROOT" B="$B" programs tools
for kernel in "${kernels[@]}"; do
	rm -f "$MPNIC_RESULTS/bench-$kernel".{txt,json}
	"$ROOT/scripts/vm.sh" --no-build --kernel "$kernel" --icount \
		selftests/bench/run.sh --save "$MPNIC_RESULTS/bench-$kernel" "$@" \
		> >(sed -u "s/^/[$kernel] /") &
	pids+=($!)
done
trap 'kill "${pids[@]}"' INT TERM
for pid in "${pids[@]}"; do
	wait "$pid" || status=1
done
for kernel in "${kernels[@]}"; do
	echo
	cat "$MPNIC_RESULTS/bench-$kernel.txt"
	echo "Saved as $MPNIC_RESULTS/bench-$kernel.txt and .json"
done
exit "$status"
