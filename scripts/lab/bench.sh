#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: bench.sh [ARGUMENT of selftests/bench/run.sh...]
#
# One guest a kernel, side by side: counted time does not depend on load. The rows
# sim-*, threads-*, fleet-* and config-* follow, on this machine, whose cores are then free.
# With no argument, hosts-test.sh comes last, being too slow for "make test".
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

in_guests()
{
	local kernel pid pids=()

	MAKEFLAGS='' make -s -C "$ROOT" B="$B" programs tools
	for kernel in "${kernels[@]}"; do
		rm -f "$MPNIC_RESULTS/bench-$kernel"{.txt,.json,-*.svg}
		"$ROOT/scripts/lab/vm.sh" --no-build --kernel "$kernel" --icount \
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
}

# The simulator is compared with the first guest, if that ran just now.
on_this_machine()
{
	local guest=()

	((!guests)) || guest=(--guest "$MPNIC_RESULTS/bench-${kernels[0]}.json")
	B=$B "$ROOT/selftests/sim/bench.sh" --save "$MPNIC_RESULTS/bench-sim" "${guest[@]}" "$@" ||
		status=1
	echo "Saved as $MPNIC_RESULTS/bench-sim.txt and .json"
}

read -ra kernels <<<"${KERNELS:-6.12 6.1}"
export MPNIC_RESULTS=${MPNIC_RESULTS:-$B/results}
options=() guest_rows=() sim_options=() sim_rows=()
whole=$((!$#)) guests=1 sim=1 status=0

if [[ ${1-} == --list ]]; then
	"$ROOT/selftests/bench/run.sh" --list
	exec "$ROOT/selftests/sim/bench.sh" --list
fi
while [[ ${1-} == -* ]]; do
	[[ $1 != --@(runs|seconds) ]] || sim_options+=("${@:1:2}")
	[[ $1 != --@(only|variant) ]] || sim=0
	options+=("${@:1:2}")
	shift $(($# > 1 ? 2 : 1))
done
for row; do
	case $row in
	sim-* | threads-* | fleet-* | config-*) sim_rows+=("$row") ;;
	*) guest_rows+=("$row") ;;
	esac
done
((!$#)) || guests=${#guest_rows[@]} sim=${#sim_rows[@]}

mkdir -p "$MPNIC_RESULTS"
((!guests)) || in_guests "${options[@]}" "${guest_rows[@]}"
((!sim)) || on_this_machine "${sim_options[@]}" "${sim_rows[@]}"
if ((whole)); then
	say "Testing the benchmark for real hosts"
	"$ROOT/scripts/lab/hosts-test.sh" --no-build --kernel "${kernels[0]}" || status=1
fi
exit "$status"
