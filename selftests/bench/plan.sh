# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Choosing rows and running them, for the lab and for real hosts alike.
#
#   plan_option OPTION VALUE      takes one of $PLAN_OPTIONS; fails on any other
#   plan_rows [PATTERN...]        sets ${PLAN[@]}: "ROW VARIANT DEVICE RUN"
#   plan_run KERNEL CLOCK DESCRIPTION
#       Calls the caller's "measure" for each, and reports. Fails if a row could not run.

PLAN_OPTIONS="\
  --list           name the rows
  --only LIST      of port, bond, xor, vxlan, mptcp, mpnic; separated by commas
  --runs N         take the median of N runs; 3 by default
  --save PREFIX    also write PREFIX.txt and PREFIX.json, and the samples to PREFIX.tsv"

PLAN=() ONLY='' VARIANTS='' SAVE='' RUNS=3

plan_option()
{
	case $1 in
	--list) printf '%s\n' "${ROWS[@]}"; exit ;;
	--only) ONLY=${2?--only needs a list} ;;
	--runs) RUNS=${2?--runs needs a number} ;;
	--seconds) DURATION=${2?--seconds needs a number} ;;
	--save) SAVE=${2?--save needs a prefix} ;;
	*) return 1 ;;
	esac
	[[ $RUNS,$DURATION =~ ^[1-9][0-9]*,[1-9][0-9]*$ ]] || die "$1 takes a whole number above 0"
}

# listed WORD LIST: an empty list holds everything.
listed()
{
	[[ ! $2 || ,$2, == *,$1,* ]]
}

# The devices take turns, so that a drift of the machine meets them all.
plan_row()
{
	local runs=${ROW_ONCE[$1]:-$RUNS} variant run peer

	for variant in ${ROW_VARIANTS[$1]}; do
		listed "$variant" "$VARIANTS" || continue
		for ((run = 1; run <= runs; run++)); do
			for peer in ${ROW_PEERS[$1]} mpnic; do
				[[ $peer != *:* || $peer == *:$variant ]] || continue
				! listed "${peer%:*}" "$ONLY" || PLAN+=("$1 $variant ${peer%:*} $run")
			done
		done
	done
}

plan_rows()
{
	local -A planned=()
	local pattern name found

	(($#)) || set -- '*'
	for pattern; do
		found=''
		for name in "${ROWS[@]}"; do
			# shellcheck disable=SC2053
			[[ $name == $pattern ]] || continue
			[[ ${planned[$name]-} ]] || plan_row "$name"
			found=1 planned[$name]=1
		done
		[[ $found ]] || die "no row matches '$pattern'; see --list"
	done
	for name in ${ONLY//,/ }; do
		[[ " port bond xor vxlan mptcp mpnic ${ROW_PEERS[*]} " == *" $name"[\ :]* ]] ||
			die "there is no device '$name'; see --help"
	done
	((${#PLAN[@]})) || die "those rows have no such variant or device"
}

# Samples are saved as they come, so a benchmark that is cut short keeps them.
plan_run()
{
	local file=${SAVE:-$TMP/all}.tsv plan_step status=0

	printf 'setting\t%s\t%s\t%s\n' "$@" >"$file" || die "cannot write $file"
	for plan_step in "${!PLAN[@]}"; do
		read -r ROW VARIANT OVER RUN <<<"${PLAN[plan_step]}"
		printf '%d/%d %s, run %d:' $((plan_step + 1)) ${#PLAN[@]} "${PLAN[plan_step]% *}" "$RUN"
		: >"$TMP/samples"
		measure || { sample failed run; status=1; }
		[[ ! -s $TMP/samples ]] || echo "$(<"$TMP/samples")" >>"$file"
	done
	echo
	"$SELFTESTS/bench/report.sh" ${SAVE:+--save "$SAVE"} "$file" && return "$status"
}
