#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: [TESTS=names] [KERNELS=names] [BOTH=names] test.sh [--debug]
#
# Run the suites, keep the TAP of each in the results directory, and count.
# TESTS takes what selftests/run.sh does, and "unit", "sim", "stripe", "nccl" and "systemd".
set -uo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

export MPNIC_RESULTS=${MPNIC_RESULTS:-$B/results}
export -n TESTS
unset MAKEFLAGS MAKELEVEL
logs=()

# suite NAME COMMAND...: start a suite that prints TAP.
suite()
{
	local name=$1 log=$MPNIC_RESULTS/$1.tap

	shift
	logs+=("$log")
	{
		"$@" 2>&1 </dev/null
		echo "# exit $?"
	} | tee "$log" | sed -u "s/^/[$name] /" &
}

wanted()
{
	[[ ! ${TESTS-} || " $TESTS " == *" $1 "* ]]
}

# share N: the selftests for the Nth kernel. Those in BOTH run on each; the rest are dealt
# out among the kernels.
share()
{
	local name turn=0

	for name in $("$ROOT/selftests/run.sh" --list); do
		if grep -qx "$name" <<<"$both" || ((turn++ % ${#kernels[@]} == $1)); then
			echo "$name"
		fi
	done
}

# A suite that tests nothing, or fails without saying so, counts as a failure.
count()
{
	awk '
	function fail(why) { failed++; bad++; print "FAILED [" suite "] " why said; said = "" }
	FNR == 1 { suite = FILENAME; gsub(/.*\/|\.tap$/, "", suite); seen = bad = 0 }
	/^# failed: / { said = ""; lines = 30 }
	/^# / && lines-- > 0 { said = said "\n    " substr($0, 1, 300) }
	/^not ok/ || /^Bail out/ || (/^ok/ && toupper($0) ~ /# *SKIP/) { fail($0); next }
	/^ok/ { passed++; seen++; said = "" }
	/^# exit [0-9]+$/ && !bad && ($3 || !seen) { fail($3 ? "exit code " $3 : "no tests") }
	END { printf "%d passed, %d failed\n", passed, failed; exit failed || !passed }
	' "${logs[@]}" </dev/null
}

if [[ ${1-} == --debug ]]; then
	kernels=(debug) cpus=4 limit=6h runner=(--debug)
else
	read -ra kernels <<<"${KERNELS:-6.1 6.12}"
	cpus=2 limit=1h runner=()
fi

read -ra selftests <<<"${BOTH:-module}"
both=$("$ROOT/selftests/run.sh" --list "${selftests[@]}") || exit
selftests=()
for name in ${TESTS-}; do
	[[ $name == @(unit|sim|stripe|nccl|systemd) ]] || selftests+=("$name")
done
"$ROOT/selftests/run.sh" --list "${selftests[@]}" >/dev/null || exit
[[ ! ${TESTS-} || ${selftests[*]} ]] || kernels=()

mkdir -p "$MPNIC_RESULTS"
say "Building"
make -s -C "$ROOT" -j"$(nproc)" B="$B" programs tools || die "the build failed"
for kernel in "${kernels[@]}"; do
	"$ROOT/scripts/lab/kernel.sh" "$kernel" >/dev/null || exit
done

for name in unit sim stripe nccl; do
	if [[ ! ${runner[*]} ]] && wanted "$name"; then
		suite "$name" make -s -C "$ROOT/selftests/$name" B="$B" run
	fi
done
wait
for i in "${!kernels[@]}"; do
	kernel=${kernels[i]}
	[[ ${TESTS-} || ${runner[*]} ]] || mapfile -t selftests < <(share "$i")
	suite "$kernel" timeout --foreground "$limit" "$ROOT/scripts/lab/vm.sh" --no-build \
		--kernel "$kernel" --cpus "${CPUS:-$cpus}" \
		selftests/run.sh "${runner[@]}" "${selftests[@]}"
done
wait
if [[ ! ${runner[*]} && -e $ROOT/scripts/lab/systemd-test.sh ]] && wanted systemd; then
	suite systemd "$ROOT/scripts/lab/systemd-test.sh"
	wait
fi
echo
count
