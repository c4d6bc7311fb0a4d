#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What mpctl does without the module: help, completion and events.

TOP=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$B:$PATH
# shellcheck source=selftests/unit/tap.sh
. "$(dirname "$0")/tap.sh"
export MPNIC_RUN_DIR=$TMP TZ=UTC

# says CODE REGEX ARGUMENT...
says()
{
	said=$(mpctl "${@:3}" 2>&1)
	[[ $? == "$1" && $said =~ $2 ]]
}

all_in_manual()
{
	local page command option

	page=$(<"$TOP/Documentation/mpctl.8")
	page=${page//\\-/-}
	while read -r command; do
		said="$command is not in mpctl(8)"
		[[ $page == *".SS $command "* ]] || return
		# shellcheck disable=SC2086
		for option in $(mpctl $command --help | grep -o -- '^  --[a-z-]*'); do
			said="$command $option is not in mpctl(8)"
			[[ $page == *"$option"* ]] || return
		done
	done < <(mpctl --help | sed -n 's/^  \([a-z]*\( [a-z]\+\)\?\) .*/\1/p')
	[[ $said ]]
}

# completes WANTED WORD...
completes()
{
	COMP_WORDS=(mpctl "${@:2}")
	COMP_CWORD=$(($# - 1))
	_mpctl
	said=${COMPREPLY[*]}
	[[ $said == "$1" ]]
}

check "a misspelt command gets the nearest" says 2 "did you mean 'cabling'" cabeling
check "so does a second word" says 2 "did you mean 'plane del'" plane dell
check "and an option" says 2 'did you mean --reason' drain mp0 1 --resaon x
check "a bad value is named" says 2 "--mtu takes a whole number.*'9k'" create mp0 p0 --mtu 9k
check "a long reason is refused" says 2 'at most 255 bytes' drain mp0 1 --reason "$(printf %256s '')"
check "a failure is JSON too" says 2 '\{"schema":1,"error":"too few.*"exit_code":2\}' -j drain
check "check's usage errors are unknown, not critical" says 3 '^UNKNOWN: --min-planes' check --min-planes x
check "a bad plan gives the file and the cause" says 2 '/dev/null: no row names' cabling --expect /dev/null
check "a hold out of range is refused" says 2 "--hold takes a time from 500ms to 60s" set mp0 --hold 2m
check "a key and none exclude each other" says 2 exclude set mp0 --no-key --key-file /dev/null
MPNIC_CONFIG_DIR=$TMP/etc check "create without a key says how to make one" \
	says 2 "no key in $TMP/etc/fabric.key.*mpctl key new" create mpnew0 lo
MPNIC_CONFIG_DIR=$TMP/etc check "key new makes the default file" says 0 "^Wrote $TMP/etc/fabric.key" key new
key=$(<etc/fabric.key)
check "it has mode 600" test "$(stat -c %a etc/fabric.key)" = 600
check "it is never overwritten" says 1 'never overwritten' key new etc/fabric.key
ln -s elsewhere link
check "nor is a link followed" says 1 'never overwritten' key new link
check "key new -j names the file" says 0 '^\{"schema":1,"file":"other"\}$' key new other -j
check "each key is another" test "${#key}" = 32 -a "$key" = "$(<etc/fabric.key)" -a "$key" != "$(<other)"
check "every command and option is in the manual" all_in_manual

# shellcheck source=scripts/shipped/completion/mpctl.sh
. "$TOP/scripts/shipped/completion/mpctl.sh"
check "completion: commands" completes 'check cabling create' c
check "completion: second words" completes 'add del' plane ''
check "completion: a new key's file" says 0 ':files$' --complete key new
check "completion: options" completes '--reason' drain mp0 --r
check "completion: ports" completes lo create mp0 lo

event='{"version":1,"kind":"plane","priority":4,"ifname":"mp0","time_ms"'
echo "$event:1000,\"message\":\"mp0 old\"}" >history.1.jsonl
printf '%s\n' "$event:86400500,\"message\":\"mp0 new\\u001b\"}" 'junk' "$event" >history.jsonl
truncate -s -1 history.jsonl
check "events reads both files, names the device once, and steps over damage" \
	says 0 $'^1970-01-01 00:00:01.000 mp0 old\n1970-01-02 00:00:00.500 mp0 new\\\\x1b\n[^\n]*damaged[^\n]*$' events
check "events --since takes a date" says 0 '^1970-01-02' events --since 1970-01-02
check "and refuses an ambiguous one" says 2 "not '01/02/1970'" events --since 01/02/1970
echo "$event"':1,"port_name":"p1","blame":"fabric","symptom":"loss"}' >history.jsonl
check "events -j keeps a verdict's port, blame and symptom" \
	says 0 '"port_name":"p1",.*"blame":"fabric","symptom":"loss"' events -j

finish
