# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# How soon a drain empties a plane of a job with the NCCL plugin, on Soft-RoCE.

# shellcheck source=selftests/lib/plugin.sh
. "$SELFTESTS/lib/plugin.sh"

# job_drain DEVICE: mpa sends, and mpb receives. A full plane has 30 packets per look.
job_drain()
{
	local counter=/sys/class/infiniband/rxe_a1/ports/1/hw_counters/sent_pkts
	local -x MPNIC_RUN_DIR=$TMP/run MPNIC_STATE_DIR=$TMP/state
	local start busy before packets drain i

	# The daemon would restore the last run's drain.
	rm -rf "$MPNIC_RUN_DIR" "$MPNIC_STATE_DIR"
	trap planes_down EXIT
	planes_up variant="$VARIANT"
	planes_devices || die "cannot make the devices"
	spawn first mpnicd 2>/dev/null
	wait_for 10 mpctl check >/dev/null || die "the planes are not healthy"
	job_start --time 60 || die "the job did not start"
	nap 1.$((RANDOM % 250 + 100))

	start=${EPOCHREALTIME/./}
	{ mpctl drain "$1" 1 --wait && echo "${EPOCHREALTIME/./}"; } >"$TMP/drained" &
	drain=$!
	read -r before <"$counter"
	for ((i = 0; i < 100; i++)); do
		nap 0.02
		read -r packets <"$counter"
		((packets - before < 10)) || busy=${EPOCHREALTIME/./}
		before=$packets
	done
	{ wait "$drain" && [[ ${busy-} ]]; } || die "the drain failed, or the plane was idle"
	job_stop
	record_ratio 'empty after, ms' $((busy - start)) 1000 '<=' 1000
	record_ratio 'wait returns after, ms' $(($(<"$TMP/drained") - start)) 1000
	record errors $(((JOB_STATUS[1] > 1) + (JOB_STATUS[2] > 1))) = 0
}

row plugin-drain-sender switched '' job_drain mpa
row plugin-drain-receiver switched '' job_drain mpb
