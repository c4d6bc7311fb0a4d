# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Faults. Different kinds can be on one port at once, and heal apart.
#
#   fault KIND [KEY=VALUE...]      at once
#   heal KIND [KEY=VALUE...]       with the same planes and hosts
#   fault_queue, heal_queue        the same, left for queue_run or stream_run
#   flap_in_turn SECONDS HOST      each of its planes loses carrier for so long, one by one
#   fault_drops [plane=P] [to=H]   print what the drop faults took on the way to H
#
#   plane=1 from=1 to=2            each also takes a list (0,2), "all" or "none"
#
#   carrier     the switch port of FROM goes down
#   farport     the switch port of TO goes down
#   blackhole   the switch drops all to and from TO; to=all for the whole plane
#   oneway      the switch drops all towards TO
#   pair        the switch drops what FROM sends to TO, and nothing else
#   spine       the switch drops UDP whose source port has parity=1, towards FROM and TO
#   routes      it drops UDP but for one source port in spare=16, towards FROM and TO
#   lossy       the switch drops loss=1 percent towards TO
#   slow        the port of FROM runs at rate=50 Mbit/s
#   late        the switch adds delay=2000 us, towards FROM and TO
#   mtu         the switch port of TO has mtu=1500
#   stall       the switch holds all towards TO, and lets it go when healed
#   trunk       the cables between switches that trunk=GLOB names ("leaf0-*") drop all

declare -A FAULT=() LATE=()

# drop_at on|off NETNS DEVICE ingress|egress PREFERENCE FILTER...
drop_at()
{
	if [[ $1 == on ]]; then
		queue tc "$2" "qdisc replace dev $3 clsact"
		queue tc "$2" "filter add dev $3 $4 pref $5 ${*:6}"
	else
		queue tc "$2" "filter del dev $3 $4 pref $5"
	fi
}

# drop_filter on|off HOST PLANE ingress|egress PREFERENCE FILTER...
drop_filter()
{
	drop_at "$1" "${EDGE[$2,$3]}" "h$2p$3" "${@:4}"
}

# Each kind is called as KIND on|off HOST PLANE, for the hosts that FAULT_ENDS names.
declare -A FAULT_ENDS=([carrier]=from [farport]=to [blackhole]=to [oneway]=to [pair]=to
	[spine]='from to' [lossy]=to [slow]=from [late]='from to' [mtu]=to [stall]=to
	[trunk]=from [routes]='from to')

inject_carrier()
{
	local state=up

	[[ $1 == off ]] || state=down
	queue ip "${EDGE[$2,$3]}" "link set h$2p$3 $state"
}

inject_farport()
{
	inject_carrier "$@"
}

inject_blackhole()
{
	drop_filter "$@" egress 1 matchall action drop
	drop_filter "$@" ingress 1 matchall action drop
}

inject_oneway()
{
	drop_filter "$@" egress 2 matchall action drop
}

inject_pair()
{
	local from

	for from in ${FAULT[from]}; do
		drop_filter "$@" egress $((100 + from)) flower indev "h${from}p$3" action drop
	done
}

inject_spine()
{
	drop_filter "$@" egress 3 protocol ip u32 match ip protocol 17 0xff \
		match ip sport "${FAULT[parity]}" 1 action drop
	drop_filter "$@" egress 4 protocol ipv6 u32 match ip6 protocol 17 0xff \
		match ip6 sport "${FAULT[parity]}" 1 action drop
}

# SPARE is a power of two.
inject_routes()
{
	local mask=$((FAULT[spare] - 1)) pref=10 ip udp

	for ip in ip ip6; do
		udp="protocol ${ip/6/v6} u32 match $ip protocol 17 0xff"
		drop_filter "$@" egress $((pref++)) "$udp" \
			"$(printf 'match %s sport %d %#x action pass' "$ip" "$mask" "$mask")"
		drop_filter "$@" egress $((pref++)) "$udp" action drop
	done
}

inject_lossy()
{
	drop_filter "$@" egress 5 matchall action continue random netrand drop $((100 / FAULT[loss]))
}

inject_slow()
{
	if [[ $1 == on ]]; then
		shape_port "$2" "$3" "${FAULT[rate]}"
	elif is_shaped; then
		shape_port "$2" "$3" "${FABRIC[rate]}"
	else
		queue tc "h$2" "qdisc del dev p$3 root"
	fi
}

inject_late()
{
	LATE[$2,$3]=0
	[[ $1 == off ]] || LATE[$2,$3]=${FAULT[delay]}
	shape_switch "$2" "$3" "${LATE[$2,$3]}"
}

inject_mtu()
{
	local mtu=${FABRIC[mtu]}

	[[ $1 == off ]] || mtu=${FAULT[mtu]}
	queue ip "${EDGE[$2,$3]}" "link set h$2p$3 mtu $mtu"
}

# A plug holds from the moment it is made, so a spent one is replaced first. What it
# holds counts against netem's limit, which is therefore raised, and left so.
inject_stall()
{
	local sw=${EDGE[$2,$3]} where="dev h$2p$3 parent 1:1"

	if [[ $1 == on ]]; then
		shape_switch "$2" "$3" $((${LATE[$2,$3]:-0} + 1)) 100000
		queue tc "$sw" "qdisc replace $where handle 2: pfifo"
		queue tc "$sw" "qdisc replace $where handle 3: plug limit 100000000"
	else
		queue tc "$sw" "qdisc change $where plug release_indefinite"
	fi
}

inject_trunk()
{
	local trunk end found=''

	for trunk in "${TRUNKS[@]}"; do
		# shellcheck disable=SC2053
		[[ $trunk == ${FAULT[trunk]} ]] || continue
		found=1
		for end in "${trunk%-*} ${trunk#*-}p$3" "${trunk#*-} ${trunk%-*}p$3"; do
			drop_at "$1" "${end% *}" "${end#* }" egress 1 matchall action drop
		done
	done
	[[ $found ]] || die "no trunk matches '${FAULT[trunk]}'; there are: ${TRUNKS[*]}"
}

fault_options()
{
	local key

	FAULT=([plane]=1 [from]=1 [to]=2 [loss]=1 [rate]=50 [delay]=2000 [mtu]=1500 [parity]=1
		[trunk]='*' [spare]=16)
	set_options FAULT "$@"
	FAULT[plane]=${FAULT[plane]/all/${PLANES[*]}}
	for key in plane from to; do
		FAULT[$key]=${FAULT[$key]/all/${HOSTS[*]}}
		FAULT[$key]=${FAULT[$key]/none}
		FAULT[$key]=${FAULT[$key]//,/ }
	done
}

# inject on|off KIND [KEY=VALUE...]
inject()
{
	local -A hosts=()
	local end h p

	[[ ${FAULT_ENDS[$2]-} ]] || die "unknown fault '$2'; there are: ${!FAULT_ENDS[*]}"
	fault_options "${@:3}"
	for end in ${FAULT_ENDS[$2]}; do
		for h in ${FAULT[$end]}; do
			hosts[$h]=1
		done
	done
	for p in ${FAULT[plane]}; do
		for h in "${!hosts[@]}"; do
			"inject_$2" "$1" "$h" "$p"
		done
	done
}

fault_queue()
{
	inject on "$@"
}

heal_queue()
{
	inject off "$@"
}

fault()
{
	fault_queue "$@"
	queue_run || die "cannot inject: $*"
}

heal()
{
	heal_queue "$@"
	queue_run || die "cannot heal: $*"
}

# One ip does it all, so that starting programs adds nothing to the times.
flap_in_turn()
{
	local p

	for p in "${PLANES[@]}"; do
		echo "link set h$2p$p down"
		nap "$1"
		echo "link set h$2p$p up"
	done | ip -n sw -batch -
}

fault_drops()
{
	local h p

	fault_options "$@"
	for p in ${FAULT[plane]}; do
		for h in ${FAULT[to]}; do
			tc -n "${EDGE[$h,$p]}" -s filter show dev "h${h}p$p" egress
		done
	done | awk '$1 == "Sent" { n += $7 } END { print n + 0 }'
}
