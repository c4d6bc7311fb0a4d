# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# Naming rows and recording their samples. A row runs in a subshell, once for each
# $VARIANT, each device $OVER and each $RUN. report.sh takes the medians and judges them.
#
#   row NAME VARIANTS PEERS FUNCTION [ARGUMENT...]
#       A peer is "bond", or "bond:switched" for that variant alone.
#   row_once ...                         the same, for a row with seeds or repeats of its own
#   record METRIC VALUE [OP TARGET]      OP is <, <=, =, >= or >. Targets bind mpnic's median,
#                                        but = binds every run
#   record_rate METRIC KBITS [OP TARGET] in Mbit/s
#   record_ratio METRIC A B [OP TARGET]  A / B, to three places
#   record_versus NAME METRIC [ROW/]DEVICE [OP TARGET]
#       mpnic's median of METRIC over that device's, in this row or in another
#   record_point CURVE X Y               for a plot; the table leaves it out

ROWS=()
declare -A ROW_VARIANTS=() ROW_PEERS=() ROW_COMMAND=() ROW_ONCE=()

row()
{
	ROWS+=("$1")
	ROW_VARIANTS[$1]=$2
	ROW_PEERS[$1]=$3
	ROW_COMMAND[$1]=${*:4}
}

row_once()
{
	row "$@"
	ROW_ONCE[$1]=1
}

is_mpnic()
{
	[[ $OVER == mpnic ]]
}

# sample KIND METRIC [FIELD FIELD FIELD FIELD]: report.jq says what the fields are.
sample()
{
	local IFS=$'\t'

	echo "$1$IFS$ROW$IFS$VARIANT$IFS$OVER$IFS${*:2}" >>"$TMP/samples"
}

# check_target [OP TARGET]
check_target()
{
	[[ ! ${1-} || "$*" =~ ^([\<\>]=?|=)\ -?[0-9]+(\.[0-9]+)?$ ]] || die "'$*' is not a target"
}

record()
{
	check_target "${@:3}"
	is_mpnic || set -- "$1" "$2"
	sample value "$1" "$2" "${3-}" "${4-}"
	printf '  %s %s;' "$1" "$2"
}

record_rate()
{
	record "$1" "$(($2 / 1000)).$(($2 % 1000 / 100))" "${@:3}"
}

record_ratio()
{
	local value=$(($2 * 1000 / $3))

	printf -v value %d.%03d $((value / 1000)) $((value % 1000))
	record "$1" "$value" "${@:4}"
}

record_versus()
{
	check_target "${@:4}"
	! is_mpnic || sample versus "$1" "$2" "${4-}" "${5-}" "$3"
}

record_point()
{
	sample point "$1" "$3" "$2"
}
