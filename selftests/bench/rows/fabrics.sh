# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2004,SC2034,SC2153,SC2154
# Fabrics with more than one switch a plane, and large ones.

# received_by HOST...: what ss says of their sockets.
received_by()
{
	local h

	for h; do
		on "$h" ss -tinHO
	done
}

# Each of four hosts on one leaf sends a flow to its partner on the other. Four hashes
# over four spines collide in nine planes of ten, and left so would fill 68%.
fabrics_pairs()
{
	local rate=25 all=0 least='' bisection first last start span flow h

	bench_fabric preset=fat-tree hosts=8 spines=4 oversubscription="$1" rate=$rate \
		switch_rate=$rate server=2,4,6,8 ping=0
	bisection=$((4 * ${#PLANES[@]} * rate * 1000 / $1))
	for h in 1 3 5 7; do
		wait_for 10 reaches "$h" $((h + 1)) || die "host $h does not reach its partner"
	done
	for h in 1 3 5 7; do
		flow_start "$h" $((h + 1)) -i 0 -t 60
	done
	nap 2
	start=${EPOCHREALTIME/./}
	first=$(received_by 2 4 6 8)
	nap $((2 * DURATION))
	span=$((${EPOCHREALTIME/./} - start))
	last=$(received_by 2 4 6 8)
	GOODPUT=()
	add_received -1 "$first"
	add_received 1 "$last"
	for flow in {1..4}; do
		flow=$((${GOODPUT[flow]:-0} * 8000 / span))
		all=$((all + flow))
		((${least:=$flow} <= flow)) || least=$flow
	done
	record_ratio 'of the bisection' "$all" "$bisection" '>=' 0.9
	record_ratio 'least, of its share' $((4 * least)) "$bisection"
	is_mpnic || return 0
	counters_since
	record_sent_twice
}

# fabrics_pod PRESET: host 1 meets sixteen hosts from all over the pod, sends a flow,
# and then loses a plane in mid-stream.
fabrics_pod()
{
	local met=0 i

	bench_fabric preset="$1" rate=50
	for ((i = 1; i <= 16; i++)); do
		! wait_for 20 reaches 1 $((i * ${#HOSTS[@]} / 16)) || ((++met))
	done
	record 'of 16 hosts reached' "$met" = 16
	wait_for 20 reaches 1 2 || die "host 1 does not reach host 2"
	tcp_flow
	record_ratio '% of the planes' "$KBITS" $((10 * FABRIC[rate] * ${#PLANES[@]}))
	fault_queue blackhole
	stream_run udp paced --settle 50 --wait 10000 || die "the stream failed"
	record_stream
	record 'dropped by the plane' "$(fault_drops)" '>' 0
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
}

# fabrics_conntrack PEERS: host 1 tracks connections and keeps all its peers active, while
# a plane drops everything for as long as Linux remembers a UDP flow. A path may use 32
# source ports for probes and 16 for its one channel.
fabrics_conntrack()
{
	local n

	for n in 1 2 3; do
		raise_limit "ipv4/neigh/default/gc_thresh$n" $((64 * n * $1))
		raise_limit "ipv6/neigh/default/gc_thresh$n" $((64 * n * $1))
	done
	bench_100 hosts=$(($1 + 1))
	on 1 nft 'add table inet t; add chain inet t c { type filter hook output priority 0; };
		add rule inet t c ct state new counter' || die "cannot track connections"
	# shellcheck disable=SC2016
	spawn 1 bash -c 'for to; do exec {fd}>"/dev/udp/$to/9"; all+=" $fd"; done
		exec 3<> <(:)
		until read -rt 0.25 -u 3; do for fd in $all; do echo >&"$fd"; done; done' \
		- "${ADDR[@]:2}" 2>/dev/null
	fault blackhole to=1
	nap 30
	record 'entries after 30 s' "$(on 1 cat /proc/sys/net/netfilter/nf_conntrack_count)" \
		'<=' $(($1 * ${#PLANES[@]} * (32 + 16)))
}

# fabrics_stream [KEY=VALUE...]: the paced stream, through the fault that is queued.
fabrics_stream()
{
	stream_run udp paced "$@" --settle 50 --wait 10000 || die "the stream failed"
	record_stream
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
}

# fabrics_addressing KEY=VALUE...
fabrics_addressing()
{
	bench_fabric "$@"
	tcp_flow
	record_ratio '% of the planes' "$KBITS" $((10 * FABRIC[rate] * ${#PLANES[@]})) '>=' 95
	fault_queue blackhole
	fabrics_stream
	record 'dropped by the plane' "$(fault_drops)" '>' 0
}

# fabrics_direct PRESET HOST: that host is one step along the row from host 1, and one along
# the column. The cable that host 2 forwards on goes silent, which only BFD notices.
fabrics_direct()
{
	bench_fabric preset="$1"
	{ wait_for 60 has_hops 1 "$2" 2 && wait_for 60 has_hops "$2" 1 2; } ||
		die "host 1 has no two routes to host $2"
	wait_for 20 reaches 1 "$2" || die "host 1 does not reach host $2"
	{ flow_run 1 "$2" -i 0 -t "$DURATION" && flow_result; } || die "the flow failed"
	record_ratio 'times one cable' "$KBITS" $((1000 * FABRIC[rate])) '>=' 1.8
	fault_queue blackhole to=2 plane=2
	fabrics_stream to="$2"
	record 'dropped by the cable' "$(fault_drops to=2 plane=2)" '>' 0
	record 'route withdrawn' "$(wait_for 5 has_hops 1 "$2" 1 && echo 1 || echo 0)" = 1
}

# The only cable to a neighbour goes silent, so frames wait for BFD and a new route.
fabrics_detour()
{
	bench_fabric preset=ring hosts=4 routing=frr
	wait_for 20 reaches 1 2 || die "host 1 does not reach host 2"
	nap 5
	fault_queue blackhole to=1 plane=0
	fabrics_stream
}

row vrfs routed '' fabrics_addressing vrf=1
row unnumbered routed '' fabrics_addressing unnumbered=1
row_once torus switched '' fabrics_direct torus 6
row_once mesh switched '' fabrics_direct mesh 5
row_once ring-detour switched '' fabrics_detour
row_once conntrack-126-peers routed '' fabrics_conntrack 126
row fat-tree routed mptcp fabrics_pairs 1
row fat-tree-2to1 routed mptcp fabrics_pairs 2
for preset in eth-x nvl72 cloudmatrix; do
	row_once "pod-$preset" 'switched codel' '' fabrics_pod "$preset"
done
