# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153
# The NCCL plugin in the lab, where Soft-RoCE on each port stands in for RDMA NICs. That works
# in the first namespace only, so the ports of hosts 1 and 2 move there. Source it after lab.sh.
#
#   host 1: a0 a1 ... (rxe_a0, ...) --- the planes --- b0 b1 ... (rxe_b0, ...): host 2
#
#   planes_up [KEY=VALUE...]   as fabric_up, with ports of 50 Mbit/s; fault and heal work
#   planes_lend HOST HOST      the same for two hosts of a fabric that is up; they become 1 and 2
#   planes_devices [OPTION...] the mpnic devices mpa and mpb on those ports, up, with no address
#   planes_containers          then move those into h1 and h2, with ${ADDR[H]}. Jobs run there, and
#                              find their planes and each other by themselves
#   planes_down
#   job_start [OPTION...]      mpnic-rdma-bench from host 1 to host 2; returns as data starts
#   job_launch [OPTION...]     the same, but returns at once
#   job_wait [SECONDS]         sets ${JOB_STATUS[HOST]}, and $JSON to the receiver's result
#   job_stop                   end it early, and wait
#   job_run [OPTION...]        launch and wait
#   job_logged HOST REGEX      that end has printed this on standard error
#   job_said                   prints all that both ends did
#
#   ${RDMA_OF[HOST]}           rxe_a0,rxe_a1,...
#   ${JOB_ENV[HOST]}           what env(1) is given before that end's command. planes_up sets it
#                              to name those devices
#   ${JOB_OPTIONS[HOST]}       more options for that end; --json by default
#   $JOB_HOST                  where host 1 finds host 2
#   ${JOB_PID[HOST]}

# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

SIDE=('' a b)

# shellcheck disable=SC2120
planes_up()
{
	planes_down
	fabric_up over=none underlay=4 rate=50 "$@"
	planes_lend 1 2
}

# A port loses its qdisc and addresses when it moves.
planes_lend()
{
	local h p port add=''

	modprobe rdma_rxe || die "this kernel has no Soft-RoCE"
	ip netns attach first $$ || die "cannot name the first namespace"
	NAMESPACES+=(first)
	RDMA_OF=() JOB_OPTIONS=('' --json --json) JOB_HOST=127.0.0.1
	for h in 1 2; do
		for p in "${PLANES[@]}"; do
			port=${SIDE[h]}$p
			queue ip "h${!h}" "link set p$p down netns first name $port"
			RDMA_LENT+=("$port")
			MOVED[${!h},$p]="first $port"
			add+="link add rxe_$port type rxe netdev $port"$'\n'
			RDMA_OF[h]+=${RDMA_OF[h]:+,}rxe_$port
		done
		JOB_ENV[h]="NCCL_SOCKET_IFNAME=lo MPNIC_RDMA_DEVICES=${RDMA_OF[h]}"
	done
	{ queue_run && treat_as_foreign "${RDMA_LENT[@]}"; } || die "cannot move the ports"
	for h in 1 2; do
		for p in "${PLANES[@]}"; do
			queue ip first "addr add ${PORT_ADDR[${!h},$p]}/$PREFIX dev ${SIDE[h]}$p"
			queue ip first "link set ${SIDE[h]}$p up"
			! is_shaped || shape_port "${!h}" "$p" "${FABRIC[rate]}"
		done
	done
	{ queue_run && pin_neighbours "${RDMA_LENT[@]}" && rdma -b - <<<"$add"; } ||
		die "cannot set up Soft-RoCE"
}

# shellcheck disable=SC2120
planes_devices()
{
	local side

	load_module || return
	for side in a b; do
		mpctl create "mp$side" "${PLANES[@]/#/$side}" --name "h$side" "$@" >/dev/null || return
		RDMA_LENT=("mp$side" "${RDMA_LENT[@]}")
		queue ip first "link set mp$side up"
	done
	queue_run
}

planes_containers()
{
	local h

	for h in 1 2; do
		queue ip first "link set mp${SIDE[h]} netns h$h"
		queue ip "h$h" "addr add ${ADDR[h]}/$PREFIX dev mp${SIDE[h]}"
		queue ip "h$h" "link set mp${SIDE[h]} up"
		JOB_ENV[h]="ip netns exec h$h"
	done
	JOB_HOST=${ADDR[2]}
	queue_run && wait_for 10 reaches 1 2
}

planes_down()
{
	local name

	reap
	for name in h1:mpa h2:mpb; do
		ip -n "${name%:*}" link del "${name#*:}" 2>/dev/null
	done
	rdma_down
	fabric_down
}

job_launch()
{
	local h more=('' "$* $JOB_HOST" '')

	((++MEETING))
	for h in 2 1; do
		: >"$TMP/job.$h.log"
		# shellcheck disable=SC2086
		env ${JOB_ENV[h]} mpnic-rdma-bench --port "$MEETING" ${JOB_OPTIONS[h]} ${more[h]} \
			>"$TMP/job.$h" 2>>"$TMP/job.$h.log" &
		JOB_PID[h]=$!
		SPAWNED[$!]=1
	done
}

job_logged()
{
	[[ $(<"$TMP/job.$1.log") =~ $2 ]]
}

job_said()
{
	tail -n 40 "$TMP"/job.[12] "$TMP"/job.[12].log
}

job_start()
{
	job_launch "$@"
	wait_for 30 job_logged 1 'running device' || ! job_said >&2
}

job_has_ended()
{
	! kill -0 "${JOB_PID[1]}" && ! kill -0 "${JOB_PID[2]}"
} 2>/dev/null

# An end that is still there after so long is killed, and has status 137.
# shellcheck disable=SC2120
job_wait()
{
	local h

	wait_for "${1:-40}" job_has_ended || kill -KILL "${JOB_PID[@]}" 2>/dev/null
	for h in 1 2; do
		wait "${JOB_PID[h]}"
		JOB_STATUS[h]=$?
		unset "SPAWNED[${JOB_PID[h]}]"
	done 2>/dev/null
	JSON=()
	[[ $(<"$TMP/job.2") != '{'* ]] || json_load "$TMP/job.2"
}

job_stop()
{
	kill -USR1 "${JOB_PID[1]}"
	job_wait
}

job_run()
{
	job_launch "$@"
	job_wait
}

defer planes_down
