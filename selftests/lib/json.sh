# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# JSON without jq, which takes over a second to start under emulation.
#
#   json_read TEXT           sets ${JSON[devices.0.planes.1.state]} and so on
#   json_from COMMAND...     the same, of what COMMAND prints; fails if it does
#   json_sum GLOB            sets $SUM over the paths that match; fails if none does

declare -A JSON=()

json_read()
{
	local file=$TMP/json.$BASHPID lines line

	JSON=()
	jsonflat <<<"$1" >"$file" || return
	mapfile -t lines <"$file"
	for line in "${lines[@]}"; do
		JSON[${line%% *}]=${line#* }
	done
}

json_from()
{
	local text

	JSON=()
	text=$("$@") && json_read "$text"
}

json_sum()
{
	local path found=''

	SUM=0
	for path in "${!JSON[@]}"; do
		# shellcheck disable=SC2053
		[[ $path == $1 ]] || continue
		SUM=$((SUM + ${JSON[$path]}))
		found=1
	done
	[[ $found ]] && return
	echo "nothing in the JSON matches $1" >&2
	return 1
}
