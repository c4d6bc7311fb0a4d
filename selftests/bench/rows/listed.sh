# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Hosts and pods that find each other through a listed host.

# listed_pair host|KIND-OF-POD: sets $FROM and $TO, which have met.
listed_pair()
{
	FROM=1 TO=2
	listed_up 1 hosts=3
	WRAP=(timeout 120)
	if [[ $1 != host ]]; then
		FROM=11 TO=12
		{ pod_add 11 1 "$1" 10.20.0.1/24 && pod_add 12 2 "$1" 10.20.0.2/24; } >/dev/null ||
			die "cannot add the pods"
	fi
	wait_for 10 reaches $FROM $TO || die "the two do not find each other"
}

listed_flow()
{
	listed_pair "$1"
	{ flow_run $FROM $TO -i 0 -t "$DURATION" && flow_result; } || die "the flow failed"
	capacity 95
	record_flow '>=' "$MBIT"
}

listed_stream()
{
	listed_pair "$1"
	fault_queue blackhole
	stream_run udp paced from=$FROM to=$TO --settle 50 --wait 10000 || die "the stream failed"
	record_stream
	record 'dropped by the plane' "$(fault_drops)" '>' 0
	record_ratio 'worst delay ms' "${STREAM[worst_delay_us]}" 1000
}

# Sets $PING_US to the shortest of so many pings from host 1 to host 2.
ping_time()
{
	[[ $(on 1 ping -n -q -c "$1" -i 0.05 "${ADDR[2]}") =~ \ =\ ([0-9]+)\.([0-9]{3})/ ]] ||
		die "host 2 does not answer"
	PING_US=$((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]}))
}

# The first ping's answer takes half a round trip more than the ping.
listed_first()
{
	local first

	listed_up 1 hosts=3 delay=1000 skew=0
	nap 1
	ping_time 1
	first=$PING_US
	ping_time 5
	record_ratio 'round trip ms' "$PING_US" 1000
	record_ratio 'first packet, round trips' $((first - PING_US / 2)) "$PING_US" '<=' 5
	record_ratio 'its answer, round trips' "$first" "$PING_US"
}

# ask_for PREFIX COUNT: host 3 asks once for so many addresses. Sets $PACKETS to what it and
# the relay sent, and leaves what the relay's counters gained in ${GAINED[NAME]}.
ask_for()
{
	local sign h name value

	PACKETS=0 GAINED=()
	for sign in -1 1; do
		for h in 3 1; do
			while read -r name value; do
				[[ $name != plane*_tx_control: ]] || PACKETS=$((PACKETS + sign * value))
				[[ $h$name != 1relay_* ]] ||
					GAINED[${name%:}]=$((${GAINED[${name%:}]:-0} + sign * value))
			done < <(on "$h" ethtool -S mp0)
		done
		((sign < 0)) || break
		# shellcheck disable=SC2016
		on 3 bash -c 'for ((i = 0; i < $2; i++)); do echo >"/dev/udp/$1.$i/9"; done' - "$@"
		nap 1
	done
}

# Host 1 is the relay of host 3, and of forge's hosts, of which the Nth has 10.1.0.0 + N.
listed_crowd()
{
	local -A GAINED

	fabric_up variant="$VARIANT" hosts=3 underlay=4 over=none
	{ load_module && mpnic_up 1 && mpnic_up 3 && json_from on 1 mpctl -j status &&
		on 3 mpctl peer add mp0 "${PORT_ADDR[1,0]}" >/dev/null &&
		ip -n h3 route add 10.0.0.0/8 dev mp0 &&
		nsbatch <<<$'netns h3\nsysctl ipv4/neigh/mp0/mcast_solicit 1'; } ||
		die "cannot set up the hosts"
	spawn 2 forge --count "$1" --announce 10.1.0.0 "${JSON[devices.0.planes.0.addresses.0]}" \
		"${PORTS[@]}" >"$TMP/forge"
	until forge_says announced; do
		kill -0 "$PID" || die "the hosts did not appear"
		nap 0.5
	done
	ask_for "10.1.$((($1 - 1) / 256))" 16
	record 'of 16 lookups, passed on' "${GAINED[relay_lookups]}" = 16
	record 'searches for them' "${GAINED[relay_searches]}" = 0
	record_ratio 'packets per lookup' "$PACKETS" 16
	[[ ! ${2-} ]] || record_versus "packets, of $2" 'packets per lookup' "$2/mpnic" '<=' 1.1
	ask_for 10.2.0 200
	record 'of 200 unknown addresses, searched for' "${GAINED[relay_searches]}" '>' 0
	record_ratio 'packets per search' $((PACKETS - 200 * 2 * ${#PLANES[@]})) \
		"${GAINED[relay_searches]}"
}

row tcp-listed routed '' listed_flow host
row tcp-pod routed '' listed_flow macvlan
row stream-listed routed '' listed_stream host
row stream-pod routed '' listed_stream macvlan
row first-packet-listed routed '' listed_first
row lookup-16 bare '' listed_crowd 16
row lookup-4096 bare '' listed_crowd 4096 lookup-16
