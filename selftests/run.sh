#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: run.sh [--debug|--list] [NAME...]
#
# Run selftests, and merge their TAP into one stream. A NAME is a script ("daemon/health";
# for one in module/, just "spray") or a folder. --debug adds the scripts in debug/ and a
# search for leaks. A script's time limit is in the settings file beside it, or else in lib/.
# --list only prints the scripts.
set -u
shopt -s extglob
cd "$(dirname "$0")" || exit

FOLDERS=(module daemon mpctl rdma fabric)
KMEMLEAK=/sys/kernel/debug/kmemleak
count=0 failed=0 debug=''

# result ok|"not ok" TEXT
result()
{
	echo "$1 $((++count)) $2"
	[[ $1 == ok && ${2^^} != *'# SKIP'* ]] || ((++failed))
}

run_script()
{
	local name=$1 first=$count before=$failed start=$SECONDS plan='' line pid status
	local settings=${1%/*}/settings limit

	[[ -f $settings ]] || settings=lib/settings
	limit=$(($(sed -n 's/^timeout=//p' "$settings") * ${MPNIC_PATIENCE:-1}))
	echo "# selftests: mpnic: $name.sh"
	echo "selftests: mpnic: $name.sh" >/dev/kmsg
	# timeout leads a process group, so whatever the test leaves behind can be ended.
	exec 3< <(
		timeout -k 10 "$limit" bash "$name.sh" 2>&1 </dev/null &
		pid=$!
		wait "$pid"
		status=$?
		kill -KILL -- "-$pid" 2>/dev/null
		printf '\nexit=%d\n' "$status"
	)
	while IFS= read -r -u 3 line; do
		if [[ $line =~ ^(ok|not\ ok)\ [0-9]+\ *(-\ )?(.*) ]]; then
			result "${BASH_REMATCH[1]}" "$name: ${BASH_REMATCH[3]}"
		elif [[ $line =~ ^1\.\.([0-9]+) ]]; then
			plan=${BASH_REMATCH[1]}
		elif [[ $line =~ ^exit=([0-9]+)$ ]]; then
			status=${BASH_REMATCH[1]}
			break
		elif [[ $line && $line != 'TAP version'* ]]; then
			echo "# ${line#\# }"
		fi
	done
	exec 3<&-

	if ((status == 124)); then
		result "not ok" "$name: timed out after $limit s"
	elif [[ $plan != "$((count - first))" ]] || ((!plan || (status && failed == before))); then
		result "not ok" "$name: did not finish (exit code $status)"
	fi
	echo "# $name.sh took $((SECONDS - start)) s"
}

# QEMU's threaded emulation can run a stale breakpoint while the kernel patches a
# static key, which ends in "Oops: int3". So the keys that tests would flip all the
# time stay on: time stamps (every ping), tc's hooks, and UDP tunnels. The first TCP
# connection flips one too, so it is made while nothing else runs. The scheduler's
# stays off: tracing would flip it only to learn the names of tasks.
hold_static_keys()
{
	echo 0 >/sys/kernel/tracing/options/record-cmd
	unshare --net sh -ec '
		ip link set lo up
		socat -u /dev/null TCP4:127.0.0.1:9 2>/dev/null || :
		ip link add keys up type vxlan external dstport 4789
		tc qdisc add dev keys clsact
		tc filter add dev keys egress matchall action drop
		exec socat -u UDP-RECV:9,so-timestamp /dev/null' &
	# shellcheck disable=SC2064
	trap "kill $!" EXIT
}

# kmemleak reports an object once it is 5 s old and two scans have found it unchanged.
find_leaks()
{
	local leaks

	sleep 5
	if echo scan >$KMEMLEAK && echo scan >$KMEMLEAK && leaks=$(<$KMEMLEAK) && [[ ! $leaks ]]; then
		result ok "kmemleak finds nothing $1"
	else
		echo "# ${leaks//$'\n'/$'\n# '}"
		result "not ok" "kmemleak finds nothing $1"
	fi
}

# expand NAME...: sets ${scripts[@]}.
expand()
{
	local name

	scripts=()
	for name; do
		name=${name#@(.|selftests)/} name=${name%@(.sh|/)}
		if [[ -f $name.sh && $name == */* ]]; then
			scripts+=("$name.sh")
		elif [[ -f module/$name.sh ]]; then
			scripts+=("module/$name.sh")
		elif [[ " ${FOLDERS[*]} debug " == *" $name "* ]]; then
			scripts+=("$name"/*.sh)
		else
			echo "Bail out! there is no test called $name" >&2
			exit 1
		fi
	done
}

mode=''
[[ ${1-} != --@(debug|list) ]] || { mode=$1 && shift; }
if [[ $mode == --debug ]]; then
	debug=1
	export MPNIC_PATIENCE=${MPNIC_PATIENCE:-10}
	# That kernel has no IPsec. It is too slow for a crowd, for heavy broadcast and for rates.
	(($#)) || set -- module/!(ipsec|broadcast).sh daemon/!(crowd|hosts).sh mpctl/!(bw).sh \
		rdma fabric debug
fi
(($#)) || set -- "${FOLDERS[@]}"
expand "$@"
if [[ $mode == --list ]]; then
	printf '%s\n' "${scripts[@]%.sh}"
	exit
fi

[[ ${MPNIC_CLOCK-} != emulated ]] || hold_static_keys

echo "TAP version 13"
for name in "${scripts[@]}"; do
	run_script "${name%.sh}"
done
if [[ $debug ]]; then
	# While the module is loaded, its leaks have names; after, more can show.
	find_leaks "after the tests"
	modprobe -r mpnic
	find_leaks "after unloading"
fi
echo "1..$count"
((!failed))
