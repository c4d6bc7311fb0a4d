#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034
# Run the rows of the simulator and the threaded run, on this machine. They are in
# ../bench/rows/sim/.
set -u
# shellcheck source=selftests/lib/base.sh
. "$(dirname "$0")/../lib/base.sh"
# shellcheck source=selftests/bench/record.sh
. "$SELFTESTS/bench/record.sh"
# shellcheck source=selftests/bench/plan.sh
. "$SELFTESTS/bench/plan.sh"

usage()
{
	cat <<-END
	usage: bench.sh [OPTION...] [ROW...]

	A ROW may be a pattern, such as 'sim-tcp-*'. With none, all are run.
	Each run has a seed of its own.

	$PLAN_OPTIONS
	  --variant LIST   of simulated, threaded, native
	  --guest FILE     the JSON of a guest's benchmark, to compare with
	END
}

# figures PROGRAM [ARGUMENT...]: sets ${FIGURE[NAME]} to each that it prints.
figures()
{
	local text name value

	text=$("$@") || die "$* failed"
	FIGURE=()
	while read -r name value; do
		FIGURE[$name]=$value
	done <<<"$text"
}

measure()
(
	${ROW_COMMAND[$ROW]}
	echo
)

declare -A FIGURE=()
GUEST='' DURATION=1
for file in "$SELFTESTS"/bench/rows/sim/*.sh; do
	# shellcheck source=/dev/null
	. "$file"
done

while [[ ${1-} == -* ]]; do
	case $1 in
	--variant) VARIANTS=${2?--variant needs a list} ;;
	--guest) GUEST=${2?--guest needs a file} ;;
	-h | --help) usage; exit ;;
	*) plan_option "$@" || die "unknown option $1; see --help" ;;
	esac
	shift 2
done
plan_rows "$@"

MAKEFLAGS='' make -s -j"$(nproc)" -C "$SELFTESTS/sim" B="$B" || die "the build failed"
plan_run none simulated "The module's sources in user space: simulated, or on $(nproc) real cores"
