#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checksummed UDP, TCP, RDMA and plugin traffic, while a seeded script troubles up to
# three of four planes, changes MTUs and keys, and restarts a peer and the daemons. Nothing
# may be lost. MPNIC_SOAK_SECONDS is 1800 and MPNIC_SEED 1, unless they are set; a run
# of under a minute or two may fail for not having met everything.
#
#   h1 ==RDMA== h2      Their devices are in the first namespace, called h0 here.
#   h1 --UDP--> h3 --UDP--> h2
#   h1 <--TCP-- h3 <--TCP-- h4, which restarts
#   h5 --plugin--> h6   Their ports are in the first namespace, with devices mpa and mpb.
#
# On planes 0 and 1, the ports of h1 to h4 are slow and have fq_codel, which bursts overflow.
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"
# shellcheck source=selftests/lib/plugin.sh
. "$SELFTESTS/lib/plugin.sh"

export MPNIC_RUN_DIR=$TMP/run
DURATION=${MPNIC_SOAK_SECONDS:-1800}
ROUND=$((DURATION < 120 ? DURATION : 120))
RANDOM=${MPNIC_SEED:-1}
DEVICE=([1]=mpnic1 [2]=mpnic2 [3]=mp0 [4]=mp0)
FAULTS=(carrier blackhole oneway pair spine lossy slow late mtu)
DAEMONS=(1 3)
# By plane: the command that ends its trouble.
MEND=()
# The keys in force, the one in use first.
KEYS=("$LAB_KEY")
DECK=()
declare -A TIMES=() TOTAL=()

note()
{
	TIMES[$1]=$((${TIMES[$1]:-0} + 1))
	echo "# $SECONDS s: $*" >&3
}

# add NAME NUMBER
add()
{
	TOTAL[$1]=$((${TOTAL[$1]:-0} + $2))
}

# As the lab's own, but a port keeps its kind of queue.
inject_slow()
{
	local rate=${FAULT[rate]-} kind=()

	[[ $1 == on ]] || rate=${FABRIC[rate]}
	if (($2 <= 4 && $3 <= 1)); then
		kind=(variant=codel 'qdisc=fq_codel limit 2')
		((rate < 4)) || rate=4
	fi
	set_options FABRIC "${kind[@]}"
	shape_port "$2" "$3" "$rate"
	set_options FABRIC variant=switched qdisc=
}

# trouble_KIND PLANE HOST. Faults and drains strike the plugin's hosts too.
trouble_fault()
{
	local words=("${FAULTS[RANDOM % ${#FAULTS[@]}]}" "plane=$1" "from=$2,$((5 + $2 % 2))"
		"to=$(($2 % 3 + 1)),$((6 - $2 % 2))" loss=10 rate=2 delay=20000)

	note fault "${words[@]:0:4}"
	fault "${words[@]}"
	MEND[$1]="heal ${words[*]}"
}

# on_both drain|undrain PLANE HOST [OPTION...]
on_both()
{
	as_host "$3" peek "$3" mpctl "$1" "${DEVICE[$3]}" "$2" "${@:4}" &&
		mpctl "$1" "mp${SIDE[1 + $3 % 2]}" "$2" "${@:4}"
}

trouble_drain()
{
	note drain "plane $1 of h$2"
	MEND[$1]="on_both undrain $1 $2"
	on_both drain "$1" "$2" --force
}

trouble_remove()
{
	note remove "plane $1 of h$2"
	MEND[$1]="peek $2 mpctl plane add ${DEVICE[$2]} p$1 --index $1"
	peek "$2" mpctl plane del "${DEVICE[$2]}" "$1" --force
}

trouble_narrow()
{
	note port-mtu "plane $1 of h$2"
	MEND[$1]="ip -n h$2 link set p$1 mtu ${FABRIC[mtu]}"
	ip -n "h$2" link set "p$1" mtu 1500
}

mend()
{
	local words

	note mend "plane $1"
	read -ra words <<<"${MEND[$1]}"
	unset "MEND[$1]"
	"${words[@]}"
}

change_plane()
{
	local kinds=(fault fault fault fault drain remove narrow) plane=$((RANDOM % 4))

	if [[ ${MEND[plane]-} ]]; then
		mend "$plane"
	elif ((${#MEND[@]} < 3)); then
		"trouble_${kinds[RANDOM % ${#kinds[@]}]}" "$plane" $((1 + RANDOM % 3))
	fi
}

# RDMA's packets need 4,200, and a narrow port allows no rise.
change_mtu()
{
	local mtu=$((4200 + RANDOM % 4699))

	[[ ${MEND[*]} != *'link set'* ]] || return 0
	note device-mtu "$mtu"
	queue ip 0 "link set mpnic1 mtu $mtu"
	queue ip 0 "link set mpnic2 mtu $mtu"
	queue ip 3 "link set mp0 mtu $mtu"
	queue ip 4 "link set mp0 mtu $mtu"
	MTU=$mtu
	queue_run
}

# Sets $PRINTS, if hosts 1 to 4 agree on them.
read_fingerprints()
{
	local h ours

	for h in 1 2 3 4; do
		ask "$h" status || return
		ours=${JSON[devices.0.key_fingerprints.0]}/${JSON[devices.0.key_fingerprints.1]-}
		((h == 1)) || equal "$ours" "$PRINTS" || return
		PRINTS=$ours
	done
}

# The next of the manual's three steps: add a key, use it, remove the old one.
change_key()
{
	local before=$PRINTS step=$((${TIMES[key-step]:-0} % 3)) h new

	note key-step $((step + 1))
	printf -v new %04x "$RANDOM"{,,,,,,,}
	case $step in
	0) KEYS+=("$new") ;;
	1) KEYS=("${KEYS[1]}" "${KEYS[0]}") ;;
	2) KEYS=("${KEYS[0]}") ;;
	esac
	printf '%s\n' "${KEYS[@]}" >"$TMP/keys"
	for h in 1 2 3 4; do
		if [[ ${DAEMON[h]-} ]]; then
			printf '%s\n' "${KEYS[@]}" >"$TMP/h$h/etc/fabric.key"
			daemon_reload "$h" || return
		else
			peek "$h" mpctl set "${DEVICE[h]}" --key-file "$TMP/keys" || return
		fi
	done
	read_fingerprints && not equal "$PRINTS" "$before" 2>/dev/null
}

restart_peer()
{
	note peer-restart
	if ((RANDOM % 2)); then
		ip -n h4 -batch - <<<$'link set mp0 down\nlink set mp0 up'
	else
		ip -n h4 link del mp0 && mpnic_up 4 --mtu "$MTU" --key-file "$TMP/keys"
	fi && echo "# $SECONDS s: h4 is back" >&3
}

restart_daemon()
{
	local h=${DAEMONS[RANDOM % 2]}

	note daemon-restart "h$h"
	kill -0 "${DAEMON[h]}" || untrue "the daemon had died: $(<"$TMP/h$h/log")" || return
	((RANDOM % 2)) || kill -KILL "${DAEMON[h]}"
	daemon_stop "$h"
	daemon_start "$h"
}

# flow NAME FROM TO HOST MILLISECONDS [OPTION of stream...]: HOST's address is in TO.
flow()
{
	stream --count $((ROUND * 1000 / $5)) --interval $(($5 * 1000)) --wait 60000 "${@:6}" \
		"h$2" "h$3" "${ADDR[$4]}" >"$TMP/$1.json" &
	FLOWS[$1]=$!
}

arrived_whole()
{
	local name status=0

	for name in "${!FLOWS[@]}"; do
		wait "${FLOWS[$name]}" && json_load "$TMP/$name.json" &&
			json_has lost=0 reordered=0 duplicated=0 corrupt=0 ||
			untrue "$name: $(<"$TMP/$name.json")" || status=1
		add "$name, messages" "${JSON[received]:-0}"
	done
	return "$status"
}

# A plane that left makes the result "degraded", which is status 1.
job_arrived_whole()
{
	local p news

	job_stop
	((JOB_STATUS[1] <= 1 && JOB_STATUS[2] <= 1)) &&
		json_has devices.0.{wrong_messages,late_writes}=0 || ! job_said || return
	add 'plugin, messages' "${JSON[devices.0.messages]}"
	for p in "${PLANES[@]}"; do
		add "plugin, bytes on plane $p" "${JSON[devices.0.planes.$p.bytes]}"
	done
	for news in left returned; do
		add "plugin, planes that $news" "$(cat "$TMP"/job.[12].log | grep -c ") $news")"
	done
}

# Actions are dealt from a deck, so that a short run has each of them.
act()
{
	local card action

	((${#DECK[@]})) || DECK=(change_plane{,,,,,,,,,,,,,} change_key{,,} change_mtu{,}
		restart_peer{,} restart_daemon{,})
	card=$((RANDOM % ${#DECK[@]}))
	action=${DECK[card]}
	DECK=("${DECK[@]::card}" "${DECK[@]:card + 1}")
	"$action" || untrue "$action failed at $SECONDS s"
}

is_connected()
{
	[[ $(peek 4 ss -Htn state established) ]]
}

round()
{
	local -A FLOWS=()
	local end=$((SECONDS + ROUND)) status=0

	flow udp-out 0 3 3 100
	flow udp-in 3 0 2 100
	flow tcp 3 0 1 1000 --tcp --size 40000
	flow tcp-bursts 3 0 2 1000 --tcp --size 65000
	# After a slow restart, TCP may have backed off to its limit of two minutes.
	flow tcp-restarting 4 3 3 1000 --tcp --size 10000 --wait 150000
	wait_for 10 is_connected || status=1
	while ((SECONDS < end)); do
		act || status=1
		nap 1
	done
	kill -0 "${JOB_PID[1]}" && kill -0 "${JOB_PID[2]}" || ! job_said || status=1
	arrived_whole && pair_moves 20 && pair_lives && not grep mismatch "$TMP"/pair.* &&
		return "$status"
}

all_mended()
{
	local plane h

	for plane in "${!MEND[@]}"; do
		mend "$plane" || return
	done
	wait_for 10 comes_to 3 4 all up || return
	reap
	for h in 1 2 3 4; do
		wait_for 10 holds_nothing "$h" || return
	done
}

holds_nothing()
{
	ask "$1" status && json_has devices.0.{tx,rx}_held=0
}

has_cm_listener()
{
	[[ $(rdma resource show cm_id) == *LISTEN* ]]
}

# Those of h3, which sends the bursts.
add_codel_drops()
{
	add 'fq_codel, drops' "$(tc -n h3 -s qdisc show |
		awk '$1 == "qdisc" { kind = $2 } kind == "fq_codel" && $1 == "Sent" { n += $7 }
			END { print n + 0 }')"
}

all_counted()
{
	local name

	for name; do
		((${TOTAL[$name]:-0} > 0)) || untrue "there were none of: $name" || return
	done
}

start_hosts()
{
	local h p

	load_module || return
	for h in 1 2 3 4; do
		mpnic_up "$h" || return
		for p in 0 1; do
			queue tc "$h" "qdisc del dev p$p root"
			inject_slow off "$h" "$p"
		done
	done
	queue_run
}

# Their fabric is another, so that they are no peers of the rest.
start_plugin_hosts()
{
	local h p

	for h in 5 6; do
		for p in "${PLANES[@]}"; do
			lab_address "PORT_ADDR[$h,$p]" "$p" $((2 * h))
		done
	done
	planes_lend 5 6
	for h in 1 2; do
		JOB_ENV[h]="NCCL_SOCKET_IFNAME=lo MPNIC_RDMA_DEVICES=mp${SIDE[h]} MPNIC_RDMA_TIMEOUT=60"
	done
	planes_devices --fabric-id 7
}

# It polls, and on every CPU would leave a slow guest no time for the troubles.
start_job()
{
	local pid

	job_start --time $((DURATION + 3600)) --size 16K --depth 2 || return
	for pid in "${JOB_PID[@]}"; do
		taskset -acp $(($(nproc) - 1)) "$pid" >/dev/null || return
	done
}

exec 3>&1
# Long cables make RDMA wait, and leave the CPUs to the rest.
fabric_up hosts=6 delay=40000 over=none
{ start_hosts && start_plugin_hosts; } || die "cannot set up the hosts"
FABRIC[over]=mpnic
(umask 077 && echo "$LAB_KEY" >"$TMP/keys")
MTU=$((FABRIC[mtu] - 102))
ip netns attach h0 $$
defer ip netns del h0
rdma_up
for pair in '0 3' '3 1' '3 2' '4 3'; do
	wait_for 10 reaches "${pair% *}" "${pair#* }" || die "hosts $pair do not meet"
done
for h in "${DAEMONS[@]}"; do
	configure "$h" "${DEVICE[h]}.conf" '[Policy]' ProbeRate=1 HoldSec=1 MaxHoldSec=10 \
		'[RDMA]' Probes=no
done
daemon_start "${DAEMONS[@]}"
read_fingerprints || die "the hosts have different keys"
start_job || die "the plugin's job does not start"
RPING=(rping -V -S 8192 -a "${ADDR[2]}")
# The patience also sets how long the pair may run.
MPNIC_PATIENCE=$DURATION PAIR_READY=has_cm_listener \
	both_ends "${RPING[@]}" -s -- "${RPING[@]}" -c -I "${ADDR[1]}"
pair_moves 20 || die "RDMA does not start"

SECONDS=0
while ((SECONDS < DURATION)); do
	check "nothing is lost in the $ROUND s from $SECONDS s on" round
done
check "the plugin's job had no error and no wrong byte" job_arrived_whole
received_more 0
for name in "${!TIMES[@]}"; do
	tap_note "$name: ${TIMES[$name]} times"
done
add_codel_drops
for name in "${!TOTAL[@]}"; do
	tap_note "$name: ${TOTAL[$name]}"
done | sort
tap_note "rdma: $RECEIVED packets in $SECONDS s"
check "fq_codel dropped packets" all_counted 'fq_codel, drops'
check "the key was replaced" holds "${TIMES[key-step]:-0} >= 3"
check "the plugin used every plane, and planes left and returned" all_counted \
	'plugin, bytes on plane '{0,1,2,3} 'plugin, planes that '{left,returned}
check "once all is mended, every path is up and nothing is held" all_mended
tap_done
