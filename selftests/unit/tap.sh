# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# TAP for the tests that are scripts. They run in a directory of their own, $TMP.

TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT
cd "$TMP" || exit
count=0 failed=0 said=''

# check NAME COMMAND...: if it fails, its output and what it left in $said are shown.
check()
{
	if "${@:2}" >"$TMP/.printed" 2>&1; then
		echo "ok $((++count)) $1"
	else
		sed 's/^/# /' "$TMP/.printed"
		echo "# ${said//$'\n'/$'\n# '}"
		echo "not ok $((++count)) $1"
		failed=1
	fi
}

finish()
{
	echo "1..$count"
	exit "$failed"
}
