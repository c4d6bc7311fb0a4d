#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checksummed UDP, TCP and RDMA traffic, while a seeded script troubles up to three
# of four planes, changes MTUs, and restarts a peer and the daemons. Nothing may be
# lost. MPNIC_SOAK_SECONDS is 1800 and MPNIC_SEED 1, unless they are set.
#
#   h1 ==RDMA== h2      Their devices are in the first namespace, called h0 here.
#   h1 --UDP--> h3 --UDP--> h2
#   h1 <--TCP-- h3 <--TCP-- h4, which restarts
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"
# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

DURATION=${MPNIC_SOAK_SECONDS:-1800}
ROUND=$((DURATION < 120 ? DURATION : 120))
RANDOM=${MPNIC_SEED:-1}
DEVICE=([1]=mpnic1 [2]=mpnic2 [3]=mp0 [4]=mp0)
FAULTS=(carrier blackhole oneway pair spine lossy slow late mtu)
DAEMONS=(1 3)
# By plane: the command that ends its trouble.
MEND=()
declare -A TIMES=() TOTAL=()

note()
{
	TIMES[$1]=$((${TIMES[$1]:-0} + 1))
	echo "# $SECONDS s: $*" >&3
}

# trouble_KIND PLANE HOST
trouble_fault()
{
	local words=("${FAULTS[RANDOM % ${#FAULTS[@]}]}" "plane=$1" "from=$2" "to=$(($2 % 3 + 1))"
		loss=10 rate=5 delay=20000)

	note fault "${words[@]:0:4}"
	fault "${words[@]}"
	MEND[$1]="heal ${words[*]}"
}

trouble_drain()
{
	note drain "plane $1 of h$2"
	MEND[$1]="as_host $2 peek $2 mpctl undrain ${DEVICE[$2]} $1"
	as_host "$2" peek "$2" mpctl drain "${DEVICE[$2]}" "$1" --force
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

restart_peer()
{
	note peer-restart
	if ((RANDOM % 2)); then
		ip -n h4 -batch - <<<$'link set mp0 down\nlink set mp0 up'
	else
		ip -n h4 link del mp0 && mpnic_up 4 --mtu "$MTU"
	fi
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
		TOTAL[$name]=$((${TOTAL[$name]:-0} + ${JSON[received]:-0}))
	done
	return "$status"
}

is_connected()
{
	[[ $(peek 4 ss -Htn state established) ]]
}

round()
{
	local actions=(change_plane{,,,,,,} change_mtu restart_peer restart_daemon)
	local end=$((SECONDS + ROUND)) status=0
	local -A FLOWS=()

	flow udp-out 0 3 3 100
	flow udp-in 3 0 2 100
	flow tcp 3 0 1 1000 --tcp --size 40000
	flow tcp-restarting 4 3 3 1000 --tcp --size 10000
	wait_for 10 is_connected || status=1
	while ((SECONDS < end)); do
		"${actions[RANDOM % ${#actions[@]}]}" || status=1
		nap 1
	done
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
	for h in "${HOSTS[@]}"; do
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

exec 3>&1
# Long cables make RDMA wait, and leave the CPUs to the rest.
fabric_up hosts=4 delay=40000 ping=0
MTU=$((FABRIC[mtu] - 102))
ip netns attach h0 $$
defer ip netns del h0
defer rdma_down
rdma_up
for pair in '0 3' '3 1' '3 2' '4 3'; do
	wait_for 10 reaches "${pair% *}" "${pair#* }" || die "hosts $pair do not meet"
done
for h in "${DAEMONS[@]}"; do
	configure "$h" "${DEVICE[h]}.conf" '[Policy]' ProbeRate=1 HoldSec=1 MaxHoldSec=10 \
		'[RDMA]' Probes=no
done
daemon_start "${DAEMONS[@]}"
RPING=(rping -V -S 8192 -a "${ADDR[2]}")
# The patience also sets how long the pair may run.
MPNIC_PATIENCE=$DURATION PAIR_READY=has_cm_listener \
	both_ends "${RPING[@]}" -s -- "${RPING[@]}" -c -I "${ADDR[1]}"
pair_moves 20 || die "RDMA does not start"

SECONDS=0
while ((SECONDS < DURATION)); do
	check "nothing is lost in the $ROUND s from $SECONDS s on" round
done
received_more 0
for name in "${!TIMES[@]}"; do
	tap_note "$name: ${TIMES[$name]} times"
done
for name in "${!TOTAL[@]}"; do
	tap_note "$name: ${TOTAL[$name]} messages"
done
tap_note "rdma: $RECEIVED packets in $SECONDS s"
check "once all is mended, every path is up and nothing is held" all_mended
tap_done
