# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# mpnicd: whom it blames, and what it costs.

# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

BLAME_FAULTS=(carrier farport blackhole oneway lossy slow late mtu)
BLAME_WITHIN_MS=5000

# Sets $NAMED_MS, when the right end was named, and $WRONG, how often a sound port was.
# A port's fault is named by its own host; a switch's by most hosts.
read_blame()
{
	local plane=$1 host=$2 start=$3 right=local-port needed=1 h line times=()
	local pattern='"time_ms":([0-9]+),"kind":"verdict".*"plane":([0-9]+),.*"blame":"([a-z-]+)"'

	[[ $host != all ]] || right=fabric needed=$((${#HOSTS[@]} / 2 + 1))
	NAMED_MS='' WRONG=0
	for h in "${HOSTS[@]}"; do
		while read -r line; do
			[[ $line =~ $pattern ]] || continue
			set -- "${BASH_REMATCH[@]:1}"
			if [[ $2 == "$plane" && $3 == "$right" && ($host == all || $h == "$host") ]]; then
				times[h]=${times[h]:-$(($1 - start))}
			elif [[ $3 == *-port ]] && ! is_guilty "$h" "$2" "$3" "$line"; then
				((++WRONG))
				echo "    wrong, on host $h: $line"
			fi
		done <"$TMP/h$h/run/history.jsonl"
	done
	((${#times[@]} < needed)) || NAMED_MS=$(printf '%s\n' "${times[@]}" | sort -n | sed -n "${needed}p")
}

# is_guilty HOST PLANE BLAME LINE. When a switch takes all its ports down, each is down.
is_guilty()
{
	[[ $2 == "$plane" ]] || return
	if [[ $host == all ]]; then
		[[ $4 == *'"symptom":"carrier"'* ]]
	else
		[[ $3 == peer-port && $4 == *"The port of peer h$host is "* ]]
	fi
}

# Each host sends 250 messages a second to the next.
start_ring()
{
	local h

	for h in "${HOSTS[@]}"; do
		stream --count 100000 --interval 4000 "h$h" "h$((h % ${#HOSTS[@]} + 1))" \
			"${REACH[h % ${#HOSTS[@]} + 1]}" >/dev/null &
		SPAWNED[$!]=1
	done
}

# The seed picks the kind of fault in turn, and its place and moment at random.
blame_once()
{
	local kind=${BLAME_FAULTS[$1 % 8]} traffic=$(($1 / 8 % 2)) plane host start

	RANDOM=$1
	plane=$((RANDOM % ${#PLANES[@]})) host=$((RANDOM % ${#HOSTS[@]} + 1))
	((RANDOM % 3)) || host=all
	daemon_start "${HOSTS[@]}"
	((!traffic)) || start_ring
	wait_for 30 all_healthy "${HOSTS[@]}" || die "the fabric is not healthy"
	nap "0.$((RANDOM % 10))"

	start=$((${EPOCHREALTIME/./} / 1000))
	fault "$kind" plane="$plane" from="$host" to="$host"
	NAMED_MS=''
	while [[ ! $NAMED_MS ]] && ((${EPOCHREALTIME/./} / 1000 - start < BLAME_WITHIN_MS)); do
		nap 0.5
		read_blame "$plane" "$host" "$start" >/dev/null
	done
	# Time for the other hosts to come to a wrong verdict.
	nap 1
	reap
	read_blame "$plane" "$host" "$start"
	echo "    seed $1: $kind, plane $plane, host $host, traffic $traffic: ${NAMED_MS:-over 5000} ms"
	heal "$kind" plane="$plane" from="$host" to="$host"
	rm -r "$TMP"/h?/run
}

# MPNIC_SEEDS="FIRST LAST" runs a part.
daemon_blame()
{
	local first last seed h right=0 wrong=0 times=()

	read -r first last <<<"${MPNIC_SEEDS:-1 50}"
	fabric_up variant="$VARIANT" hosts=8 over=none
	load_module
	echo
	for ((seed = first; seed <= last; seed++)); do
		for h in "${HOSTS[@]}"; do
			mpnic_up "$h" >/dev/null || die "cannot set up host $h"
		done
		blame_once "$seed"
		((wrong += WRONG))
		[[ $NAMED_MS ]] && ((NAMED_MS <= BLAME_WITHIN_MS)) && times[right++]=$NAMED_MS
		for h in "${HOSTS[@]}"; do
			queue ip "$h" "link del mp0"
		done
		queue_run
	done
	record runs $((last - first + 1))
	record 'right in 5 s %' $((100 * right / (last - first + 1))) '>=' 95
	record 'wrongly blamed' "$wrong" = 0
	record 'median ms' "$(printf '%s\n' "${times[@]}" | sort -n | sed -n "$((right / 2 + 1))p")"
}

has_peers()
{
	json_from on 1 mpctl -j status && ((${JSON[devices.0.peers]} >= $1))
}

# The span is longer than any of the daemon's periodic jobs.
daemon_cost()
{
	local span=65 before name kb

	fabric_up variant="$VARIANT" over=none
	{ load_module && mpnic_up 1 && has_peers 0; } || die "cannot set up host 1"
	spawn 2 forge --count 4096 "${JSON[devices.0.planes.0.addresses.0]}" "${PORTS[@]}" >"$TMP/forge"
	wait_for 60 grep -q ready "$TMP/forge" || die "the peers did not appear"
	daemon_start 1
	wait_for 30 all_healthy 1 || die "the planes are not healthy"
	cpu_ns 1
	before=$CPU_NS
	nap "$span"
	cpu_ns 1
	{ all_healthy 1 && has_peers 4096; } || die "the peers did not last"
	while read -r name kb _; do
		[[ $name != VmHWM: ]] || record_ratio 'peak resident MiB' "$kb" 1024 '<' 20
	done <"/proc/${DAEMON[1]}/status"
	record_ratio 'CPU %' $((CPU_NS - before)) $((span * 10000000)) '<' 1
}

row daemon-blame switched '' daemon_blame
row daemon-4096-peers bare '' daemon_cost
