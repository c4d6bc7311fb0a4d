# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What mpnic says of itself.
#
#   counters HOST [DEV]      ethtool -S in ${COUNT[NAME]}, and in ${GAIN[NAME]} what
#                            each gained since the last call for that host
#   ask HOST ARGUMENT...     what mpctl -j answers, in ${JSON[PATH]}
#   gain_of NAME             $VALUE: the planes' summed GAIN
#   status_of HOST KEY, plane_of HOST PLANE KEY, peer_of HOST PEER KEY,
#   path_of HOST PEER PLANE KEY      $VALUE: that field, of the host's first device
#   snmp_of HOST NAME        $VALUE: IcmpInEchos, TcpExtTCPOFOQueue, ...
#   watch_events HOST...     record netlink events and tracepoints from now on
#   forget_events
#
# Conditions. PLANES is a list (0,2) or "all". STATE is
# state[/reason[/direction]].
#
#   json_has PATH=VALUE...   of the JSON last read
#   status_is HOST KEY VALUE
#   plane_is HOST PLANE STATE
#   peer_is HOST PEER STATE
#   path_is HOST PEER PLANES STATE
#   gained NAME...           each GAIN is above 0
#   gained_any NAME          some plane's is
#   carried PLANES, spared PLANES   by GAIN, each of these sent data, or none
#   uses FROM TO PLANES      a burst of pings is answered, and crosses each plane
#   avoids FROM TO PLANES    it is answered, and crosses none of them
#   provokes HOST CONDITION COMMAND...   CONDITION holds of GAIN after one of a few
#                            runs of COMMAND, none of which may fail
#   sprays COMMAND...        it succeeds, and host 1 sends on every plane meanwhile
#   comes_to HOST PEER PLANES STATE   path_is, with traffic to keep the peer active
#   isolates STATE COMMAND...   host 1's path to host 2 on plane 1 comes to STATE under a
#                            few runs of COMMAND, none of which may fail
#   settled FROM TO          it uses all planes, and all paths are up at both ends
#   never_isolated HOST...   since the device was made
#   saw_event HOST KEY=VALUE...
#   saw_trace EVENT REGEX
#   rejects CODE REGEX COMMAND...   it exits so, with one line of error that matches

declare -A COUNT=() GAIN=() LAST_COUNT=()
TRACING=/sys/kernel/tracing/instances/mpnic

# Cheaper than "on", which also mounts /sys afresh.
peek()
{
	nsenter "--net=/run/netns/${1/#[0-9]*/h$1}" "${@:2}"
}

# ask HOST COMMAND: mpctl's answer, in JSON.
ask()
{
	peek "$1" mpctl -j "${@:2}" >"$TMP/answer.$BASHPID" && json_load "$TMP/answer.$BASHPID"
}

counters()
{
	local file=$TMP/counters.$BASHPID device=$1,${2:-mp0} name words
	local -A before

	peek "$1" ethtool -S "${2:-mp0}" >"$file" || return
	IFS=$': \n' read -rd '' -a words <"$file"
	eval "before=(${LAST_COUNT[$device]-}) COUNT=(${words[*]:2})"
	LAST_COUNT[$device]=${words[*]:2}
	GAIN=()
	for name in "${!COUNT[@]}"; do
		GAIN[$name]=$((COUNT[$name] - before[$name]))
	done
}

gain_of()
{
	local p

	VALUE=0
	for p in "${PLANES[@]}"; do
		[[ ${GAIN[plane${p}_$1]-} ]] || untrue "there is no counter plane${p}_$1" || return
		VALUE=$((VALUE + ${GAIN[plane${p}_$1]}))
	done
	return 0
}

gained_any()
{
	gain_of "$1" && holds "$VALUE > 0"
}

gained()
{
	local name

	for name; do
		((${GAIN[$name]:-0} > 0)) || untrue "$name gained ${GAIN[$name]-nothing}" || return
	done
}

never_isolated()
{
	local h p

	for h; do
		counters "$h" || return
		for p in "${PLANES[@]}"; do
			equal "host $h, plane $p: ${COUNT[plane${p}_isolations]-}" "host $h, plane $p: 0" ||
				return
		done
	done
}

plane_list()
{
	local list=${1/all/${PLANES[*]}}

	IFS=', ' read -ra LIST <<<"$list"
}

carried()
{
	local p

	plane_list "$1"
	for p in "${LIST[@]}"; do
		gained "plane${p}_tx_segments" || return
	done
}

spared()
{
	local p

	plane_list "$1"
	for p in "${LIST[@]}"; do
		equal "plane $p sent ${GAIN[plane${p}_tx_segments]-}" "plane $p sent 0" || return
	done
}

# value_at PATH
value_at()
{
	[[ ${JSON[$1]+set} ]] || untrue "there is no $1 in the JSON" || return
	VALUE=${JSON[$1]}
}

json_has()
{
	local pair

	for pair; do
		value_at "${pair%%=*}" && equal "${pair%%=*}=$VALUE" "$pair" || return
	done
}

# element ARRAY KEY NUMBER: sets $ELEMENT, the path of the one whose KEY is NUMBER.
element()
{
	local i

	for ((i = 0; i <= $3; i++)); do
		ELEMENT=$1.$i
		[[ ${JSON[$ELEMENT.$2]-} != "$3" ]] || return 0
	done
	untrue "there is no $2 $3 in $1"
}

# state_is PATH STATE
state_is()
{
	local keys=(state reason direction) slashes=${2//[^\/]} got='' all='' key

	for key in "${keys[@]}"; do
		all+=" ${JSON[$1.$key]-}"
	done
	for key in "${keys[@]:0:${#slashes}+1}"; do
		got+=${got:+/}${JSON[$1.$key]-}
	done
	[[ $got == "$2" ]] || untrue "$1 is$all, not $2"
}

status_of()
{
	ask "$1" status && value_at "devices.0.$2"
}

status_is()
{
	ask "$1" status && json_has "devices.0.$2=$3"
}

plane_of()
{
	ask "$1" status && element devices.0.planes plane "$2" &&
		value_at "$ELEMENT.$3"
}

plane_is()
{
	plane_of "$1" "$2" state && state_is "$ELEMENT" "$3"
}

peer_of()
{
	ask "$1" peers "${DEV:-mp0}" "h$2" && value_at "devices.0.peers.0.$3"
}

peer_is()
{
	peer_of "$1" "$2" state && equal "$VALUE" "$3"
}

path_of()
{
	peer_of "$1" "$2" state && element devices.0.peers.0.paths plane "$3" &&
		value_at "$ELEMENT.$4"
}

path_is()
{
	local p

	peer_of "$1" "$2" state || return
	plane_list "$3"
	for p in "${LIST[@]}"; do
		element devices.0.peers.0.paths plane "$p" && state_is "$ELEMENT" "$4" || return
	done
}

snmp_of()
{
	VALUE=$(peek "$1" nstat -asz "$2")
	[[ $VALUE =~ $2\ +([0-9]+) ]] && VALUE=${BASH_REMATCH[1]}
}

# pings FROM ADDRESS [PING-OPTION...]: all of a short burst are answered, once.
pings()
{
	local said cut_short='.*icmp_seq=([0-9]+) ttl.* ([0-9]+) received, [.0-9]*[1-9][.0-9]*% '

	# Once it has an answer, ping hardly waits for the last ones. That proves nothing.
	for _ in {1..3}; do
		said=$(peek "$1" ping -n -c 40 -i 0.002 -W $((2 * ${MPNIC_PATIENCE:-1})) "${@:3}" "$2" 2>&1)
		[[ $said =~ $cut_short && ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]}" ]] || break
	done
	matches "${said##*---}" ' received, 0% packet loss'
}

uses()
{
	counters "$1" && pings "$1" "${REACH[$2]}" && counters "$1" && carried "$3"
}

avoids()
{
	counters "$1" && pings "$1" "${REACH[$2]}" && counters "$1" && spared "$3"
}

provokes()
{
	for _ in {1..10}; do
		counters "$1" && "${@:3}" && counters "$1" || return
		! $2 2>/dev/null || return 0
	done
	$2
}

sprays()
{
	provokes 1 'carried all' "$@"
}

comes_to()
{
	path_is "$@" || { pings "$1" "${REACH[$2]}" -c 8 && false; }
}

# A plane that seems late is given no data, so one short stream may never meet its fault.
isolates()
{
	for _ in {1..10}; do
		"${@:2}" || return
		! path_is 1 2 1 "$1" 2>/dev/null || return 0
	done
	wait_for 10 path_is 1 2 1 "$1"
}

settled()
{
	uses "$1" "$2" all && path_is "$1" "$2" all up/none/none && path_is "$2" "$1" all up/none/none
}

has_text()
{
	[[ -s $1 && $(<"$1") == *"$2"* ]]
}

stop_tracing()
{
	[[ ! -d $TRACING ]] || rmdir "$TRACING"
}

watch_events()
{
	local h

	for h; do
		spawn "$h" mpctl -j monitor >>"$TMP/events.$h" 2>"$TMP/monitor.$h"
		wait_for 10 has_text "$TMP/monitor.$h" waiting || die "mpctl monitor did not start"
	done
	mkdir -p "$TRACING"
	echo 1 >"$TRACING/events/mpnic/enable" || die "cannot trace"
	forget_events
}

forget_events()
{
	local file

	for file in "$TMP"/events.* "$TRACING/trace"; do
		: >"$file"
	done
}

saw_event()
{
	local events event pair

	mapfile -t events <"$TMP/events.$1"
	for event in "${events[@]}"; do
		for pair in "${@:2}"; do
			[[ $event =~ \"${pair%=*}\":\ ?\"?${pair#*=}[\",}] ]] || continue 2
		done
		return 0
	done
	untrue "no event with ${*:2} among: ${events[*]}"
}

saw_trace()
{
	grep -Eq "$1: .*$2" "$TRACING/trace" ||
		untrue "no '$2' among: $(grep "$1" "$TRACING/trace" | tail -n 20)"
}

rejects()
{
	local said status

	said=$("${@:3}" 2>&1 >/dev/null)
	status=$?
	# shellcheck disable=SC2053
	[[ $status == $1 && $said != *$'\n'* ]] || untrue "exit code $status: $said" || return
	matches "$said" "$2"
}

defer stop_tracing
