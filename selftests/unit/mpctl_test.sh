#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What mpctl does without the module: help, completion, events and fleet.

TOP=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$B:$PATH
TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT
cd "$TMP" || exit
export MPNIC_RUN_DIR=$TMP TZ=UTC
count=0 failed=0

check()
{
	if "${@:2}"; then
		echo "ok $((++count)) $1"
	else
		echo "# ${said//$'\n'/$'\n# '}"
		echo "not ok $((++count)) $1"
		failed=1
	fi
}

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

# status HOST STATE...: a state is "up", or "state/reason".
status()
{
	local planes='' i=0 state

	for state in "${@:2}"; do
		[[ $state == - ]] ||
			planes+=",{\"plane\":$i,\"port_name\":\"p$i\",\"state\":\"${state%/*}\",\"reason\":\"${state#*/}\"}"
		i=$((i + 1))
	done
	echo "{\"schema\":1,\"host\":\"$1\",\"time\":${NOW:-1},\"devices\":[{\"ifname\":\"mp0\",\"running\":true,\"planes\":[${planes#,}]}]}"
}

# fleet_of FORMAT: a function that gets each host's name and status.
fleet_of()
{
	"$1" h10 "$(status h10 up up up up)"
	"$1" h2 "$(status h2 up down/carrier up up)"
	"$1" h1 "$(status h1 up isolated/peer-carrier up drained/drain)"
}

plain() { echo "$2"; }
pretty() { jq . <<<"$2" | sed 's/$/\r/'; }
pdsh() { jq . <<<"$2" | awk -v host="$1" '{ print NR, host ": " $0 }'; }
ansible() { printf '%s | CHANGED | rc=0 >>\n%s\n' "$1" "$2"; }
ansible_line() { echo "$1 | CHANGED | rc=0 | (stdout) $2"; }
ansible_tree() { jq -n --arg out "$2" '{rc: 0, stdout: $out, stdout_lines: [$out]}'; }
ansible_json() { jq -n --arg h "$1" --arg out "$2" '{plays: [{tasks: [{hosts: {($h): {stdout: $out}}}]}]}'; }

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

TABLE='^HOST  0  1  2  3
h1    \.  p  \.  d
h2    \.  X  \.  \.
h10   \.  \.  \.  \.
[^
]*

bad cable: h2 port p1, of plane 1, is down \(carrier\)$'
for format in plain pretty ansible ansible_line ansible_tree ansible_json; do
	fleet_of $format >input
	check "fleet finds one cable: $format" says 1 "$TABLE" fleet input
done
fleet_of pdsh | sort -sn | cut -d ' ' -f 2- >input
check "fleet finds one cable: pdsh, with mixed lines" says 1 "$TABLE" fleet - <input

for h in h{1..50}; do status "$h" up up up up; done >healthy
check "a healthy fleet passes, in a few lines" says 0 '50 healthy hosts.*No host, plane or cable is bad' fleet healthy
for h in h{1..5}; do status "$h" up up isolated/no-answer up; done >input
status h6 down/carrier down/carrier up - >>input
check "a bad plane and a bad host are told apart" \
	says 1 $'\n\nbad plane: plane 2 is bad on 5 of 6 hosts\nbad host: h6 has lost 3 of its 4 planes$' fleet input
NOW=2 status h7 up up up - >newer
check "a host's newest status counts" says 1 'more than once.*bad cable: h7 has no port for plane 3$' fleet newer healthy

# changed FILTER: four healthy hosts, each as a jq FILTER changes its list of devices.
changed()
{
	head -n 4 healthy | jq -c ".host as \$host | .devices |= ($1)" >input
}

FABRIC='{blame: "fabric", symptom: "no-answer", tested: 8, affected: 4}'
changed ".[0].planes[1].verdict = $FABRIC"
check "a fabric that fails towards some peers is a bad plane" \
	says 1 $'\n\nbad plane: 4 of 4 hosts blame the fabric of plane 1$' fleet input
changed "if \$host < \"h3\" then .[0].planes[1].verdict = $FABRIC + {affected: 7} else . end"
check "a leaf without its uplink is no bad cable" \
	says 1 $'\n\nbad plane: 2 of 4 hosts blame the fabric of plane 1$' fleet input
SECOND='. + [.[0] | .ifname = "mp1" | .planes |= .[:1]]'
changed "$SECOND"
check "a host's devices may differ in their planes" says 0 'No host, plane or cable is bad' fleet input
changed "$SECOND"' | .[1].planes[0].state = "down"'
check "a bad plane is one device's" \
	says 1 $'\n\nbad plane: mp1: plane 0 is bad on 4 of 4 hosts$' fleet input
changed '.[0].missing_planes = [4]'
check "a plane that every host misses is bad" says 1 'plane 4 is bad on 4 of 4 hosts$' fleet input

cat >input <<-END
	pdsh@login: a1: ssh exited with exit code 255
	a2: bash: mpctl: command not found
	a3: $(status a3 up up | cut -c 1-70)
	a4: {"schema":2,"host":"a4","devices":[]}
	a5 | UNREACHABLE! => {
	    "msg": "no route\u001b[2J"
	}
END
check "hosts without a status are named, with the cause" says 1 \
	'a1: ssh exited.*a2: bash: mpctl.*a3: its status is cut short.*a4: .*newer.*a5: no route\\x1b' fleet healthy input
check "a file without any status is refused" says 2 "no host's status" fleet history.1.jsonl
truncate -s 257M huge
check "a huge file is refused" says 2 'at most 256 MiB' fleet huge

echo "1..$count"
exit "$failed"
