# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Where the CPU is the limit, against VXLAN on one port.

# profiled COMMAND...: scripts/lab/profile.sh asks for samples of the whole guest.
profiled()
{
	local status=0 perf

	[[ ${MPNIC_PROFILE-} ]] || { "$@"; return; }
	if [[ ! -e $MPNIC_RESULTS/kallsyms ]]; then
		load_module
		dd status=none iflag=fullblock bs=1M if=/proc/kallsyms of="$MPNIC_RESULTS/kallsyms"
		# The first reader spins to seed the generator, which must not be sampled.
		head -c 1 /dev/random >/dev/null
	fi
	mkfifo "$TMP"/{control,done}
	perf record --quiet --all-cpus -e cpu-clock -c 50021 --synth=no --no-buildid \
		--no-bpf-event --delay=-1 --control "fifo:$TMP/control,$TMP/done" -o "$TMP/perf" &
	perf=$!
	echo enable >"$TMP/control"
	read -r <"$TMP/done"
	"$@" || status=$?
	kill -INT "$perf"
	wait "$perf"
	mv "$TMP/perf" "$MPNIC_RESULTS/$ROW-$VARIANT-$OVER.perf"
	rm "$TMP"/{control,done}
	return "$status"
}

# A fixed amount keeps the run short. Both ends share the guest's CPU, and the receiver may
# preempt the sender at every frame. Under SCHED_BATCH, in the rows named so, it cannot.
cost_transfer()
{
	[[ $ROW != *-batch ]] || chrt --batch --pid 0 "$BASHPID" ||
		die "cannot change the scheduling policy"
	profiled tcp_flow -n "$((400 * DURATION))M"
	record_rate Mbit/s "$KBITS"
}

# cost_flow TARGET KEY=VALUE...
cost_flow()
{
	bench_fabric "${@:2}"
	cost_transfer
	record_versus 'of VXLAN' Mbit/s vxlan '>=' "$1"
	record_calm
}

# Debian 12's iproute2 can turn BIG TCP on for IPv6 alone.
cost_big_tcp()
{
	local h

	bench_fabric
	for h in 1 2; do
		queue ip "$h" "link set mp0 gso_max_size $1 gro_max_size $1"
	done
	queue_run || die "cannot set the sizes"
	REACH[2]=${ADDR6[2]}
	cost_transfer
}

time_datagrams()
{
	RESULT=$(datagrams "$1" h1 h2 "${ADDR[2]}") || die "the datagrams did not pass"
}

cost_packets()
{
	bench_fabric "$@"
	profiled time_datagrams rate
	record packets/s "$RESULT"
	record_versus 'of VXLAN' packets/s vxlan '>=' 0.7
}

cost_round_trip()
{
	bench_fabric "$@"
	profiled time_datagrams round-trip
	record_ratio us "$RESULT" 1000
	record_versus 'of VXLAN' us vxlan '<=' 1.15
}

both_policies()
{
	row "$@"
	row "$1-batch" "${@:2}"
}

both_policies tcp-unshaped 'bare wire' 'port bond vxlan mptcp' cost_flow 0.95
both_policies tcp-unshaped-ipv4 'bare wire' vxlan cost_flow 0.95 underlay=4only
both_policies tcp-unshaped-1500 bare 'port vxlan' cost_flow 0.8 mtu=1500
both_policies tcp-gso-64k 'bare wire' '' cost_big_tcp 65536
both_policies tcp-gso-256k 'bare wire' '' cost_big_tcp 262144
row udp-64-bytes bare 'port vxlan' cost_packets
row idle-round-trip bare 'port vxlan' cost_round_trip
row idle-round-trip-ipv4 bare vxlan cost_round_trip underlay=4only
