# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What tests, benchmarks and the demo share. Starting a program costs about
# 0.1 s under emulation, so results come back in variables where they can.
#
#   $TMP                          a directory that goes away at exit
#   die MESSAGE
#   defer COMMAND...              run at exit, last first
#   kernel_has VERSION            the running kernel is that or later
#   nap SECONDS                   sleep, without a new process
#   wait_for SECONDS COMMAND...   until COMMAND succeeds; says so if it never does
#   on HOST COMMAND...            run in a host: "on 1 ping ..." (or "on h1", "on sw")
#   spawn HOST COMMAND...         the same in the background; sets $PID
#   reap [PID...]                 end these spawned commands, or all; fabric_down does too
#   queue ip|tc|sh NETNS LINE     collect lines, for one process a tool and namespace
#   queue_run                     run them, in the order that each batch was begun

SELFTESTS=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
B=${B:-$SELFTESTS/../build}
PATH=$B:$B/tools:$SELFTESTS/tools:$PATH:/usr/sbin:/sbin
TMP=$(mktemp -d)
export LC_ALL=C

declare -A QUEUE=() SPAWNED=()
QUEUE_ORDER=()
DEFERRED=()
exec {NEVER}<> <(:)

die()
{
	echo "Bail out! $*" >&2
	exit 1
}

defer()
{
	DEFERRED=("${*@Q}" "${DEFERRED[@]}")
}

run_deferred()
{
	local command

	set +e
	reap
	for command in "${DEFERRED[@]}"; do
		eval "$command"
	done
	rm -rf "$TMP"
}

nap()
{
	read -r -t "$1" -u "$NEVER" || :
}

# MPNIC_PATIENCE multiplies every limit, for slow kernels.
wait_for()
{
	local -i wait_end=$((${EPOCHREALTIME/./} + $1 * ${MPNIC_PATIENCE:-1} * 1000000))
	local -i wait_last=0

	until "${@:2}"; do
		if ((wait_last)); then
			echo "# still false after $1 s: ${*:2}" >&2
			return 1
		fi
		# One try always begins after the limit, however slow the others were.
		wait_last=$((${EPOCHREALTIME/./} > wait_end))
		nap 0.05
	done
}

on()
{
	ip netns exec "${1/#[0-9]*/h$1}" "${@:2}"
}

spawn()
{
	ip netns exec "${1/#[0-9]*/h$1}" "${@:2}" &
	PID=$!
	SPAWNED[$PID]=1
}

kernel_has()
{
	printf '%s\n' "$1" "$(</proc/sys/kernel/osrelease)" | sort -CV
}

# shellcheck disable=SC2120
reap()
{
	local pid

	(($#)) || set -- "${!SPAWNED[@]}"
	for pid; do
		kill "$pid" && kill -CONT "$pid"
		wait "$pid"
		unset "SPAWNED[$pid]"
	done 2>/dev/null
	return 0
}

queue()
{
	local batch="$1 ${2/#[0-9]*/h$2}"

	[[ ${QUEUE[$batch]-} ]] || QUEUE_ORDER+=("$batch")
	QUEUE[$batch]+="${*:3}"$'\n'
}

queue_clear()
{
	QUEUE=()
	QUEUE_ORDER=()
}

# run_batch "TOOL NETNS" FILE
run_batch()
{
	case $1 in
	sh\ *) ip netns exec "${1#* }" sh -e "$2" ;;
	*) "${1% *}" -n "${1#* }" -batch "$2" ;;
	esac
}

queue_run()
{
	local batch status=0

	for batch in "${QUEUE_ORDER[@]}"; do
		printf %s "${QUEUE[$batch]}" >"$TMP/batch.$BASHPID"
		run_batch "$batch" "$TMP/batch.$BASHPID" && continue
		printf '# failed in %s:\n%s' "$batch" "${QUEUE[$batch]}" >&2
		status=1
		break
	done
	queue_clear
	return "$status"
}

# set_options ARRAY KEY=VALUE...: only keys that ARRAY already has.
set_options()
{
	local -n options=$1
	local word

	for word in "${@:2}"; do
		[[ $word == *=* && -v options[${word%%=*}] ]] ||
			die "unknown option '$word'; there are: ${!options[*]}"
		options[${word%%=*}]=${word#*=}
	done
}

trap run_deferred EXIT
trap 'exit 143' TERM
