#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# mpctl fleet, given many hosts' status.

TOP=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/lib/statuses.sh
. "$TOP/selftests/lib/statuses.sh"
PATH=$B:$PATH
# shellcheck source=selftests/unit/tap.sh
. "$(dirname "$0")/tap.sh"
export TZ=UTC

# says CODE REGEX ARGUMENT...
says()
{
	said=$(mpctl fleet "${@:3}" 2>&1)
	[[ $? == "$1" && $said =~ $2 ]]
}

# finds REGEX...: in the file "input", these lines below the table, and no others.
finds()
{
	local IFS=$'\n' lines

	lines=${*//'.*'/$'[^\n]*'}
	says 1 $'\n\n'"$lines\$" ${HOSTS:+"--hosts=$HOSTS"} input
}

# passes HOST...: those are the hosts in "input", and all are healthy.
passes()
{
	said=$(mpctl -j fleet ${HOSTS:+"--hosts=$HOSTS"} input 2>&1) &&
		[[ $(jq -r '[.hosts[] | select(.health == "healthy").host] | join(" ")' <<<"$said") == "$*" ]]
}

json_is()
{
	said=$(mpctl -j fleet input | jq -c "$1")
	[[ $said == "$2" ]]
}

# given COUNT FILTER: writes "input". on(N; F) applies F to the device of hN.
given()
{
	head -n "$1" healthy | jq -c '
		def on($n; f): if .host == "h\($n)" then .devices[0] |= f else . end;
		def every(f): .devices[0] |= f;
		def peer($n): {node: "02:00:00:00:00:0\($n)", name: "h\($n)"};
		def fault($blame; $symptom): .since = 86400 |
			.verdict += {blame: $blame, symptom: $symptom, tested: 8, affected: 8};
		def dark: fault("local-port"; "carrier") | .state = "down" | .reason = "carrier";
		def blames($n): fault("peer-port"; "loss") | .verdict += {affected: 1, blamed: [peer($n)]};
		def misses($n): .reach += {silent: 1, silent_peers: [peer($n)], silent_ms: 5000};
		def cut_off: misses(1) | .since = 86400 | .reach += {trouble: "cut-off", summary: "is cut off"} |
			.planes[] |= (fault("unknown"; "no-answer") | .state = "isolated");
		def keys(list): .key_fingerprints = [list | . * 16];
		'"$2" >input
}

statuses 50 >healthy
SINCE='; since 1970-01-02 00:00:00'

# The forms of input

# each FORMAT: a function that gets each host's name, status and rank.
each()
{
	"$1" h10 "$(sed -n 10p three)" 10
	"$1" h2 "$(sed -n 2p three)" 2
	"$1" h1 "$(sed -n 1p three)" 1
}

plain() { echo "$2"; }
pretty() { jq . <<<"$2" | sed 's/$/\r/'; }
by_address() { echo "10.0.0.$3: $2"; }
ansible() { printf '%s | CHANGED | rc=0 >>\n%s\n' "$1" "$2"; }
ansible_line() { echo "$1 | CHANGED | rc=0 | (stdout) $2"; }
ansible_tree() { jq -n --arg out "$2" '{rc: 0, stdout: $out, stdout_lines: [$out]}'; }
ansible_json() { jq -n --arg h "$1" --arg out "$2" '{plays: [{tasks: [{hosts: {($h): {stdout: $out}}}]}]}'; }
dshbak() { printf -- '----------------\n%s\n----------------\nNotice: be good\n%s\n' "$1" "$2"; }
noisy()
{
	cat <<-END
	slurmstepd: error: couldn't chdir to '/home/a': No such file or directory
	slurmstepd-$1: error: *** STEP 12.0 CANCELLED ***
	srun: job 12 queued and waiting for resources
	srun: error: Unable to create step: retrying
	Warning: Permanently added '$1' (ED25519) to the list of known hosts.
	bash: warning: setlocale: LC_ALL: cannot change locale (en_US.UTF-8)
	--------------------
	WARNING
	--------------------
	Welcome {user}, to {
	Support | ext. 7
	$1: NOTICE: authorised use only
	mpctl: warning: cannot list the RDMA devices
	$2
	END
}
pdsh() { jq . <<<"$2" | awk -v host="$1" '{ print NR, host ": " $0 }'; }
srun()
{
	fold -w "$WIDTH" <<<"$2" |
		awk -v rank="$3" '{ printf "%d %2d: %s\n%d %2d: slurmstepd: error: x\n", NR, rank, $0, NR, rank }'
}
mixed() { each "$1" | sort -sn | cut -d ' ' -f 2- >input; }

TABLE='^HOST +0  1  2  3
h1    \.  p  \.  d
h2    \.  X  \.  \.
h10   \.  \.  \.  \.
[^
]*

bad cable: h2 port p1, of plane 1, is down \(carrier\)'$SINCE'$'
given 10 'on(2; .planes[1] |= dark) | on(1; .planes[1] |= blames(2) | .planes[3].state = "drained" |
	.planes[3].drain_reason = "a \"}]\\ {\"schema\\" | .stats.text = "a\":1}")'
mv input three
for format in plain pretty by_address ansible ansible_line ansible_tree ansible_json dshbak noisy; do
	each $format >input
	check "one cable is found: $format" says 1 "$TABLE" input
done
mixed pdsh
check "pdsh, with mixed lines" says 1 "$TABLE" - <input
for WIDTH in 1024 7; do
	mixed srun
	check "srun -l, with lines cut at $WIDTH" says 1 "$TABLE" input
done
each plain | jq -sc . >input
check "an array" says 1 "$TABLE" input
each plain | jq -sS '{all: .}' >input
check "an array within an object, indented and sorted" says 1 "$TABLE" input
each plain | jq -s . | tr '\n' '\r' >input
check "an array whose lines end in CR" says 1 "$TABLE" input
{ printf 'a banner\0\n'; each plain; } >input
check "a stray NUL" says 1 "$TABLE" input
for encoding in UTF-8 UTF-16LE UTF-16BE; do
	{ printf '\xef\xbb\xbf'; each by_address | sed 's/$/\r/'; } | iconv -f UTF-8 -t $encoding >input
	check "$encoding with a byte-order mark" says 1 "$TABLE" input
done
jq -sc . healthy >input
check "a line that is longer than any buffer" passes h{1..50}
check "a healthy fleet takes a few lines" says 0 '50 healthy hosts.*No host, plane or cable is bad' healthy

# Hosts without a status

{
	head -n 1 healthy | cut -c 1-70
	sed -n 2p healthy
	cat <<-END
		pdsh@login: a1: ssh exited with exit code 255
		a2: NOTICE: authorised use only
		a2: bash: mpctl: command not found
		a3: $(sed 's/h1/a3/; q' healthy | cut -c 1-70)
		a4: {"schema":2,"host":"a4","devices":[]}
		clush: a[5-6] (2): command timeout
		srun: error: a7: task 3: Exited with exit code 2
		3: execve(): mpctl: No such file or directory
		---------------
		a[8,9] (2)
		---------------
		{"schema":1,"error":"the module is not loaded"}
		b1 | UNREACHABLE! => {
		    "msg": "no route\u001b[2J"
		}
		login: ssh: connect to host login port 22: No route to host
	END
} >input
check "they are named, with the cause" finds 'bad host: a1: ssh exited.*' 'bad host: a2: bash: mpctl.*' \
	'bad host: a3: its status is cut short.*' 'bad host: a4: .*newer.*' \
	'bad host: a'{5,6}': command timeout' 'bad host: a7: task 3: Exited.*' \
	'bad host: a'{8,9}': the module is not loaded' 'bad host: b1: no route\\x1b.*' \
	'bad host: input:1: its status is cut short.*' 'bad host: login: ssh: connect.*'
echo 'h1: NOTICE: authorised use only' >errors
check "a banner in another file is no failure" says 0 'No host' healthy errors
check "a file without any status is refused" says 2 "no host's status" errors
sed 's/"schema":1/&.0/; q' healthy >input
check "so is one whose numbers were rewritten" says 2 'whole numbers' input
truncate -s 5G huge
check "a huge file is refused" says 2 'at most 4 GiB' huge

given 3 .
HOSTS='h[1-3].example.com' check "--hosts takes names with a domain" passes h1 h2 h3
HOSTS='h[1-5/2],r[08-09]n[1,3]' check "and names each that is absent" \
	finds 'bad host: '{h5,r08n1,r08n3,r09n1,r09n3}': it is expected.*'
given 2 '.host += ".a" | every(.name += ".a")'
HOSTS=H1,h2.a check "or without one" passes h1.a h2.a
HOSTS=h1.b check "but not with another" finds 'bad host: h1.b: .*'
for list in 'h[1-' 'h[3-1]' 'h[a-c]' 'h[]' ',' 'h[1-999999999]' 'a[1-200000],b[1-200000]' 'a[1-999]b[1-999]'; do
	check "--hosts refuses $list" says 2 '--hosts takes a list' --hosts "$list" input
done
given 2 '.host = "localhost" | every(.name = "localhost")'
check "two hosts that are both localhost stay two" passes 'localhost (02:00:00:00:00:0'{1,2}')'
sed -i '1s/^/a: /; 2s/^/b: /' input
HOSTS=a,b check "and take the collector's names" passes a b
given 2 .
sed -i '1s/^/mgmt1: /' input
HOSTS=mgmt1,h2 check "a label satisfies --hosts, and the JSON names the host" passes h1 h2

given 2 .
printf 'mlx5_core: firmware is old\nh3: Killed\nh4: ssh: no route\n' >>input
HOSTS='h[1-3]' check "with --hosts, a program's name is not taken for a host's" \
	finds 'bad host: h3: Killed' 'bad host: h4: ssh: no route'
: >errors
check "nor an empty file of errors" says 0 'No host' --hosts 'h[1-50]' healthy errors
printf '%s[1-999]b[1-999]: x\n' a{1..5000} | cat healthy - >input
check "labels are not expanded to be counted" timeout 20 sh -c 'mpctl fleet input >/dev/null'

# Planes and cables

given 6 'every(.planes[2] |= (fault("unknown"; "no-answer") | .state = "isolated")) |
	on(6; .planes |= .[:3] | .planes[0] |= dark)'
check "a bad plane and a bad host are told apart" \
	finds "bad plane: plane 2 is bad on 6 of 6 hosts$SINCE" "bad host: h6 has lost 3 of its 4 planes$SINCE"
check "JSON has since when" json_is '[.faults[] | [.kind, .since]]' '[["plane",86400],["host",86400]]'
given 1 '.time += 9 | every(.planes |= .[:3])'
check "a host's newest status counts" says 1 'more than once.*bad cable: h1 has no port for plane 3$' input healthy
given 4 'every(.planes[1] |= (fault("fabric"; "no-answer") | .verdict.affected = 4))'
check "a fabric that fails towards some peers is a bad plane" \
	finds "bad plane: 4 of 4 hosts blame the fabric of plane 1$SINCE"
given 4 'on(1; .planes[1] |= fault("fabric"; "no-answer")) | on(2; .planes[1] |= fault("fabric"; "no-answer"))'
check "a leaf without its uplink is no bad cable" finds 'bad plane: 2 of 4 hosts blame the fabric of plane 1.*'
SECOND='.devices += [.devices[0] | .ifname = "mp1" | .fabric_id = 9 | .planes |= .[:2]]'
given 4 "$SECOND"
check "a host's devices may differ" says 0 'No host, plane or cable is bad' input
given 4 "$SECOND | .devices[1].planes[0] |= dark"
check "a bad plane is one device's" finds 'bad plane: mp1: plane 0 is bad on 4 of 4 hosts.*'
given 4 'every(.missing_planes = [4])'
check "a plane that every host misses is bad" finds 'bad plane: plane 4 is bad on 4 of 4 hosts'
given 4 'on(2; del(.planes[2]) | .unused_planes = [2])'
check "a plane that a host's file leaves out is no fault" passes h{1..4}
given 4 'on(2; del(.planes[2, 3]) | .unused_planes = [2, 99])'
check "but another that it lacks is" finds 'bad cable: h2 has no port for plane 3'
given 4 'on(1; .planes[2] |= blames(4)) | on(2; .planes[2] |= blames(4))'
check "a port that only its peers blame is named once" finds "bad cable: h4 port p2.*blamed-by-peers.$SINCE"

# Whole hosts

# bad_host WHAT FILTER REGEX: the FILTER on h2, of four, gives one line.
bad_host()
{
	given 4 "on(2; $2)"
	check "$1" finds "bad host: h2$3"
}

bad_host "every plane is drained" '.planes[] |= (.state = "drained" | .since = 86400)' ".*every plane is drained$SINCE"
bad_host "every port is lossy" '.planes[] |= fault("local-port"; "loss")' " has lost 4 of its 4 planes .loss.$SINCE"
bad_host "no key" '.has_key = false | .key_fingerprints = []' ' has no key.*'
bad_host "down" '.running = false' ': its device is down'
bad_host "no daemon" '.daemon_missing = true' '.*mpnicd is configured but not running'
bad_host "another fabric" '.fabric_id = 7' ' has fabric id 7, and 3 of 4 hosts have fabric id 0'
bad_host "another UDP port" '.udp_port = 7' ' has UDP port 7, .*'
bad_host "another wire version" '.wire_version = 99' ' has wire version 99, .*'
bad_host "another MTU" '.mtu = 1400' ' has MTU 1400, .*'
bad_host "open among keyed hosts" '.has_key = false | .open = true' ' has no key .open., .*'
bad_host "another key, which explains that it is cut off" 'keys("b") | cut_off' " has key b{16}, .*; it is cut off$SINCE"
given 3 'if .host != "h1" then .absent = "mp1 is configured, but does not exist" else . end |
	if .host == "h3" then .devices = [] else . end'
check "a configured device that is absent" finds 'bad host: h2 lacks a device: mp1 is configured.*' \
	'bad host: h3: mp1 is configured.*'
check "makes its host critical, as in check" json_is '.hosts[1] | [.health, .cause]' '["critical","absent"]'
given 3 'on(2; cut_off) | on(3; cut_off) | on(1; misses(2))'
check "hosts that are cut off make no plane bad, and accuse nobody" finds 'bad host: h'{2,3}" is cut off$SINCE"
given 4 'on(2; .planes[].verdict = null | .health = "healthy")'
check "a host without evidence is unknown" finds 'unknown host: h2 has no fresh evidence.*--probe.*mpnicd'
check "in JSON too" json_is '[.hosts[].health]' '["healthy","unknown","healthy","healthy"]'
given 50 'every(.planes[].verdict = null)'
check "many of those are counted" says 1 '50 unknown hosts.*10 more unknown hosts' input
given 3 'every(misses(4))'
check "a silent host that is not in the input is named once" \
	finds 'bad host: h4 does not answer h1 and 2 more on any plane; .*; since 2.*'
echo 'pdsh@login: h4: ssh exited with exit code 255' >>input
check "also if the collector missed it" finds 'bad host: h4 does not answer .*; ssh exited.*'
given 4 'on(1; misses(4)) | on(2; misses(4))'
check "and if it claims to be healthy" finds 'bad host: h4 does not answer h1 and 1 more.*'
given 3 'every(.planes[] |= blames(4))'
check "as is one that is blamed on every plane" finds "bad host: h4 is blamed on every plane .*$SINCE"

given 4 'every(keys("a", "b")) | on(1; keys("a"))'
check "a new key that is being added is no fault" passes h{1..4}
given 4 'every(keys("a", "b")) | on(1; keys("b", "a")) | on(2; keys("b", "a"))'
check "nor one that is being taken into use" passes h{1..4}
given 6 'every(keys("a", "b")) | on(1; keys("a")) | on(2; keys("b", "a")) | on(3; keys("b", "a"))'
check "but a host that missed a step is" finds 'bad host: h1 has key a{16}, and 2 of 6 hosts have key b{16}.*'
given 4 'on(1; .fabric_id = 7) | on(2; .fabric_id = 7)'
check "without a majority both sides are named" \
	finds 'bad host: h'{1,2}' has fabric id 7, .* id 0' 'bad host: h'{3,4}' has fabric id 0, .* id 7'
given 4 'on(3; .node = peer(1).node)'
check "so are two hosts with one node id" finds 'bad host: h1 .*node id as h3' 'bad host: h3 .*node id as h1'
given 4 'on(2; .planes[].speed /= 2)'
check "slower ports all round are noted" says 0 'note: h2 has ports of 5G, and 3 of 4 hosts have ports of 10G' input

given 4 '.time += {h1: -900, h2: 900, h3: 86400}[.host] // 0'
check "clocks may differ" passes h{1..4}
given 4 'if .host == "h2" then .time -= 3 * 3600 | every(misses(1)) else . end'
check "a status that is hours old is named, and not believed" finds 'bad host: h2: its status is 3h.* old.*; since 2.*'
given 4 '.time -= 3 * 3600 | on(2; .planes[1] |= dark)'
check "an old file is judged as it was, and said to be old" finds 'old input: .* 3h.* old.*' 'bad cable: h2 .*'
given 4 '.time -= 3 * 3600'
check "it never passes" says 1 'old input' input
check "unless that is asked for" says 0 'No host' --max-age 1d input

finish
