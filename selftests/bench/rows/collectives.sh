# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# Open MPI. One job runs all the rounds of a row.

COLLECTIVES=(allreduce allgather reduce-scatter alltoall)
MPI_BYTES=$((1 << 20))
MPI_ROUNDS=5
# Seconds after which a round counts as hung.
MPI_PATIENCE=10

mpi_start()
{
	local hosts=${HOSTS[*]/#/h} line

	[[ -x $B/tools/collectives ]] || die "Open MPI is missing; run scripts/setup.sh bench"
	rm -f "$TMP"/mpi.{in,out}
	mkfifo "$TMP"/mpi.{in,out}
	exec {MPI_IN}<>"$TMP/mpi.in" {MPI_OUT}<>"$TMP/mpi.out"
	# Probing for hardware that is not there would take most of the start-up.
	HWLOC_COMPONENTS=no_os,stop HWLOC_PLUGINS_PATH=/nonexistent TMPDIR=$TMP \
		"$SELFTESTS/bench/mpi-agent.sh" h1 exec mpirun --allow-run-as-root \
		--host "${hosts// /,}" --bind-to none --mca plm_rsh_no_tree_spawn 1 \
		--mca plm_rsh_agent "$SELFTESTS/bench/mpi-agent.sh" \
		--mca oob_tcp_if_include "$DEV" --mca btl_tcp_if_include "$DEV" \
		--mca pml ob1 --mca btl tcp,self --mca osc pt2pt --mca mpi_yield_when_idle 1 \
		"${WRAP[@]:2}" "$B/tools/collectives" <"$TMP/mpi.in" >"$TMP/mpi.out" &
	MPI_PID=$!
	trap 'mpi_stop; fabric_down' EXIT
	until read -r -t 1 -u "$MPI_OUT" line; do
		kill -0 "$MPI_PID" 2>/dev/null || die "mpirun failed"
	done
	[[ $line == ready ]] || die "mpirun said: $line"
}

# A job on a broken network cannot end itself, and nothing else runs on these hosts.
mpi_stop()
{
	local h

	for h in "${HOSTS[@]}"; do
		ip netns pids "h$h"
	done | xargs -r kill -KILL
	wait "$MPI_PID"
} 2>/dev/null

# mpi_rounds COLLECTIVE ROUNDS: sets ${TIMES[@]}, in us and sorted; fails if one hangs.
# Whatever is queued strikes during the first.
mpi_rounds()
{
	local took i

	echo "$1 $MPI_BYTES $2" >&"$MPI_IN"
	if ((${#QUEUE_ORDER[@]})); then
		nap 0.04
		queue_run || die "cannot inject the fault"
		! read -r -t 0 -u "$MPI_OUT" || die "$1 was over before the fault"
	fi
	TIMES=()
	while ((${#TIMES[@]} < $2)); do
		if ! read -r -t "$MPI_PATIENCE" -u "$MPI_OUT" took; then
			kill -0 "$MPI_PID" 2>/dev/null || die "$1 failed"
			return 1
		fi
		[[ $took =~ ^[0-9]+$ ]] || die "mpirun said: $took"
		for ((i = ${#TIMES[@]}; i > 0 && TIMES[i - 1] > took; i--)); do
			TIMES[i]=${TIMES[i - 1]}
		done
		TIMES[i]=$took
	done
}

# mpi_measure COLLECTIVE CONDITION
mpi_measure()
{
	if ! mpi_rounds "$1" "$MPI_ROUNDS"; then
		! is_mpnic || die "$1 hung"
		record "$1 $2 hung, s" "$MPI_PATIENCE"
		return 1
	fi
	record "$1 $2 ms" $((TIMES[MPI_ROUNDS / 2] / 1000))
	record "$1 $2 worst" $((TIMES[-1] / 1000))
}

collectives_run()
{
	local rate=20 name healthy

	bench_fabric hosts=8 rate=$rate server=1,2,3,4,5,6,7,8
	mpi_start
	for name in "${COLLECTIVES[@]}"; do
		# The first round makes the connections.
		{ mpi_rounds "$name" 1 && mpi_measure "$name" healthy; } || die "$name hung"
		: "${healthy:=${TIMES[MPI_ROUNDS / 2]}}"
	done
	record_versus 'allreduce / port' 'allreduce healthy ms' port '<=' 0.333
	# One port does not use the plane that the faults strike.
	[[ $OVER != port ]] || return 0

	fault slow from=all rate=$((rate / 4))
	for name in "${COLLECTIVES[@]}"; do
		mpi_measure "$name" slow || return 0
	done
	heal slow from=all

	for name in "${COLLECTIVES[@]}"; do
		nap 0.5
		mpi_rounds "$name" 1 || return 0
		fault_queue blackhole to=all
		mpi_measure "$name" dying || return 0
		[[ $name != allreduce ]] ||
			record_ratio 'allreduce dying worst / healthy' "${TIMES[-1]}" "$healthy" '<=' 1.5
		heal blackhole to=all
	done
}

# Each rank sends to one neighbour only, so a bond that hashes flows would use one port.
collectives_ring()
{
	local -x OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_allreduce_algorithm=4
	local healthy

	bench_fabric hosts=4 rate=50
	mpi_start
	{ mpi_rounds allreduce 1 && mpi_measure allreduce healthy; } || die "allreduce hung"
	healthy=${TIMES[MPI_ROUNDS / 2]}
	record_ratio rounds/s 1000000 "$healthy"
	record_versus 'of one port' rounds/s port '>=' 3.3
	record_versus 'of balance-rr' rounds/s bond
	is_mpnic || return 0
	fault_queue blackhole to=all
	mpi_measure allreduce dying
	record_ratio 'dying worst / healthy' "${TIMES[-1]}" "$healthy" '<=' 1.5
}

row_once ring-allreduce 'switched codel' 'port bond' collectives_ring
row_once collectives 'switched codel' 'port bond:switched mptcp:switched' collectives_run
