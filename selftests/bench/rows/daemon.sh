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
	local plane=$1 host=$2 start=$3 right=local-port needed=1 line times=()
	local pattern='/h([0-9]+)/run/.*"time_ms":([0-9]+),.*"plane":([0-9]+),.*"blame":"([a-z-]+)"'

	[[ $host != all ]] || right=fabric needed=$((${#HOSTS[@]} / 2 + 1))
	NAMED_MS='' WRONG=0
	while read -r line; do
		[[ $line =~ $pattern ]] || die "cannot read: $line"
		set -- "${BASH_REMATCH[@]:1}"
		if [[ $2 -ge $start && $3 == "$plane" && $4 == "$right" && $host == @(all|"$1") ]]; then
			times[$1]=${times[$1]:-$(($2 - start))}
		elif [[ $4 == *-port ]] && ! { (($2 >= start)) && is_guilty "$3" "$4" "$line"; }; then
			((++WRONG))
			echo "    wrong: $line"
		fi
	done < <(grep -F -e '"blame":"fabric"' -e '-port","symptom"' "$TMP"/h?/run/history.jsonl)
	((${#times[@]} < needed)) || NAMED_MS=$(printf '%s\n' "${times[@]}" | sort -n | sed -n "${needed}p")
}

# is_guilty PLANE BLAME LINE. When a switch takes all its ports down, each is down.
is_guilty()
{
	[[ $1 == "$plane" ]] || return
	if [[ $host == all ]]; then
		[[ $3 == *'"symptom":"carrier"'* ]]
	else
		[[ $2 == peer-port && $3 == *"The port of peer h$host is "* ]]
	fi
}

# Each host sends 100 messages a second to the next.
start_ring()
{
	local h

	for h in "${HOSTS[@]}"; do
		stream --count 100000 --interval 10000 "h$h" "h$((h % ${#HOSTS[@]} + 1))" \
			"${REACH[h % ${#HOSTS[@]} + 1]}" >/dev/null &
		SPAWNED[$!]=1
	done
}

all_calm()
{
	nap 0.2
	all_healthy "${HOSTS[@]}"
}

# The seed picks the kind of fault in turn, and its place and moment at random.
# The daemons are new, so that no run learns from the one before.
blame_once()
{
	local kind=${BLAME_FAULTS[$1 % 8]} traffic=$(($1 / 8 % 2)) hash plane host start

	# Bash draws alike from seeds that are alike, which would tie the plane to the kind.
	read -r hash _ < <(md5sum <<<"$1")
	RANDOM=$((16#${hash:0:7}))
	plane=$((RANDOM % ${#PLANES[@]})) host=$((RANDOM % ${#HOSTS[@]} + 1))
	((RANDOM % 3)) || host=all
	daemon_start "${HOSTS[@]}"
	((!traffic)) || start_ring
	# By then each daemon has samples of the healthy fabric, which it must outgrow.
	nap "0.$((500 + RANDOM % 500))"
	wait_for 30 all_calm || die "the fabric is not healthy"

	start=$((${EPOCHREALTIME/./} / 1000))
	fault "$kind" plane="$plane" from="$host" to="$host"
	NAMED_MS=''
	while [[ ! $NAMED_MS ]] && ((${EPOCHREALTIME/./} / 1000 - start < BLAME_WITHIN_MS)); do
		nap 0.5
		read_blame "$plane" "$host" "$start" >/dev/null
	done
	# The other hosts get a second from the verdict to come to a wrong one.
	while ((${EPOCHREALTIME/./} / 1000 - start < ${NAMED_MS:-BLAME_WITHIN_MS} + 1000)); do
		nap 0.1
	done
	reap
	read_blame "$plane" "$host" "$start"
	echo "    seed $1: $kind, plane $plane, host $host, traffic $traffic: ${NAMED_MS:-over 6000} ms"
	((${NAMED_MS:-6000} <= BLAME_WITHIN_MS)) || cat "$TMP/h${host/all/1}/log"
	heal "$kind" plane="$plane" from="$host" to="$host"
	rm -r "$TMP"/h?/{run,log}
}

# MPNIC_SEEDS="FIRST LAST" runs a part, and "FIRST STEP LAST" skips, as seq does.
daemon_blame()
{
	local range seed runs=0 right=0 wrong=0 times=()

	read -ra range <<<"${MPNIC_SEEDS:-1 50}"
	# At the same addresses, the emulator translates a program once for all hosts.
	[[ ${MPNIC_CLOCK-} != icount ]] || echo 0 >/proc/sys/kernel/randomize_va_space
	fabric_up variant="$VARIANT" hosts=8 ping=0
	echo
	for seed in $(seq "${range[@]}"); do
		blame_once "$seed"
		((++runs, wrong += WRONG))
		[[ $NAMED_MS ]] && ((NAMED_MS <= BLAME_WITHIN_MS)) && times[right++]=$NAMED_MS
	done
	record runs "$runs"
	record 'right in 5 s %' $((100 * right / runs)) '>=' 95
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

row_once daemon-blame 'switched codel' '' daemon_blame
row daemon-4096-peers bare '' daemon_cost
