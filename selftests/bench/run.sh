#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Measure mpnic beside its peers, in namespaces. The rows are in rows/.
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=selftests/bench/plan.sh
. "$SELFTESTS/bench/plan.sh"

usage()
{
	cat <<-END
	usage: run.sh [OPTION...] [ROW...]

	A ROW may be a pattern, such as 'udp-*'. With none, all are run.

	$PLAN_OPTIONS
	  --seconds N      length of a TCP flow; 1 by default
	  --variant LIST   of switched, pushback, codel, routed, bare, wire
	  --after COMMAND  run after each measurement, such as 'on 1 mpctl peers'
	END
}

measure()
(
	trap fabric_down EXIT
	${ROW_COMMAND[$ROW]}
	echo
	eval "$after" || :
)

describe()
{
	case ${MPNIC_CLOCK-} in
	icount) echo "emulated: one CPU, one instruction a nanosecond" ;;
	emulated) echo "emulated without --icount: the figures mean little" ;;
	*) echo "$(nproc) CPUs, emulated links" ;;
	esac
}

for file in "$SELFTESTS"/bench/rows/*.sh; do
	# shellcheck source=/dev/null
	. "$file"
done

after=''
while [[ ${1-} == -* ]]; do
	case $1 in
	--variant) VARIANTS=${2?--variant needs a list} ;;
	--after) after=${2?--after needs a command} ;;
	-h | --help) usage; exit ;;
	*) plan_option "$@" || die "unknown option $1; see --help" ;;
	esac
	shift 2
done
plan_rows "$@"

[[ ${PLAN[*]} != *@(bond|xor)* ]] || modprobe bonding max_bonds=0
kernel=$(uname -r)
plan_run "$kernel" "${MPNIC_CLOCK:-real}" "Linux $kernel, $(describe)"
