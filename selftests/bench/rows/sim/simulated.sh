# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Rows of the simulator, which selftests/sim/bench.sh runs. "sim --help" explains the keys.

# The guest's reference fabric, in its switched variant.
REFERENCE=(rate=200 queues=1 qdisc=netem tso=0 gro=0 moderation=0 switch_rate=0 delay=20 skew=50
	cpus=1 shared_cpus=1 speed=1)
GPU_HOSTS=(planes=8 rate=400000 queues=64 'flow=tcp,count=256' warmup=10000 time=20000)
SERVERS=(planes=4 rate=25000 queues=16 cpus=16 warmup=20000 time=100000)

simulate()
{
	figures "$B/sim/sim" seed="$RUN" "$@"
	((!FIGURE[repeats] && !FIGURE[corrupt] && !FIGURE[leaked_bytes])) ||
		die "frames came twice, out of order or damaged, or memory leaked"
}

# calculate EXPRESSION
calculate()
{
	jq -n "($1) * 1000 | round / 1000"
}

record_lost()
{
	record 'lost bytes' "${FIGURE[lost_bytes]}" = 0
}

record_twice()
{
	record 'sent twice %' "${FIGURE[twice_percent]}" '<' 0.1
}

# like_guest ROW VARIANT KEY=VALUE...
like_guest()
{
	local theirs=''

	simulate "${REFERENCE[@]}" time=$((DURATION * 1000000)) "${@:3}"
	record Mbit/s "${FIGURE[mbit]}"
	record_lost
	[[ ! $GUEST ]] || theirs=$(jq --arg row "$1" --arg variant "$2" '.results[]
		| select([.row, .variant, .device, .metric] == [$row, $variant, "mpnic", "Mbit/s"])
		| .value | values' "$GUEST")
	[[ $theirs ]] || return 0
	record '% off the guest' "$(calculate "100 * ${FIGURE[mbit]} / $theirs - 100 | fabs")" '<=' 5
}

many_cpus()
{
	local one

	simulate "${GPU_HOSTS[@]}" cpus=1 warmup=500000 time=500000
	one=${FIGURE[mbit]}
	simulate "${GPU_HOSTS[@]}" cpus=32
	record 'Gbit/s, 1 CPU' "$(calculate "$one / 1000")"
	record 'Gbit/s, 32 CPUs' "$(calculate "${FIGURE[mbit]} / 1000")"
	record '32 CPUs, times one' "$(calculate "${FIGURE[mbit]} / $one")" '>=' 26
	record_twice
	record_lost
}

enough_cpus()
{
	simulate "${GPU_HOSTS[@]}" cpus=256
	record '% of the links' "${FIGURE[links_percent]}" '>=' 95
	record 'busy CPUs, receiver' "${FIGURE[receiver_cpus]}"
	record_twice
	record_lost
}

plane_dies()
{
	simulate "${GPU_HOSTS[@]}" cpus=256 fault=blackhole,at=12000
	record 'longest stall, us' "${FIGURE[flow0_stall_us]}" '<=' 500
	record '% of the links' "${FIGURE[links_percent]}"
	record_lost
}

# The round trip is 20 us when nothing queues.
incast()
{
	simulate hosts=65 planes=1 rate=400000 queues=64 cpus=64 delay=10 ecn=1024 flow=tcp \
		warmup=10000 time=30000
	record '% of the links' "${FIGURE[links_percent]}" '>=' 95
	record '99% queue under, us' "${FIGURE[queue_p99_us]}" '<' 100
	record 'least flow, of a share' "$(calculate "${FIGURE[flow0_least_mbit]} * 64 / 400000")"
	record_twice
	record_lost
}

# crowd KIB PERCENT-TWICE: so many share a slow link that each has under a segment in flight.
crowd()
{
	simulate hosts=33 planes=2 rate=100 queues=1 tso=0 gro=0 moderation=0 cpus=1 speed=0 \
		delay=20 buffer="$1" flow=tcp,gap=50000 warmup=1000000 time=2000000
	record '% of the links' "${FIGURE[links_percent]}" '>=' 90
	record 'least flow, of a share' "$(calculate "${FIGURE[flow0_least_mbit]} * 32 / 200")"
	record 'sent twice %' "${FIGURE[twice_percent]}" '<' "$2"
	record_lost
}

many_queues()
{
	simulate "${SERVERS[@]}" routes=8 warmup=0 flow=tcp,count=32
	record '% of the links' "${FIGURE[links_percent]}"
	record_twice
	record 'new source ports' "${FIGURE[tx_reroutes]:-0}" = 0
	record_lost
}

# disturbed KEY=VALUE...: against the same run without them.
disturbed()
{
	local calm

	simulate "${SERVERS[@]}" flow=tcp,count=32 "$1"
	calm=${FIGURE[mbit]}
	simulate "${SERVERS[@]}" flow=tcp,count=32 "$@"
	record repairs "${FIGURE[tx_repairs]:-0}" = 0
	record 'of the speed without' "$(calculate "${FIGURE[mbit]} / $calm")" '>=' 0.99
	record_lost
}

# On one channel, and on links that are slow enough for either flow to fill them.
frame_sizes()
{
	simulate "${SERVERS[@]}" rate=500 channels=1 flow=tcp,size=1024 flow=tcp time=500000
	record '1 KiB frames, Mbit/s' "${FIGURE[flow0_mbit]}"
	record '64 KiB frames, Mbit/s' "${FIGURE[flow1_mbit]}"
	record 'lesser, of the greater' \
		"$(calculate "[${FIGURE[flow0_mbit]}, ${FIGURE[flow1_mbit]}] | min / max")" '>=' 0.9
}

busy_sockets()
{
	simulate "${SERVERS[@]}" flow=udp,count=32,buffer=4096
	record '% of the links' "${FIGURE[links_percent]}"
	record_lost
}

row sim-tcp-healthy simulated '' like_guest tcp-healthy switched
row sim-tcp-slow simulated '' like_guest tcp-slow switched fault=slow,host=1
row sim-tcp-lossy simulated '' like_guest tcp-lossy switched fault=lossy
row sim-tcp-late simulated '' like_guest tcp-late switched fault=late,host=-1
row sim-tcp-blackhole simulated '' like_guest tcp-blackhole switched fault=blackhole
row sim-32-cpus simulated '' many_cpus
row sim-3200-gbit simulated '' enough_cpus
row sim-plane-dies simulated '' plane_dies
row sim-incast simulated '' incast
row sim-crowd simulated '' crowd 900 0.5
row sim-crowd-shallow simulated '' crowd 200 10
row sim-many-queues simulated '' many_queues
row sim-cpu-stall simulated '' disturbed time=100000 fault=cpu,at=50000,length=500
row sim-clock-drift simulated '' disturbed time=2000000 drift=50
row sim-frame-sizes simulated '' frame_sizes
row sim-busy-sockets simulated '' busy_sockets
