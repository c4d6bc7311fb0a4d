# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2120
# Traffic in the small amounts that an emulated, instrumented kernel can move.
# Each kind succeeds if all arrived once and in order, runs what is queued in
# mid-stream, and takes the arguments of stream_run.
#
#   paced     UDP, back to back
#   sparse    UDP, each message alone on the wire
#   tcp       paced TCP, whose receiver must also see no segment out of order
#   bulk      the same in GSO packets, as fast as they go
#   jumbo     UDP in frames as large as the default MTU allows
#
#   amid KIND COMMAND...   COMMAND runs, in a subshell, while KIND flows from 1 to 2
#   load_start FROM TO     an endless TCP flow, until reap; sets $PID, its sender

LOAD_PORT=7000

# Datagrams that wait for a neighbour are dropped or overtaken by the stack itself.
resolve_neighbour()
{
	local -A ends=([from]=1 [to]=2 [addr]='')
	local far

	set_options ends "$@"
	far=${ends[addr]:-${REACH[ends[to]]}}
	[[ $(peek "${ends[from]}" ip neigh show to "$far") == *lladdr* ]] ||
		peek "${ends[from]}" ping -q -c 1 -W $((4 * ${MPNIC_PATIENCE:-1})) "$far" >/dev/null
}

# The wait covers a guest that stops for a while, and is over once all has arrived.
patient_stream()
{
	local options=() kind=$1 pace=$2

	shift 2
	while [[ ${1-} == --* ]]; do
		options+=("$1")
		shift
	done
	[[ $kind != udp ]] || resolve_neighbour "$@"
	stream_ok "$kind" "$pace" "$@" "${options[@]}" --wait $((4000 * ${MPNIC_PATIENCE:-1}))
}

paced()
{
	patient_stream udp paced --count=400 "$@"
}

sparse()
{
	patient_stream udp sparse "$@"
}

jumbo()
{
	patient_stream udp paced --count=200 --interval=2000 --size=8850 --fixed "$@"
}

# TCP would hide a loss or a swap from the stream, but not from this counter.
tcp_in_order()
{
	local to=2 before

	[[ ! $* =~ to=([0-9]+) ]] || to=${BASH_REMATCH[1]}
	snmp_of "$to" TcpExtTCPOFOQueue && before=$VALUE &&
		patient_stream tcp paced "$@" && snmp_of "$to" TcpExtTCPOFOQueue &&
		equal "$((VALUE - before)) out of order" "0 out of order" && return
	# These tell a frame that was given up from one that was overtaken.
	peek "$to" ethtool -S mp0 | grep -E '(skipped|drop.*): [1-9]' >&2
	return 1
}

tcp()
{
	tcp_in_order --count=400 --interval=1000 "$@"
}

bulk()
{
	tcp_in_order --count=48 --interval=0 --size=65000 --fixed "$@"
}

amid()
{
	local fifo=$TMP/amid pid

	[[ -p $fifo ]] || mkfifo "$fifo"
	{ read -r <"$fifo" && "${@:2}"; } &
	pid=$!
	# Slow enough that a few programs can start before the stream has to wait for them.
	"$1" --count=500 --interval=3000 --at=10 --pipe="$fifo" --reader=$pid || {
		kill "$pid" 2>/dev/null
		return 1
	}
	wait "$pid"
}

# Closing resets the connection, so no orphan is left to hold the namespace.
load_start()
{
	local port=$((++LOAD_PORT)) log=$TMP/load.$LOAD_PORT

	spawn "$2" socat -d -d -u "TCP6-LISTEN:$port,linger=0" /dev/null 2>"$log"
	wait_for 20 has_text "$log" listening || return
	spawn "$1" socat -b 65536 -u /dev/zero "TCP:${ADDR[$2]}:$port,linger=0" 2>/dev/null
	wait_for 20 has_text "$log" "starting data transfer"
}
