# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# TAP output.
#
#   check NAME COMMAND...      one test. COMMAND runs in this shell, and what it
#                              printed is shown only if it fails
#   tap_skip NAME REASON       counted as a failure by `make test`
#   tap_done                   the last line of every test script
#
# Conditions, for check and wait_for, that explain themselves when false:
#
#   equal GOT WANTED
#   matches TEXT REGEX
#   holds 'A > B'              shell arithmetic
#   json_is JSON FILTER        jq's FILTER is true of JSON
#   refuses REGEX COMMAND...   COMMAND fails, and what it prints matches
#   not COMMAND...

TAP_COUNT=0
TAP_FAILED=0

tap_note()
{
	echo "# ${*//$'\n'/$'\n# '}"
}

check()
{
	if "${@:2}" >"$TMP/check.$TAP_COUNT" 2>&1; then
		echo "ok $((++TAP_COUNT)) $1"
		return 0
	fi
	tap_note "failed: ${*:2}"
	tap_note "$(<"$TMP/check.$TAP_COUNT")"
	echo "not ok $((++TAP_COUNT)) $1"
	((++TAP_FAILED))
	return 1
}

tap_skip()
{
	echo "ok $((++TAP_COUNT)) $1 # SKIP $2"
}

tap_done()
{
	echo "1..$TAP_COUNT"
	exit $((TAP_FAILED > 0))
}

untrue()
{
	echo "$*" >&2
	return 1
}

equal()
{
	[[ $1 == "$2" ]] || untrue "got '$1', wanted '$2'"
}

matches()
{
	[[ $1 =~ $2 ]] || untrue "'$1' does not match '$2'"
}

holds()
{
	(($1)) || untrue "false: $1"
}

json_is()
{
	[[ $1 && $(jq "$2" <<<"$1") == true ]] || untrue "'$2' is not true of: $1"
}

refuses()
{
	local said

	if said=$("${@:2}" 2>&1); then
		untrue "it succeeded, and said: $said"
	else
		matches "$said" "$1"
	fi
}

not()
{
	local status=0

	"$@" || status=$?
	((status != 127)) || untrue "there is no such command: $*" || return
	((status)) || untrue "it succeeded: $*"
}

echo "TAP version 13"
if ((EUID)); then
	echo "1..0 # SKIP needs root"
	exit 4
fi
