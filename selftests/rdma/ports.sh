#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RDMA on the ports themselves, where Soft-RoCE stands in for hardware. It works
# in the first namespace only, so three hosts share that, and one daemon.
#
#   mpa: a0 a1 a2 (mlx5_0, mlx5_1, mlx5_10) ---+
#   mpb: b0 b1 b2 (rxe_b0, ...) ---------------+-- three planes
#   mpc: c0 c1 c2 (rxe_c0, ...) ---------------+

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

export MPNIC_RUN_DIR=$TMP/run MPNIC_CONFIG_DIR=$TMP/etc MPNIC_STATE_DIR=$TMP/state
LETTER=('' a b c)
MLX=(mlx5_0 mlx5_1 mlx5_10)
CLASS=104
SYS=/sys/class/infiniband

# The switch drops RoCE of the job's traffic class, and nothing else.
FAULT_ENDS[roce]=to
inject_roce()
{
	drop_filter "$@" egress 6 protocol ip u32 match ip protocol 17 0xff \
		match ip dport 4791 0xffff match ip tos $((CLASS & 0xfc)) 0xfc action drop
}

address_ports()
{
	local h p

	for h; do
		for p in "${PLANES[@]}"; do
			echo "addr add 198.18.$p.$((2 * h))/24 dev ${LETTER[h]}$p"
			echo "link set ${LETTER[h]}$p up"
		done
	done | ip -batch - && pin_neighbours {a,b,c}{0,1,2}
}

add_rdma()
{
	local port name

	for port; do
		name=rxe_$port
		[[ $port != a? ]] || name=${MLX[${port#a}]}
		echo "link add $name type rxe netdev $port"
	done | rdma -b -
}

lend_ports()
{
	local h p

	for h in "${HOSTS[@]}"; do
		for p in "${PLANES[@]}"; do
			queue ip "h$h" "link set p$p down netns $$ name ${LETTER[h]}$p"
			RDMA_LENT+=("${LETTER[h]}$p")
		done
	done
	queue_run && treat_as_foreign "${RDMA_LENT[@]}" && address_ports "${HOSTS[@]}" &&
		add_rdma "${RDMA_LENT[@]}" || return
	RDMA_LENT+=(mpa mpb mpc)
}

create()
{
	mpctl create "mp$1" "$1"{0,1,2} --name "h$1" --key-file /etc/mpnic/fabric.key &&
		ip link set "mp$1" up
}

gids()
{
	cat "$SYS"/{mlx5_*,rxe_b?}/ports/1/gids/[0-7]
}

undisturbed()
{
	pair_moves 100 && pair_lives && equal "$(gids)" "$GIDS"
}

created_beside()
{
	create a && create b && ip addr add 198.18.100.2/24 dev mpa && undisturbed
}

warns_on_drain()
{
	local said

	said=$(mpctl drain mpa 1 2>&1) &&
		matches "$said" 'RDMA .* on a1 \(mlx5_1.*cannot move .*: ib_send_bw \(pid [0-9]+\)$' &&
		undisturbed
}

deleted_beside()
{
	mpctl delete mpa && mpctl delete mpb && undisturbed && rdma_retries "${PAIR_DEV[@]}" &&
		equal "$RETRIES" 0
}

drains_quietly()
{
	local said

	said=$(mpctl drain mpa 1 2>&1) && mpctl undrain mpa 1 && equal "$said" ''
}

start_daemon()
{
	: >"$TMP/log"
	"$@" mpnicd 2>>"$TMP/log" &
	DAEMON=$!
	SPAWNED[$DAEMON]=1
}

logged()
{
	[[ $(<"$TMP/log") =~ $1 ]]
}

# metric NAME DEVICE PLANE VALUE-REGEX
metric()
{
	local regex="mpnic_$1[{]device=\"$2\",plane=\"$3\"[^}]*[}] ($4)"$'\n'

	[[ -e $MPNIC_RUN_DIR/mpnic.prom && $(<"$MPNIC_RUN_DIR/mpnic.prom") =~ $regex ]]
}

# published DEVICE PLANE REGEX: of that plane, in the verdicts.
published()
{
	local text

	[[ -e $MPNIC_RUN_DIR/verdicts.json ]] && text=$(<"$MPNIC_RUN_DIR/verdicts.json") || return
	text=${text#*\"ifname\":\""$1"\"}
	text=${text#*\"plane\":"$2",}
	[[ ${text%%\"plane\":*} =~ $3 ]]
}

soon()
{
	wait_for 40 "$@" || untrue "$(cat "$TMP/log" "$MPNIC_RUN_DIR/verdicts.json")"
}

all_pass()
{
	local dev p

	for dev in mpa mpb mpc; do
		for p in "${PLANES[@]}"; do
			published "$dev" "$p" '"result":"passing"[^}]*"tested":2' || return
		done
	done
}

shows_port()
{
	local at=devices.0.planes.2.rdma

	json_from mpctl -j status mpa &&
		json_has "$at.device=mlx5_10" "$at.state=active" "$at.gid=198.18.2.2" "$at.mtu=4096" \
			"$at.counters.sequence_errors=0" "$at.counters.tx_cnps=null" \
			"$at.probes.result=passing" &&
		equal "$(<"$SYS/mlx5_10/ports/1/gids/${JSON[$at.gid_index]}")" \
			0000:0000:0000:0000:0000:ffff:c612:0202 &&
		matches "$(mpctl status mpa)" '2 +mlx5_10:1 +active +[0-9] +4096 +0 +0 +- +- +passing'
}

reports_rest()
{
	local at=devices.0.planes.0.rdma.counters

	json_from unshare -m sh -c "mount --bind /dev/null $SYS/mlx5_0/ports/1/hw_counters/rcvd_seq_err &&
		mpctl -j status mpa" &&
		json_has "$at.sequence_errors=null" "$at.retransmits=0" &&
		holds "${JSON[$at.tx_packets]} > 0"
}

# lists VALUE ARGUMENT...
lists()
{
	local vars NCCL_IB_HCA=''

	vars=$(mpctl env nccl --no-plugin "${@:2}") && eval "$vars" && equal "$NCCL_IB_HCA" "$1"
}

# keeps_rdma KIND [OPTION...]: the port is a link of that kind over a0, which has the RDMA device.
keeps_rdma()
{
	local said planes

	ip link add link a0 name upper up type "$@" &&
		mpctl create mpv upper --no-key && ip link set mpv up || return
	json_from mpctl -j status
	said=$(mpctl env nccl 2>&1)
	planes=$(<"$MPNIC_RUN_DIR/planes")
	mpctl delete mpv && ip link del upper || return
	matches "${JSON[*]}" mlx5_0:1 && matches "$said" 'the library chooses' &&
		not matches "$said" 'NCCL_IB_DISABLE|NCCL_NET=' &&
		matches "$planes" 'mpv 0 upper mlx5_0 1 none'
}

soft_beside_hardware()
{
	soon logged 'may pick the Soft-RoCE device rxe_mpa beside' && test -e "$SYS/rxe_mpa" &&
		matches "$(mpctl rdma add mpa 2>&1)" 'warning: .*may pick'
}

ignores_strays()
{
	local qpn

	[[ $(rdma resource show qp link mlx5_0/1) =~ lqpn\ ([0-9]+)\ type\ UD ]] || return
	qpn=${BASH_REMATCH[1]}
	udsend rxe_b0 ::ffff:198.18.0.2 "$qpn" 1 12 100 4096 &&
		soon metric rdma_probe_strays_total mpa 0 4 && soon all_pass &&
		matches "$(rdma resource show qp link mlx5_0/1)" "lqpn $qpn type UD state RTS"
}

explains_roce()
{
	matches "$(mpctl why mpb 1)" 'UDP passes but RoCE does not'
}

blames_for_roce()
{
	soon published mpb 1 '"state":"up".*"blame":"local-port","symptom":"rdma"' &&
		soon published mpa 1 '"blame":"peer-port","symptom":"rdma".*"name":"hb"' &&
		soon published mpb 0 '"blame":"healthy"' && soon metric rdma_fault mpb 1 1 &&
		soon explains_roce
}

one_set_for_all()
{
	local l

	mpctl drain mpc 2 || return
	for l in a b c; do
		echo "h$l: $(mpctl -j status "mp$l")"
	done >"$TMP/job"
	lists '=mlx5_0:1' --host ha "$TMP/job" && lists '=rxe_b0:1' --host hb "$TMP/job" &&
		lists '=rxe_c0:1' --host hc "$TMP/job"
}

recovers()
{
	mpctl undrain mpc 2 && soon all_pass && soon published mpb 1 '"blame":"healthy"'
}

# default_class CLASS: without TrafficClass=, a fault in either library's default is found.
default_class()
{
	CLASS=$1
	fault roce plane=1 to=2
	soon published mpb 1 '"result":"failing"' && soon published mpb 0 '"result":"passing"' &&
		heal roce plane=1 to=2 && soon all_pass
}

follows_port()
{
	soon published mpc 0 '"result":"untested"' && soon metric rdma_active mpc 0 0 &&
		soon metric rdma_events_total mpc 0 '[1-9][0-9]*'
}

finds_again()
{
	timeout 20 rdma link del rxe_b2 && soon logged 'rxe_b2 is gone' &&
		rdma link add back type rxe netdev b2 && soon logged 'back is watched' &&
		soon published mpb 2 '"result":"passing"'
}

turns_off()
{
	printf '[RDMA]\nProbes=no\n' >"$MPNIC_CONFIG_DIR/mpa.conf"
	kill -HUP "$DAEMON"
	soon logged 'removed the Soft-RoCE device rxe_mpa' && soon published mpa 0 '"result":"off"' &&
		not matches "$(rdma resource show qp link mlx5_0/1)" 'type UD' &&
		soon published mpb 1 '"result":"passing"[^}]*"tested":1'
}

# set_probes yes|no
set_probes()
{
	printf '[RDMA]\nProbes=%s\n' "$1" | tee "$MPNIC_CONFIG_DIR"/mp[ab].conf >"$TMP/probes"
	printf '[Device]\nPorts=c0 c1 c2\nKeyFile=/etc/mpnic/fabric.key\n' |
		cat - "$TMP/probes" >"$MPNIC_CONFIG_DIR/mpc.conf"
	mpnicd --reload
}

# openibd refuses to stop while a process has a device open or mapped.
holds_verbs()
{
	[[ $(ls -l "/proc/$DAEMON/fd")$(<"/proc/$DAEMON/maps") == *infiniband* ]]
}

lets_go()
{
	holds_verbs && set_probes no && not holds_verbs
}

watches_without_verbs()
{
	local before

	soon metric rdma_events_total mpc 0 '[0-9]+' || return
	before=${BASH_REMATCH[1]}
	heal carrier plane=0 from=3
	soon metric rdma_active mpc 0 1 && soon metric rdma_events_total mpc 0 '[0-9]+' &&
		holds "${BASH_REMATCH[1]} > $before" && not holds_verbs
}

unload()
{
	local user

	for user in /sys/module/"$1"/holders/*; do
		[[ ! -e $user ]] || unload "${user##*/}" || return
	done
	rmmod "$1"
}

# In the order of "openibd stop": the RDMA devices, the ports, then ib_uverbs and ib_core.
stops_drivers()
{
	local device

	set_probes yes && soon holds_verbs && mpctl drain mpc 1 || return
	: >"$TMP/log"
	for device in "$SYS"/*; do
		echo "link del ${device##*/}"
	done | timeout $((40 * ${MPNIC_PATIENCE:-1})) rdma -b - || return
	printf 'link del %s\n' c{0,1,2} | ip -batch - && unload ib_uverbs && unload ib_core &&
		soon logged 'back is gone' && not test -e /sys/module/ib_core
}

starts_drivers()
{
	local p

	for p in "${PLANES[@]}"; do
		queue ip sw "link add h3p$p up mtu 9000 master br$p type veth" \
			"peer name c$p mtu 9000 netns $$"
	done
	queue_run && modprobe rdma_rxe && treat_as_foreign c{0,1,2} && address_ports 3 &&
		add_rdma {a,b,c}{0,1,2} && soon published mpc 1 '"state":"drained"' &&
		mpctl undrain mpc 1 && soon all_pass
}

# Becomes the command, on a host that seems to have OFED's RDMA core loaded.
# shellcheck disable=SC2016
BESIDE_OFED=(unshare -m sh -c 'mount -t tmpfs none /sys/module &&
	mkdir -p /sys/module/mlx_compat/holders/ib_core && exec "$@"' -)
DUMMY='DOCA-OFED .* rdma_rxe, with a dummy'

# The dummy has no alias, so the kernel finds nothing to load for the link type.
mock_dummy()
{
	mkdir -p /run/modprobe.d
	defer rm -f /run/modprobe.d/mpnic-test.conf
	echo 'blacklist rdma_rxe' >/run/modprobe.d/mpnic-test.conf
	echo SoftRoCE=yes >>"$MPNIC_CONFIG_DIR/mpa.conf"
	rmmod rdma_rxe
}

mpctl_names_dummy()
{
	refuses "$DUMMY" "${BESIDE_OFED[@]}" mpctl rdma add mpa &&
		matches "$("${BESIDE_OFED[@]}" mpctl rdma show mpa)" "$DUMMY" &&
		refuses 'rdma_rxe, is missing' mpctl rdma add mpa
}

daemon_names_dummy()
{
	local said where="mpa.conf:3: .*SoftRoCE=yes has no effect, because $DUMMY"

	said=$("${BESIDE_OFED[@]}" mpnicd --check 2>&1) && matches "$said" "$where" &&
		equal "$(mpnicd --check 2>&1)" '' || return
	start_daemon "${BESIDE_OFED[@]}"
	soon logged "$where" && unload ib_core && refuses "$where" mpctl doctor mpa && nap 3 &&
		not test -e /sys/module/ib_core && equal "$(grep -c dummy "$TMP/log")" 1
}

lacks_provider()
{
	mkdir "$TMP/empty"
	# shellcheck disable=SC2016
	start_daemon unshare -m sh -c 'mount --bind "$0" /etc/libibverbs.d && exec "$1"' "$TMP/empty"
	soon logged 'mpc.*no libibverbs provider' && soon published mpb 1 '"result":"unavailable"' &&
		soon published mpb 1 '"blame":"healthy"' &&
		equal "$(grep -c 'mpb.*no libibverbs provider' "$TMP/log")" 1
}

modprobe rdma_rxe || die "this kernel has no Soft-RoCE"
fabric_up variant=bare hosts=3 planes=3 over=none
defer rdma_down
{ load_module && lend_ports; } || die "cannot set up the ports"

PAIR_DEV=(mlx5_1 rxe_b1)
# One packet at a time, since a veth reorders when its sender changes CPU.
pair_start ib_send_bw -e "${PATIENT[@]}" -s 4096 -t 1 -n 5000000 -N
pair_moves 20 || die "RDMA does not work on the ports"
GIDS=$(gids)
check "creating devices leaves the ports' GIDs and queue pairs alone" created_beside
check "so does a drain, which names the process that it cannot move" warns_on_drain
check "so does deleting the devices" deleted_beside
reap
check "on a VLAN, env leaves NCCL the RDMA of its parent" keeps_rdma vlan id 7
check "and on a macvlan" keeps_rdma macvlan

mkdir "$MPNIC_CONFIG_DIR"
for l in a b c; do
	create "$l" || die "cannot create mp$l"
	printf '[RDMA]\nTrafficClass=%d\n' "$CLASS" >"$MPNIC_CONFIG_DIR/mp$l.conf"
done
echo SoftRoCE=yes >>"$MPNIC_CONFIG_DIR/mpa.conf"
# With no more privilege than its unit gives it.
start_daemon setpriv --no-new-privs --bounding-set -all,+net_admin
check "verbs probes pass on every plane" soon all_pass || tap_done
check "status shows a port's device, state, GID, MTU and counters" soon shows_port
check "an unreadable counter leaves the rest" reports_rest
check "SoftRoCE=yes adds a device, with a warning of the hardware beside it" soft_beside_hardware
check "NCCL's list matches exactly, and lacks Soft-RoCE" \
	soon lists '=mlx5_0:1,mlx5_1:1,mlx5_10:1' --dev mpa
check "probes alone do not make a drain warn" drains_quietly
check "stray and malformed probes are counted and ignored" ignores_strays

fault roce plane=1 to=2
check "a switch port that drops RoCE of the job's class is found and blamed" blames_for_roce
check "that plane leaves the host's list" soon lists '=rxe_b0:1,rxe_b2:1' --dev mpb
check "hosts with different bad planes all get the same set" soon one_set_for_all
heal roce plane=1 to=2
check "the plane returns when RoCE does" recovers

sed -i "s/=$CLASS/=0/" "$MPNIC_CONFIG_DIR"/*.conf
kill -HUP "$DAEMON"
soon published mpb 1 '"traffic_class":0' && soon all_pass
check "with TrafficClass=0, the default, probes find a fault in UCX's default" default_class 106
check "and one in NCCL's" default_class 0

fault carrier plane=0 from=3
check "port events are followed" follows_port
check "an RDMA device that disappears is dropped and found again" finds_again
check "probes and Soft-RoCE can be turned off, and peers blame nobody" turns_off
check "after a reload with Probes=no, no RDMA device is open or mapped" lets_go
check "the ports are still watched" watches_without_verbs
check "with probes, all RDMA drivers unload once the devices and ports are gone" stops_drivers
check "when they return, so do the planes, their drain and the probes" starts_drivers
reap
check "without a provider the rest runs, and that is said once" lacks_provider
reap
mock_dummy || die "cannot unload Soft-RoCE"
check "beside OFED, mpctl says that Soft-RoCE is a dummy" mpctl_names_dummy
check "so do --check, the daemon and doctor, and the drivers stay unloaded" daemon_names_dummy
tap_done
