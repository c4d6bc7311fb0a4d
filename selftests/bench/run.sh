#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Measure mpnic beside its peers. The rows are in rows/.
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

usage()
{
	cat <<-'END'
	usage: run.sh [OPTION...] [ROW...]

	A ROW may be a pattern, such as 'udp-*'. With none, all are run.

	  --list           name the rows
	  --only LIST      of mpnic, port, bond, vxlan, mptcp; separated by commas
	  --variant LIST   of switched, pushback, routed, bare, wire
	  --seconds N      length of a TCP flow; 1 by default
	  --after COMMAND  run after each measurement, such as 'on 1 mpctl peers'
	  --save PREFIX    write PREFIX.txt and PREFIX.json instead of printing the table
	END
}

# listed WORD LIST: an empty list holds everything.
listed()
{
	[[ ! $2 || ,$2, == *,$1,* ]]
}

# plan_row ROW: peers come first, since some targets are ratios to them.
plan_row()
{
	local variant peer

	for variant in ${ROW_VARIANTS[$1]}; do
		listed "$variant" "$variants" || continue
		for peer in ${ROW_PEERS[$1]} mpnic; do
			if [[ $peer != *:* || $peer == *:$variant ]] && listed "${peer%:*}" "$only"; then
				plan+=("$1 $variant ${peer%:*}")
			fi
		done
	done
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
	icount) echo "Linux $(uname -r), emulated: one CPU, one instruction a nanosecond" ;;
	emulated) echo "Linux $(uname -r), emulated without --icount: the figures mean little" ;;
	*) echo "Linux $(uname -r), $(nproc) CPUs, emulated links" ;;
	esac
}

table()
{
	describe
	awk -f "$SELFTESTS/bench/table.awk" "$TMP/records"
}

json()
{
	jq -Rn --arg kernel "$(uname -r)" --arg clock "${MPNIC_CLOCK:-real}" '
		def text: if . == "" then null else . end;
		{ kernel: $kernel, clock: $clock, results: [inputs | split("\t") | {
			row: .[0], variant: .[1], device: .[2], metric: .[3],
			value: ((.[4] | tonumber)? // null),
			target: (.[5] | text), verdict: (.[6] | text)
		}] }' <"$TMP/records"
}

for file in "$SELFTESTS"/bench/rows/*.sh; do
	# shellcheck source=/dev/null
	. "$file"
done

only='' variants='' after='' save='' DURATION=1 plan=() status=0
while [[ ${1-} == -* ]]; do
	case $1 in
	--list) printf '%s\n' "${ROWS[@]}"; exit ;;
	--only) only=${2?--only needs a list} ;;
	--variant) variants=${2?--variant needs a list} ;;
	--seconds) DURATION=${2?--seconds needs a number} ;;
	--after) after=${2?--after needs a command} ;;
	--save) save=${2?--save needs a prefix} ;;
	-h | --help) usage; exit ;;
	*) die "unknown option $1; see --help" ;;
	esac
	shift 2
done
[[ $DURATION =~ ^[1-9][0-9]*$ ]] || die "--seconds takes a whole number"
(($#)) || set -- '*'
for pattern; do
	found=''
	for name in "${ROWS[@]}"; do
		# shellcheck disable=SC2053
		[[ $name == $pattern ]] || continue
		plan_row "$name"
		found=1
	done
	[[ $found ]] || die "no row matches '$pattern'; see --list"
done
((${#plan[@]})) || die "those rows have no such variant or device"

[[ ${plan[*]} != *bond* ]] || modprobe bonding max_bonds=0
for step in "${!plan[@]}"; do
	read -r ROW VARIANT OVER <<<"${plan[step]}"
	printf '%d/%d %s:' $((step + 1)) ${#plan[@]} "${plan[step]}"
	measure && continue
	printf '%s\t%s\t%s\trun\t-\t\tfailed\n' "$ROW" "$VARIANT" "$OVER" >>"$TMP/records"
	status=1
done

if [[ $save ]]; then
	table >"$save.txt"
	json >"$save.json"
else
	echo
	table
fi
exit "$status"
