# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# Runs on a host, after its other parts: obeys a command a line, and
# restores the ports when its input ends or falls silent. So they come back even if
# hosts.sh is killed. remote.sh sets $AGENT (this text), $ME, $EXTRA_PATH and $SILENCE.

declare -A JOB=()

# start NAME COMMAND...
start()
{
	: >"$STATE/$1.out"
	"${@:2}" >>"$STATE/$1.out" 2>&1 </dev/null &
	JOB[$1]=$!
}

has_ended()
{
	! kill -0 "${JOB[$1]}" 2>/dev/null
}

has_said()
{
	[[ $(<"$STATE/$1.out") == *$2* ]]
}

output()
{
	echo "$(<"$STATE/$1.out")"
}

stop_jobs()
{
	local name

	for name in "${!JOB[@]}"; do
		has_ended "$name" || kill -KILL "${JOB[$name]}"
		wait "${JOB[$name]}"
	done 2>/dev/null
	JOB=()
}

# within SECONDS COMMAND...
within()
{
	local end=$((SECONDS + $1))

	until "${@:2}"; do
		((SECONDS <= end)) || return
		sleep 0.1
	done
}

leave()
{
	local said line

	trap '' HUP INT TERM
	stop_jobs
	said=$(give_back 2>&1)
	while IFS= read -r line; do
		echo "@last $line"
	done <<<"$said"
}

exec 2>&1
export LC_ALL=C PATH=${EXTRA_PATH:+$EXTRA_PATH:}$PATH:/usr/local/sbin:/usr/sbin:/sbin
if ((EUID)); then
	! sudo -n bash -c : 2>/dev/null ||
		exec sudo -n bash -c "SSH_CONNECTION=${SSH_CONNECTION@Q}; $AGENT"
	printf '%s\n' "$(id -un) is not root, and cannot use sudo without a password" '@done 1'
	exit 1
fi

# Namespaces share /run.
NETNS=$(stat -Lc %i /proc/self/ns/net)
STATE=/run/mpnic-bench.$NETNS
# "mpctl create" leaves a file for jobs there.
export MPNIC_RUN_DIR=$STATE
trap '' PIPE
trap exit HUP INT TERM
trap leave EXIT
echo '@done 0'
while read -r -t "$SILENCE" request; do
	eval "$request" </dev/null
	echo "@done $?"
done
