#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The NCCL plugin under mpnic-rdma-bench, on Soft-RoCE: real verbs, and the lab's faults.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/plugin.sh
. "$SELFTESTS/lib/plugin.sh"

export MPNIC_RUN_DIR=$TMP/run MPNIC_STATE_DIR=$TMP/state
DEVICE=devices.0
NOBODY="setpriv --reuid=65534 --regid=65534 --clear-groups env PATH=$TMP"

# explained COMMAND...
explained()
{
	"$@" || ! job_said
}

# with HOST WORDS COMMAND...: that end's command has more before it.
with()
{
	local before=${JOB_ENV[$1]} status=0

	JOB_ENV[$1]+=" $2"
	"${@:3}" || status=1
	JOB_ENV[$1]=$before
	return "$status"
}

# A busy emulator can make a plane seem silent, so "degraded" will do.
intact()
{
	holds "JOB_STATUS[1] <= 1 && JOB_STATUS[2] <= 1 && ${JSON[$DEVICE.messages]:-0} > 0" &&
		equal "${JSON[$DEVICE.wrong_messages]} ${JSON[$DEVICE.late_writes]}" '0 0'
}

ends_with()
{
	equal "${JOB_STATUS[*]}" "$1"
}

# With one plane there is no other to be later than.
passes()
{
	with 1 MPNIC_RDMA_DEVICES=-,rxe_a1 with 2 MPNIC_RDMA_DEVICES=-,rxe_b1 \
		job_run --time 200ms --reverse && ends_with '0 0' &&
		equal "${JSON[role]} ${JSON[$DEVICE.planes.0.plane]}" 'sender 1'
}

# between ABI ABI OPTION...
between()
{
	local JOB_OPTIONS=('' "--abi $1" "--json --abi $2")

	job_run --time 200ms "${@:3}" && intact && equal "${JSON[abi]}" "$2"
}

notices()
{
	with 2 "NCCL_NET_PLUGIN=$B/tools/libnccl-net-tamper.so TAMPER=$1 TAMPER_PLUGIN=$B/libnccl-net-mpnic.so" \
		job_run --time 500ms --depth 1 --size 1000 &&
		ends_with '4 4' && equal "${JSON[$DEVICE.$2]}" 1
}

has_sent()
{
	read -r SENT <"/sys/class/net/a$1/statistics/tx_bytes"
	((SENT >= $2))
}

# More than probes and proofs would account for.
carries()
{
	local p

	for p; do
		has_sent "$p" 0
		wait_for 30 has_sent "$p" $((SENT + 300000)) || return
	done
}

# By either end's last word on the plane, which may have seemed silent even before its fault.
is_out()
{
	local h last=".*plane $1 \(rxe_.$1\) (left|returned)"

	for h in 1 2; do
		[[ $(<"$TMP/job.$h.log") =~ $last && ${BASH_REMATCH[1]} == left ]] && return
	done
	return 1
}

# outlives PLANE FAULT [KEY=VALUE...]: the job that is running.
outlives()
{
	fault "${@:2}" plane="$1"
	wait_for 30 is_out "$1" && carries $((($1 + 1) % 4)) || return
	heal "${@:2}" plane="$1"
	wait_for 30 not is_out "$1" && carries "$1"
}

# Longer than a queue pair's retries last.
outlives_all()
{
	fault blackhole plane=all
	nap 3
	heal blackhole plane=all
	carries "${PLANES[@]}"
}

# At the receiver's port, one caller stays mute and one talks nonsense.
ignores_stranger()
(
	local line regex=' 0100007F:(....) 0+:0000 0A ([^ ]+ +){5}([0-9]+) ' sockets port=''

	sockets=$(readlink /proc/"${JOB_PID[2]}"/fd/*)
	while read -r line; do
		[[ $line =~ $regex && $sockets == *"[${BASH_REMATCH[3]}]"* ]] || continue
		port=$((16#${BASH_REMATCH[1]}))
	done <<<"$(</proc/net/tcp)"
	[[ $port ]] && exec 3<>"/dev/tcp/127.0.0.1/$port" 4<>"/dev/tcp/127.0.0.1/$port" || exit
	printf 'GET / HTTP/1.0\r\n%1000s' '' >&4
	read -r -N 1 -t 20 -u 4 2>/dev/null
	equal "$? $REPLY" '1 ' && carries 0
)

stops_intact()
{
	job_stop && intact
}

starts_without()
{
	fault "$1" plane=0
	job_run --time 500ms
	heal "$1" plane=0
	intact && ends_with '1 1' &&
		matches "${JSON[$DEVICE.findings.0]}" '^plane 0 \(rxe_b0\) carried nothing$'
}

gives_up()
{
	with 1 MPNIC_RDMA_TIMEOUT=2 job_start --time 600 || return
	fault blackhole plane=all
	job_wait
	heal blackhole plane=all
	ends_with '3 3' && job_logged 1 'no plane to .* for 2 s: plane 0 \(rxe_a0\).* plane 3 '
}

# The timeout is too long to be what ends the other.
survives_kill()
{
	local other=$((3 - $1))

	with "$other" MPNIC_RDMA_TIMEOUT=600 job_start --time 600 && carries 0 || return
	kill -KILL "${JOB_PID[$1]}"
	job_wait
	equal "${JOB_STATUS[other]}" 3 && job_logged "$other" 'has died'
}

needs_locked_memory()
{
	with 2 "prlimit --memlock=1048576 $NOBODY" job_run --time 1 &&
		ends_with '3 3' && job_logged 2 'memory-lock limit is 1024 KiB: raise it'
}

# finds OPTION...: the sender's planes are those of mpa, and each has carried something.
finds()
{
	job_start --time 600 "$@" && carries "${PLANES[@]}" && stops_intact &&
		json_load "$TMP/job.1" && equal "${JSON[$DEVICE.name]}" mpnic0/rxe_a0+rxe_a1+rxe_a2+rxe_a3
}

# mpctl create has written the file, as the daemon would.
finds_through_file()
{
	JOB_ENV[1]='ip netns exec sw'
	JOB_ENV[2]+=' ip netns exec sw'
	refuses 'no mpnic device here.*mount /run/mpnic' \
		on sw env MPNIC_RUN_DIR="$TMP/none" timeout 20 mpnic-rdma-bench &&
		ip -n sw link set lo up && finds --device 0
}

planes_up rate=20
# Any user can reach these, and udev would have opened the devices to all.
{ cp "$B"/{mpnic-rdma-bench,libnccl-net-mpnic.so} "$TMP" && chmod a+x "$TMP" &&
	chmod a+rw /dev/infiniband/*; } || die "cannot prepare for a user"
check "a healthy plane passes" explained passes
check "interface 8 sends to 9, in messages of an odd size" explained between 8 9 --size 100001
check "9 sends to 10, in single bytes" explained between 9 10 --size 1 --depth 32
check "10 sends to 11, on two connections" explained between 10 11 --connections 2
check "11 sends to 8, in long messages" explained between 11 8 --size 1M --depth 1
check "the benchmark notices a wrong bit" explained notices flip wrong_messages
check "and a late write of the right byte" explained notices late late_writes

job_start --time $((600 * ${MPNIC_PATIENCE:-1}))
check "every plane carries messages" explained carries "${PLANES[@]}"
check "a job outlives a plane without carrier, and uses it again" explained outlives 1 carrier
check "the same with a black hole" explained outlives 2 blackhole
check "the same with a plane that delivers late" explained outlives 3 late delay=1000000
check "a stranger on the set-up port is told nothing" explained ignores_stranger
check "through all that, every byte arrived once and in time" explained stops_intact
json_sum "$DEVICE.planes.*.bytes"
check "and is counted on one plane" equal "$SUM" "${JSON[$DEVICE.bytes]}"

check "a plane that is dead from the start costs only the pass" explained starts_without blackhole
check "so does a port that is down" explained starts_without carrier
check "with no plane, a job fails in the end, and names them" explained gives_up
check "a receiver that is killed gives an error" explained survives_kill 2
check "so does a sender" explained survives_kill 1
check "a low memory-lock limit is named" explained needs_locked_memory

planes_devices || die "cannot make the devices"
rdma link add a_rxe_mpa type rxe netdev mpa || die "cannot put Soft-RoCE on the device"
JOB_ENV[1]="NCCL_SOCKET_IFNAME=lo $NOBODY"
check "any user's job finds the planes of the mpnic device" explained finds --device 0
rdma link del a_rxe_mpa
check "in a namespace without the device, /run/mpnic tells them" explained finds_through_file

planes_containers || die "cannot move the devices"
check "a container that has the device finds its planes" explained finds
job_start --time 600
check "a job outlives the loss of all planes, and of set-up with them" explained outlives_all
check "and loses nothing" explained stops_intact
tap_done
