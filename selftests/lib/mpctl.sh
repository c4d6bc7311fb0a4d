# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Conditions on what mpctl says. Its output stays in $SAID.
#
#   says HOST CODE REGEX ARGUMENT...   mpctl exits with CODE, and its output matches
#   said REGEX...                      the same output matches these too
#   never_said REGEX
#   run_fixes [REGEX]                  run on host 1 the fixes of those errors and warnings, or all
#   unprivileged REGEX...              doctor on host 1, as nobody, says these
#   soon COMMAND...                    wait_for; only the last failure is shown

export MPNIC_RUN_DIR=$TMP/run MPNIC_CONFIG_DIR=$TMP/etc MPNIC_STATE_DIR=$TMP/state
mkdir "$MPNIC_RUN_DIR" "$MPNIC_CONFIG_DIR" "$MPNIC_STATE_DIR"
(umask 077 && echo "$LAB_KEY" >"$MPNIC_CONFIG_DIR/fabric.key")

says()
{
	local status

	SAID=$(on "$1" mpctl "${@:4}" 2>&1)
	status=$?
	[[ $status == "$2" ]] || untrue "exit code $status, wanted $2: $SAID" || return
	matches "$SAID" "$3"
}

said()
{
	local regex

	for regex; do
		matches "$SAID" "$regex" || return
	done
}

never_said()
{
	[[ ! $SAID =~ $1 ]] || untrue "'$1' is in: $SAID"
}

unprivileged()
{
	cp "$B/mpctl" "$TMP/mpctl" && chmod a+x "$TMP" || return
	SAID=$(on 1 setpriv --reuid 65534 --inh-caps -all "$TMP/mpctl" doctor)
	said "$@"
}

run_fixes()
{
	local line finding ran=

	while read -r line; do
		[[ $line == 'fix: '* ]] || finding=$line
		[[ $line == 'fix: '* && $finding != note:* && $finding =~ ${1-.} ]] || continue
		on 1 sh -c "${line#fix: }" || untrue "$line" || return
		ran=1
	done <<<"$SAID"
	[[ $ran ]] || untrue "no such fix: $SAID"
}

quietly()
{
	"$@" 2>"$TMP/complaint"
}

soon()
{
	wait_for 40 quietly "$@" || untrue "$(<"$TMP/complaint")"
}
