# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# One ssh session to each host, with agent.sh at its far end. Hosts are 1 and 2.
#
#   connect HOST
#   ask HOST COMMAND...   one of the agent's; sets $ANSWER, and notes it on failure
#   both COMMAND...       on the two at once
#   hang_up               waits until the ports are restored; fails if they are not

SSH=(ssh) REMOTE_PATH='' ROLE=('' sender receiver) HOST=() TO=() FROM=() TAKEN=''

# The agent's text goes first on its input, so nothing is copied to the host.
connect()
{
	# shellcheck disable=SC2016
	local boot='IFS= read -rd "" AGENT && eval "$AGENT"' to from

	mkfifo "$TMP"/{to,from}."$1"
	"${SSH[@]}" -T -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=15 \
		"${HOST[$1]}" "bash -c '$boot'" <"$TMP/to.$1" >"$TMP/from.$1" &
	exec {to}>"$TMP/to.$1" {from}<"$TMP/from.$1"
	TO[$1]=$to FROM[$1]=$from
	# A session that has ended is reported by hear.
	trap : PIPE
	{
		printf 'ME=%q EXTRA_PATH=%q SILENCE=%q\n' "$1" "$REMOTE_PATH" $((300 + 3 * DURATION))
		cat "$SELFTESTS"/bench/hosts/{check,ports,devices,rdma,inventory,agent}.sh
		printf '\0'
	} 1>&"$to" 2>/dev/null
	hear "$1" || die "cannot work on ${HOST[$1]}; nothing was changed"
}

tell()
{
	local words=("${@:2}")

	[[ $2 != take ]] || TAKEN=1
	echo "${words[*]@Q}" 1>&"${TO[$1]}" 2>/dev/null
}

hear()
{
	local line

	ANSWER=''
	while IFS= read -r -u "${FROM[$1]}" line || ! ANSWER+=$'the ssh session ended\n'; do
		[[ $line != '@done 0' ]] || return 0
		[[ $line != '@done '* ]] || break
		ANSWER+=$line$'\n'
	done
	note_of "$1" "${ANSWER%$'\n'}"
	return 1
}

ask()
{
	tell "$@"
	hear "$1"
}

both()
{
	local status=0

	tell 1 "$@"
	tell 2 "$@"
	hear 1 || status=1
	hear 2 && return "$status"
}

# After an interrupt, the rest of an earlier answer may come first.
hang_up()
{
	local status=0 h line said

	for h in "${!TO[@]}"; do
		tell "$h" exit
	done
	[[ $TAKEN ]] || return 0
	TAKEN=''
	echo "Restoring the ports" >&2
	for h in "${!TO[@]}"; do
		said=''
		while IFS= read -r -u "${FROM[h]}" line; do
			[[ $line == '@last '* ]] || continue
			said=${line#* }
			note_of "$h" "$said"
		done
		[[ $said ]] || note_of "$h" 'out of reach; it restores its ports by itself'
		[[ $said == 'the ports are as they were' ]] || status=1
	done
	return "$status"
}
