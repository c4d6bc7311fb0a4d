#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: profile.sh [ARGUMENT of selftests/bench/run.sh...]
#
# Sample the guest during the rows of bench/rows/cost.sh, and write a table of
# functions for each measurement. Sampling slows the rows down, so take no
# figures from this run.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

export MPNIC_PROFILE=1 MPNIC_RESULTS=${MPNIC_RESULTS:-$B/results}/profile

# Sorting the samples in among the symbols puts each after its function.
table()
{
	{
		awk '$2 ~ /^[tT]$/ { print $1, 0, $3, $4 }' "$MPNIC_RESULTS/kallsyms"
		perf script -i "$1" -F ip | awk '{ print $1, 1 }' | grep '^ffff'
	} | LC_ALL=C sort | awk '
		$2 == 0 { name = $3 " " $4; next }
		name !~ /idle|safe_halt/ { samples[name]++; all++ }
		END { for (name in samples)
			printf "%6d %6.2f%% %s\n", samples[name], 100 * samples[name] / all, name }
	' | sort -rn
}

"$ROOT/scripts/setup.sh" bench
rm -rf "$MPNIC_RESULTS"
"$ROOT/scripts/lab/vm.sh" --kernel "${KERNEL:-6.12}" --icount selftests/bench/run.sh "$@"
for samples in "$MPNIC_RESULTS"/*.perf; do
	[[ -e $samples ]] || die "those rows are not among the ones that can be profiled"
	table "$samples" >"${samples%.perf}.txt"
	echo "Saved ${samples%.perf}.txt"
done
