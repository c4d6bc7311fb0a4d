# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# mpnicd: whom it blames for a fault, and that it blames nobody without one.

# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

# Those that begin with "host" are of all a host's ports, or of its device.
BLAME_FAULTS=(carrier farport blackhole oneway lossy slow late mtu half
	host-cut host-lossy host-slow host-narrow host-key host-mtu)
BLAME_WITHIN_MS=10000
BLAME_QUICK_MS=5000

now_ms()
{
	NOW=$((${EPOCHREALTIME/./} / 1000))
}

# change fault|heal: the run's fault.
change()
{
	local where=(plane="$plane" from="$host" to="$host") key=$TMP/other.key mtu=1400

	[[ $1 == fault ]] || key=/etc/mpnic/fabric.key mtu=$((FABRIC[mtu] - 102))
	case $kind in
	half) "$1" slow "${where[@]}" rate=$((FABRIC[rate] / 2)) ;;
	host-cut) "$1" blackhole "${where[@]}" ;;
	host-lossy) "$1" lossy "${where[@]}" loss=5 ;;
	host-slow) "$1" slow "${where[@]}" rate=$((FABRIC[rate] / 10)) ;;
	host-narrow) "$1" mtu "${where[@]}" ;;
	host-key) on "$host" mpctl set mp0 --key-file "$key" 2>/dev/null ;;
	host-mtu) ip -n "h$host" link set mp0 mtu "$mtu" ;;
	*) "$1" "$kind" "${where[@]}" ;;
	esac
}

# is_guilty PLANE BLAME LINE. When a switch takes all its ports down, each is down.
is_guilty()
{
	[[ $plane == @(all|"$1") ]] || return
	if [[ $host == all ]]; then
		[[ $3 == *'"symptom":"carrier"'* ]]
	else
		[[ $2 == peer-port && $3 == *"The port of peer h$host is "* ]]
	fi
}

# Sets $NAMED_MS, when the right end was named, and $WRONG, how often a sound port or host was.
# A port's fault is named by its own host, that of all its ports on each of them, and a switch's
# by most hosts.
read_blame()
{
	local -A said=([host-cut]='is cut off: it had' [host-key]='has another key'
		[host-mtu]='has an MTU of 1400')
	local pattern='/h([0-9]+)/run/.*"time_ms":([0-9]+),' right=local-port needed=1 line times=()
	local h at p blame slot

	[[ $host != all ]] || right=fabric needed=$((${#HOSTS[@]} / 2 + 1))
	[[ $plane != all || ${said[$kind]-} ]] || needed=${#PLANES[@]}
	NAMED_MS='' WRONG=0
	while read -r line; do
		[[ $line =~ $pattern ]] || die "cannot read: $line"
		h=${BASH_REMATCH[1]} at=$((BASH_REMATCH[2] - start)) p='' blame=host slot=''
		[[ ! $line =~ \"plane\":([0-9]+),.*\"blame\":\"([a-z-]+)\" ]] ||
			p=${BASH_REMATCH[1]} blame=${BASH_REMATCH[2]}
		if ((at >= 0)) && [[ $host == @(all|"$h") ]]; then
			if [[ ${said[$kind]-} ]]; then
				[[ $blame != host ]] || slot=0
				[[ $blame != host || $line == *"${said[$kind]}"* ]] || continue
			elif [[ $plane == @(all|"$p") && $blame == "$right" ]]; then
				slot=$((h * 100 + p))
			fi
		fi
		if [[ $slot ]]; then
			times[slot]=${times[slot]:-$at}
		elif [[ $blame == @(host|*-port) ]] &&
			! { ((at >= 0)) && is_guilty "$p" "$blame" "$line"; }; then
			((++WRONG))
			echo "    wrong: $line"
		fi
	done < <(grep -F -e '"blame":"fabric"' -e '-port","symptom"' -e '"kind":"host","priority":4' \
		"$TMP"/h?/run/history.jsonl)
	((${#times[@]} < needed)) || NAMED_MS=$(printf '%s\n' "${times[@]}" | sort -n | sed -n "${needed}p")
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

# Sets $CHECKED to what "mpctl check" exits with on a faulty host, by the time limit.
check_faulty()
{
	local h=${host/all/1}

	while as_host "$h" on "$h" mpctl check >/dev/null; CHECKED=$?; now_ms; do
		((!CHECKED && NOW - start < BLAME_WITHIN_MS)) || break
	done
}

# The seed picks the kind of fault in turn, and its place and moment at random.
# The daemons are new, so that no run learns from the one before.
blame_once()
{
	local traffic=$(($1 / ${#BLAME_FAULTS[@]} % 2)) hash plane host start

	# Bash draws alike from seeds that are alike, which would tie the plane to the kind.
	read -r hash _ < <(md5sum <<<"$1")
	RANDOM=$((16#${hash:0:7}))
	plane=$((RANDOM % ${#PLANES[@]})) host=$((RANDOM % ${#HOSTS[@]} + 1))
	if [[ $kind == host-* ]]; then
		plane=all
	else
		((RANDOM % 3)) || host=all
	fi
	daemon_start "${HOSTS[@]}"
	((!traffic)) || start_ring
	# By then each daemon has samples of the healthy fabric, which it must outgrow.
	nap "0.$((500 + RANDOM % 500))"
	wait_for 30 all_calm || die "the fabric is not healthy"

	now_ms
	start=$NOW NAMED_MS=''
	change fault
	while now_ms; [[ ! $NAMED_MS ]] && ((NOW - start < BLAME_WITHIN_MS)); do
		nap 0.5
		read_blame >/dev/null
	done
	check_faulty
	# The other hosts get a second from the verdict to come to a wrong one.
	while now_ms; ((NOW - start < ${NAMED_MS:-BLAME_WITHIN_MS} + 1000)); do
		nap 0.1
	done
	reap
	read_blame
	echo "    seed $1: $kind, plane $plane, host $host, traffic $traffic: ${NAMED_MS:-no} ms"
	((${NAMED_MS:-99999} <= BLAME_WITHIN_MS)) || cat "$TMP/h${host/all/1}/log"
	change heal
	# Or the next daemons would meet what the module still knows of this fault.
	wait_for 30 on "${host/all/1}" mpctl check >/dev/null || die "the fault did not heal"
	rm -r "$TMP"/h?/{run,state,log}
}

# MPNIC_SEEDS="FIRST LAST" runs a part, and "FIRST STEP LAST" skips, as seq does.
daemon_blame()
{
	local range seed kind runs=0 right=0 quick=0 wrong=0 healthy=0 cut_ms=0 times=()

	read -ra range <<<"${MPNIC_SEEDS:-1 60}"
	# At the same addresses, the emulator translates a program once for all hosts.
	[[ ${MPNIC_CLOCK-} != icount ]] || echo 0 >/proc/sys/kernel/randomize_va_space
	fabric_up variant="$VARIANT" hosts=8 ping=0
	(umask 077 && echo "${LAB_KEY//0/f}" >"$TMP/other.key")
	echo
	for seed in $(seq "${range[@]}"); do
		kind=${BLAME_FAULTS[seed % ${#BLAME_FAULTS[@]}]}
		blame_once "$seed"
		((++runs, wrong += WRONG, healthy += !CHECKED))
		NAMED_MS=${NAMED_MS:-99999}
		((quick += NAMED_MS <= BLAME_QUICK_MS))
		((NAMED_MS > BLAME_WITHIN_MS)) || times[right++]=$NAMED_MS
		[[ $kind != host-cut ]] || ((cut_ms = CHECKED != 2 ? 99999 : NAMED_MS > cut_ms ? NAMED_MS : cut_ms))
	done
	record runs "$runs"
	record_ratio 'right in 10 s %' $((100 * right)) "$runs" '>=' 98
	record_ratio 'right in 5 s %' $((100 * quick)) "$runs"
	record 'wrongly blamed' "$wrong" = 0
	record 'falsely healthy' "$healthy" = 0
	record 'median ms' "$(printf '%s\n' "${times[@]}" | sort -n | sed -n "$((right / 2 + 1))p")"
	((!cut_ms)) || record 'cut off, slowest ms to critical' "$cut_ms" '<=' 10000
}

# Full-rate TCP in a new pattern every 10 s: one flow, both ways, a ring, all to one, and a rest.
daemon_calm()
{
	local patterns=('1:2' '3:4 4:3' '1:2 2:3 3:4 4:1' '1:4 2:4 3:4' '') span=${MPNIC_CALM_SECONDS:-600}
	local turn end flow flows h alarms=0

	[[ ${MPNIC_CLOCK-} != icount ]] || echo 0 >/proc/sys/kernel/randomize_va_space
	fabric_up variant="$VARIANT" hosts=4 rate=25 switch_rate=25
	for h in "${HOSTS[@]}"; do
		spawn "$h" socat -b 65536 -u TCP-LISTEN:7000,fork /dev/null 2>/dev/null
	done
	daemon_start "${HOSTS[@]}"
	wait_for 30 all_calm || die "the fabric is not healthy"
	for ((turn = 0, end = EPOCHSECONDS + span; EPOCHSECONDS < end; turn++)); do
		flows=()
		for flow in ${patterns[turn % ${#patterns[@]}]}; do
			spawn "${flow%:*}" socat -b 65536 -u /dev/zero "TCP:${ADDR[${flow#*:}]}:7000,linger=0"
			flows+=("$PID")
		done
		nap 9
		as_host 4 on 4 mpctl check >"$TMP/said" || { ((++alarms)) && cat "$TMP/said"; }
		((!${#flows[@]})) || reap "${flows[@]}"
	done
	grep -E '"symptom":"[^n]|"symptom":"no-|"kind":"host"' "$TMP"/h?/run/history.jsonl | tee "$TMP/blames"
	((span += EPOCHSECONDS - end))
	record seconds "$span"
	record patterns "$turn"
	json_from on 4 mpctl -j status || die "mpctl status failed"
	record 'mean Mbit/s into host 4' $((${JSON[devices.0.stats.rx_bytes]} / 125000 / span))
	record 'verdicts with a symptom' "$(wc -l <"$TMP/blames")" = 0
	record 'checks not healthy' "$alarms" = 0
}

row_once daemon-blame 'switched codel' '' daemon_blame
row_once daemon-calm 'switched codel' '' daemon_calm
