# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# JSON without jq, which takes over a second to start under emulation.
#
#   json_read TEXT           sets ${JSON[devices.0.planes.1.state]} and so on
#   json_load FILE           the same, of a file
#   json_from COMMAND...     the same, of what COMMAND prints; fails if it does
#   json_sum GLOB            sets $SUM over the paths that match; fails if none does

declare -A JSON=()

json_load()
{
	local file=$TMP/json.$BASHPID lines

	JSON=()
	jsonflat <"$1" >"$file" || return
	mapfile -t lines <"$file"
	# A loop over the lines would take longer than the command did.
	((${#lines[@]})) || return 0
	printf '%s\n' "${lines[@]/ /$'\n'}" >"$file"
	mapfile -t lines <"$file"
	eval "JSON=(${lines[*]@Q})"
}

json_read()
{
	json_load /dev/stdin <<<"$1"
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
