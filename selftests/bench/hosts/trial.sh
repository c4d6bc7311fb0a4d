# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# What a run leaves out, how it keeps to its time, and its report.
#
#   note TEXT, note_of HOST TEXT   for standard error and the report; an empty TEXT is none
#   leave_out_unfit                takes from the plan what these hosts cannot or must not run
#   measure                        for plan_run
#   write_report                   from all that is known so far

LONGEST_STEP='' UNRUN=0

note()
{
	local line

	while IFS= read -r line; do
		[[ $line ]] || continue
		echo "${ROW:+$ROW, $OVER, run $RUN: }$line" >>"$TMP/notes"
		echo "$line" >&2
	done <<<"$1"
}

note_of()
{
	[[ ! $2 ]] || note "${HOST[$1]}: ${2//$'\n'/$'\n'"${HOST[$1]}": }"
}

# leave_out PATTERN WHAT COMMAND [END-OF-REASON]: those steps, if COMMAND prints a reason.
leave_out()
{
	local h line step kept=()

	for step in "${PLAN[@]}"; do
		# shellcheck disable=SC2053
		[[ $step == $1 ]] || kept+=("$step")
	done
	((${#kept[@]} < ${#PLAN[@]})) || return 0
	for h in 1 2; do
		ask "$h" "$3" || die "cannot examine ${HOST[h]}"
		[[ $ANSWER ]] || continue
		PLAN=("${kept[@]}")
		while read -r line; do
			note "Left out $2, because on ${HOST[h]} $line${4-}."
		done <<<"${ANSWER%$'\n'}"
	done
}

leave_out_unfit()
{
	leave_out 'plugin-*' "the plugin's rows" rdma_obstacles
	# The RDMA devices that return afterwards have lost their settings.
	leave_out '* xor *' 'the bond with balance-xor' lag_ports \
		' are on one card, and RoCE LAG would replace their RDMA devices'
	((${#PLAN[@]})) || die "nothing is left to measure"
}

# Every row has its first run before any has its second, so that lack of time costs repeats.
order_by_run()
{
	mapfile -t PLAN < <(printf '%s\n' "${PLAN[@]}" | sort -s -k 4,4n)
}

# A tenth of the time is kept for restoring the ports. The first run is made however long
# taking them lasted, so that no trial completes without a figure.
measure()
{
	local began=$SECONDS status=0

	if [[ $MINUTES && $LONGEST_STEP ]] && ((SECONDS + LONGEST_STEP > MINUTES * 54)); then
		((++UNRUN))
		echo ' no time'
		return 0
	fi
	# Every other row would fail too.
	both : || die "a host is gone"
	(${ROW_COMMAND[$ROW]} && echo) || status=1
	((SECONDS - began < LONGEST_STEP)) || LONGEST_STEP=$((SECONDS - began))
	return "$status"
}

print_report()
{
	local h

	echo "mpnic trial of $STARTED: $OUTCOME after $((SECONDS / 60)) min $((SECONDS % 60)) s"
	printf '%s\n\n' "$COMMAND"
	[[ ! $SAMPLES ]] || "$SELFTESTS/bench/report.sh" "$SAMPLES"
	printf '\nNotes\n'
	((!UNRUN)) || echo "  $UNRUN of ${#PLAN[@]} runs did not fit into $MINUTES min; see --minutes."
	sed 's/^/  /' "$TMP/notes"
	for h in "${!INVENTORY[@]}"; do
		printf '\n%s, the %s\n%s' "${HOST[h]}" "${ROLE[h]}" "${INVENTORY[h]}"
	done
}

write_report()
{
	print_report >"$REPORT" && echo "The report is in $REPORT" >&2
}
