# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# One host among very many peers, on eight planes.
#
#   h1 ===+=== h2: forge, posing as the peers
#   h3 ===+
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

# Sets $KERNEL_KIB. Tables that have grown large are not in the slab.
kernel_memory()
{
	local name kib

	KERNEL_KIB=0
	while read -r name kib _; do
		[[ $name != @(SUnreclaim|VmallocUsed): ]] || ((KERNEL_KIB += kib))
	done </proc/meminfo
}

forge_says()
{
	[[ $(<"$TMP/forge") =~ $1 ]]
}

# crowd_up PEERS [OPTION of forge...]: sets $JOIN_NS, and $PEER_BYTES once they are idle.
crowd_up()
{
	local before

	fabric_up variant="$VARIANT" hosts=3 planes=8 over=none
	{ load_module && mpnic_up 1 && json_from on 1 mpctl -j status; } || die "cannot set up host 1"
	# Namespaces of the last row are freed late.
	nap 2
	kernel_memory
	before=$KERNEL_KIB
	spawn 2 forge --count "$@" "${JSON[devices.0.planes.0.addresses.0]}" "${PORTS[@]}" >"$TMP/forge"
	until forge_says 'ready after ([0-9]+)'; do
		kill -0 "$PID" || die "the peers did not appear"
		nap 0.5
	done
	JOIN_NS=${BASH_REMATCH[1]}
	nap 10
	kernel_memory
	PEER_BYTES=$(((KERNEL_KIB - before) * 1024 / $1))
}

# record_each METRIC PEERS COMMAND...
record_each()
{
	local start=${EPOCHREALTIME/./}

	"${@:3}" >/dev/null || die "${*:3} failed"
	record_ratio "$1" $((${EPOCHREALTIME/./} - start)) "$2"
}

# scale_life PEERS [ROW TO COMPARE WITH]
scale_life()
{
	local metric

	crowd_up "$1"
	record_ratio 'join, us a peer' "$JOIN_NS" $((1000 * $1))
	record 'bytes a peer' "$PEER_BYTES"
	record_each 'dump, us a peer' "$1" on 1 mpctl -j peers
	record_each 'delete, us a peer' "$1" ip -n h1 link del mp0
	[[ ${2-} ]] || return 0
	for metric in {join,dump,delete}', us a peer' 'bytes a peer'; do
		record_versus "$metric, of $2" "$metric" "$2/mpnic" '<=' 1.1
	done
}

# Sets $SENT to the packets that leave host 1's ports in so many seconds.
sent_in()
{
	local sign port

	SENT=0
	for sign in -1 1; do
		link_counters 1
		for port in "${PORTS[@]}"; do
			((SENT += sign * ${LINK[$port,tx_packets]})) || :
		done
		((sign > 0)) || nap "$1"
	done
}

# timers_in COMMAND...: sets $TIMERS to the module's timers and work items that ran
# meanwhile, plus its high-resolution timers that are still armed.
timers_in()
{
	local trace=/sys/kernel/tracing/instances/timers event

	mkdir "$trace" || die "cannot trace"
	for event in timer/{,hr}timer_expire_entry workqueue/workqueue_execute_start; do
		# Modules live there. The kernel's own timers would overrun the buffer.
		echo 'function >= 0xffffffffc0000000' >"$trace/events/$event/filter"
		echo 1 >"$trace/events/$event/enable"
	done
	"$@"
	TIMERS=$(cat "$trace/trace" /proc/timer_list | grep -c '\[mpnic]')
	rmdir "$trace"
}

# scale_crowd PEERS [ROW TO COMPARE WITH]
scale_crowd()
{
	local rate

	crowd_up "$1" --cells 32768
	forge_says 'a cell took ([0-9]+)' || die "forge sent no cells"
	record 'ns a cell, peers in turn' "${BASH_REMATCH[1]}"
	record_ratio 'KiB a peer' "$PEER_BYTES" 1024 ${2:+'<=' 8}
	timers_in sent_in 10
	record 'idle packets in 10 s' "$SENT"
	# The device may have timers of its own, but they must not grow with the peers.
	record 'idle timers in 10 s' "$TIMERS" ${2:+'<' $(($1 / 100))}

	{ mpnic_up 3 && wait_for 10 reaches 3 1; } || die "cannot set up host 3"
	rate=$(datagrams rate h1 h3 "${ADDR[3]}") || die "the datagrams did not pass"
	record 'ns a packet, one busy peer' $((1000000000 / rate))

	daemon_start 1
	nap 10
	sent_in 10
	record 'idle packets in 10 s, with mpnicd' "$SENT"
	for metric in ${2:+'ns a cell, peers in turn' 'ns a packet, one busy peer'} \
		${2:+'idle packets in 10 s, with mpnicd'}; do
		record_versus "$metric, of $2" "$metric" "$2/mpnic" '<=' 1.1
	done
}

row peers-400 bare '' scale_life 400
row peers-4000 bare '' scale_life 4000 peers-400
row peers-16 bare '' scale_crowd 16
row peers-16384 bare '' scale_crowd 16384 peers-16
