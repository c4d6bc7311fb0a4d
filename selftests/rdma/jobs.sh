#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An operator's day beside one running job: drains, a new cable, a fault and a stopped daemon.
# The job is mpnic-rdma-bench, as a user without privilege, from mpa to mpb. One daemon has both.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/plugin.sh
. "$SELFTESTS/lib/plugin.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

LINE=$'[^\n]*'
STRETCH=2000000

mp_says()
{
	says first "$@"
}

start_daemon()
{
	# With no more privilege than its unit gives it.
	spawn first setpriv --no-new-privs --bounding-set -all,+net_admin mpnicd 2>>"$TMP/log"
	DAEMON=$PID
}

# The variables are those of mpctl env, but the devices have no address to set up over.
start_job()
{
	local h vars

	cp "$B"/{mpnic-rdma-bench,libnccl-net-mpnic.so} "$TMP" && chmod a+x "$TMP" &&
		chmod a+rw /dev/infiniband/* && ulimit -l unlimited || return
	for h in 1 2; do
		vars=$(LD_LIBRARY_PATH=$TMP mpctl env nccl --dev "mp${SIDE[h]}") &&
			matches "$vars" "NCCL_NET='mpnic'" || return
		vars=${vars//export /}
		JOB_ENV[h]="${vars//\'/} NCCL_SOCKET_IFNAME=lo MPNIC_RDMA_TIMEOUT=60 PATH=$TMP:$PATH"
		JOB_ENV[h]+=' setpriv --reuid 65534 --regid 65534 --clear-groups'
	done
	job_start -t $((600 * ${MPNIC_PATIENCE:-1})) -c 1
}

# The ports' own counters would include the daemon's pings.
count_roce()
{
	local p

	for p in "${PLANES[@]}"; do
		queue tc first "qdisc add dev a$p clsact"
		queue tc first "filter add dev a$p egress protocol ip u32 match ip dport 4791 0xffff action ok"
	done
	queue_run
}

# Sets $BYTES to the RoCE that host 1 has sent on a plane.
sent()
{
	[[ $(tc -s filter show dev "a$1" egress) =~ Sent\ ([0-9]+) ]] && BYTES=${BASH_REMATCH[1]}
}

passes()
{
	sent "$1" && ((BYTES >= $2))
}

carries()
{
	{ sent "$1" && wait_for 40 passes "$1" $((BYTES + STRETCH)); } || ! job_said >&2
}

# How often the job has said that a plane left or returned.
news_of()
{
	cat "$TMP"/job.[12].log | grep -c "plane $1 "
}

# avoids PLANE OTHER: while the other carries the job, it has no more than probes and proofs.
# Soft-RoCE stalls with its CPU, and drained planes then rightly serve. Such a stretch is repeated.
avoids()
{
	local before news try

	for ((try = 1; try <= 5 * ${MPNIC_PATIENCE:-1}; try++)); do
		news=$(news_of "$2")
		sent "$1" && before=$BYTES && carries "$2" && sent "$1" || return
		if [[ $(news_of "$2") == "$news" ]]; then
			holds "$BYTES - $before < $STRETCH / 10" || ! job_said >&2
			return
		fi
	done
	untrue "plane $2 stalled in every stretch"
}

# reported DEVICE PLANE KEY: it is not 0.
reported()
{
	json_from mpctl status -j "$1" && holds "${JSON[devices.0.planes.$2.jobs.$3]:-0} > 0"
}

all_counted()
{
	reported mpa 0 tx_bytes && holds "${JSON[devices.0.planes.1.jobs.tx_rate]} > 0" &&
		holds "${JSON[devices.0.planes.2.jobs.processes]} == 1" && reported mpb 2 rx_bytes
}

metric()
{
	matches "$(<"$MPNIC_RUN_DIR/mpnic.prom")" \
		"mpnic_job_$1[{]device=\"$2\",plane=\"$3\"[^}]*[}] [1-9]"
}

top_shows()
{
	SAID=$(tmux -S "$TMP/tmux" capture-pane -p) && said "$@"
}

# Whether the dashboard's metrics exist.
charted()
{
	local name

	while read -r name; do
		grep -q "^${name}[{]" "$MPNIC_RUN_DIR/mpnic.prom" || untrue "$name" || return
	done < <(grep -o 'mpnic_job_[a-z_]*' "$SELFTESTS/../scripts/shipped/monitoring/dashboard.json")
}

names_stopped_job()
{
	local status

	kill -STOP "${JOB_PID[1]}"
	mp_says 6 "not quiet: a job is stopped.*: mpnic-rdma-benc \(pid ${JOB_PID[1]}\)$" \
		drain mpa 2 --timeout 1s
	status=$?
	kill -CONT "${JOB_PID[1]}"
	return "$status"
}

ends_whole()
{
	job_stop
	{ holds "${JOB_STATUS[2]} <= 1 && ${JSON[devices.0.bytes]:-0} > 0" &&
		equal "${JSON[devices.0.wrong_messages]},${JSON[devices.0.late_writes]}" 0,0; } ||
		! job_said >&2
}

outlasts_job()
{
	reported mpb 0 rx_bytes && equal "${JSON[devices.0.planes.0.jobs.processes]}" 0
}

planes_up planes=3
{ planes_devices && count_roce; } || die "cannot set up the devices"
start_daemon
soon mp_says 0 '' check || die "the planes are not healthy"
check "mpctl env chooses the plugin, and a job runs with its variables" start_job || tap_done
defer tmux -S "$TMP/tmux" kill-server
tmux -S "$TMP/tmux" -f /dev/null new-session -d -x 80 -y 24 'mpctl top mpa'

check "status has the job's bytes on each plane" soon all_counted
check "and a table of them" soon mp_says 0 \
	"NCCL plugin$LINE.PLANE +PROCESSES$LINE. +0 +1 +[0-9.]+ [kM]bit/s" status mpa
check "so have the metrics" soon metric bytes_total mpa 1
check "which are those that the dashboard charts" charted
check "top counts them in the load" \
	soon top_shows 'JOBS FAULTS' " 1 a1 +up +[0-9.]+ Mbit/s$LINE (9.|100)% +[0-9]+  #"

check "drain --wait returns, with no warning" mp_says 0 '^$' drain mpa 1 --wait
check "and the job has left the plane" avoids 1 0
fault carrier plane=1
check "it runs on while the cable is out" carries 2
heal carrier plane=1
check "and keeps off the plane when the cable is back" avoids 1 0
mpctl undrain mpa 1
check "until it is undrained" carries 1

check "the receiver can drain too" mp_says 0 '^$' drain mpb 0 --wait
check "and the sender then leaves that plane" avoids 0 2
mpctl undrain mpb 0

fault blackhole plane=2
check "why shows the job's faults on a dead plane" \
	soon mp_says 0 'Jobs: +They report .* [1-9][0-9]* faults?.*fails for 1 connection now' why mpa 2
check "so does its JSON" mp_says 0 '"jobs":[{][^}]*"faults":[1-9]' why -j mpa 2
check "and the metrics" soon metric faults_total mpa 2
heal blackhole plane=2
check "the plane returns" carries 2

check "a job that is stopped is named" names_stopped_job
check "it goes on with the last plane" eval 'mpctl drain mpa 1 --wait && avoids 1 0'
# Drained planes would still serve it, should plane 0 stall.
fault carrier plane=1,2
check "a job that has no other plane is named too" \
	mp_says 6 "no other plane.*\(pid ${JOB_PID[1]}\)$" drain mpa 0 --force --timeout 1s
heal carrier plane=1,2
mpctl undrain mpa 0

reap "$DAEMON"
mpctl undrain mpa 1
check "without the daemon, an undrain still reaches the job" carries 1
check "and so does a drain, which mpctl cannot confirm" \
	mp_says 0 'only mpnicd could tell: mpnic-rdma-benc' drain mpa 0 --wait
check "but which the job obeys" soon avoids 0 1
mpctl undrain mpa 0
start_daemon
check "the job finds a new daemon" soon reported mpa 0 tx_rate

check "the job lost nothing in all that" ends_whole
check "and its figures outlast it" soon outlasts_job
tap_done
