#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hosts.sh between two namespaces, each with an sshd. scripts/lab/hosts-test.sh runs this.
#
#   sw: hosts.sh --- ssh1 ... mgmt  h1  p0-p3 === four planes === q0-q3  h2  mgmt ... ssh2
#
# usage: [MPNIC_PARTS='refusals cards devices rows interrupts plugin losses'] test.sh
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../../lib/test.sh"
# shellcheck source=selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"

[[ ${MPNIC_SSHD-} && ${MPNIC_CLOCK-} ]] || die "this adds users; run it with scripts/lab/hosts-test.sh"
ALL=p0,p1,p2,p3 FAR=q0,q1,q2,q3 LETTER=('' p q)
# Low, so that the links are the limit even on a busy build machine.
RATE=10
BENCH=(ip netns exec sw "$SELFTESTS/bench/hosts.sh" --ssh "ssh -F $TMP/ssh_config" --path "$B"
	--runs 1 --seconds 2)

start_sshd()
{
	local h

	chmod 755 "$TMP"
	mkdir -p /run/sshd
	printf '%s\n' 'sshd:x:990:65534::/run/sshd:/bin/false' "admin:x:0:0::$TMP:/bin/sh" \
		"plain:x:991:65534::$TMP:/bin/sh" "sudoer:x:992:65534::$TMP:/bin/sh" >>/etc/passwd
	printf '%s:*:1::::::\n' admin plain sudoer >>/etc/shadow
	echo '127.0.0.1 lab' >>/etc/hosts
	cp -r "$MPNIC_SSHD/usr/libexec/sudo" /usr/libexec
	cp "$MPNIC_SSHD/etc/pam.d/sudo" /etc/pam.d
	install -m 4755 "$MPNIC_SSHD/usr/bin/sudo" /usr/bin
	echo 'sudoer ALL=NOPASSWD: ALL' >/etc/sudoers
	ssh-keygen -q -t ed25519 -N '' -f "$TMP/key" || return
	echo "* $(<"$TMP/key.pub")" >"$TMP/known_hosts"
	printf '%s\n' "HostKey $TMP/key" "AuthorizedKeysFile $TMP/key.pub" 'StrictModes no' \
		'PidFile none' 'PasswordAuthentication no' >"$TMP/sshd_config"
	printf '%s\n' "IdentityFile $TMP/key" 'IdentitiesOnly yes' 'User admin' \
		"UserKnownHostsFile $TMP/known_hosts" 'KexAlgorithms curve25519-sha256' \
		'Host one' 'HostName 192.0.2.1' 'Host two' 'HostName 192.0.2.5' >"$TMP/ssh_config"
	for h in 1 2; do
		queue ip sw "link add ssh$h up type veth peer name wire netns h$h"
		queue ip sw "addr add 192.0.2.$((4 * h - 2))/30 dev ssh$h"
		queue ip "$h" 'link add mgmt up type bridge forward_delay 0'
		queue ip "$h" 'link set wire up master mgmt'
		queue ip "$h" "addr add 192.0.2.$((4 * h - 3))/30 dev mgmt"
		queue_run || return
		spawn "$h" "$MPNIC_SSHD/usr/sbin/sshd" -De -f "$TMP/sshd_config" 2>"$TMP/sshd.$h"
		wait_for 30 grep -q listening "$TMP/sshd.$h" || return
	done
}

# Something of each kind that must come back.
dress_ports()
{
	modprobe bonding max_bonds=0
	ip -n h1 -batch - <<-END && ip -n h2 -batch - <<-END
	addr add 203.0.113.1/25 dev p0
	addr add 203.0.113.2/25 dev p0 label p0:1
	addr add 2001:db8::1/64 dev p0
	route add 198.51.100.0/24 via 203.0.113.9 metric 7
	route add default via 203.0.113.9 table 7
	route add 2001:db8:1::/48 via 2001:db8::9
	neigh add 203.0.113.9 lladdr 02:00:00:00:00:09 dev p0
	link add br0 up type bridge forward_delay 0
	link set p1 master br0
	link set p2 down
	addr add 203.0.113.129/26 dev p2
	link add red up type vrf table 8
	link set p3 master red
	addr add 203.0.113.193/26 dev p3
	route add default via 203.0.113.194 table 8
	END
	link set p0 down name q0
	link set p1 down name q1
	link set p2 down name q2
	link set p3 down name q3
	link set q0 up
	link set q1 up
	link add bond7 up mtu 9000 type bond mode active-backup
	link set q3 master bond7
	link set q2 master bond7
	mptcp limits set subflows 3 add_addr_accepted 1
	END
}

# Not by the agent's own means.
settings()
{
	local h

	for h in 1 2; do
		ip -n "h$h" -o -force -batch - <<-END
		link show
		addr show
		route show table all
		neigh show nud permanent
		mptcp limits show
		mptcp endpoint show
		END
		tc -n "h$h" qdisc show
	done | sort
	ps -o pid=,comm= -C iperf3,ping,mpnic-rdma-bench
	compgen -G '/run/mpnic*'
}

unchanged()
{
	diff "$TMP/before" <(settings)
}

refused()
{
	refuses "$1" "${BENCH[@]}" "${@:2}"
}

# figure FILE ROW DEVICE METRIC: in thousandths.
figure()
{
	jq --args '.results[] | select([.row, .device, .metric] == $ARGS.positional)
		| .value * 1000 | round' "${@:2}" <"$TMP/$1.json"
}

part_refusals()
{
	local changes

	spawn 1 ip -o monitor link address >"$TMP/changes"
	changes=$PID
	check "lists of ports must be as long" refused 'one has 4 ports, but two has 2' one "$ALL" two q0,q1
	check "an unprivileged user is refused" refused 'plain is not root' --yes one "$ALL" plain@two "$FAR"
	check "so are missing tools and ports, and the port under the ssh session" refused \
		'one: mpctl is missing.*one: wire carries this ssh session.*two: there is no port p9' \
		--yes --path /nowhere one p0,wire two q0,p9
	check "and one host named twice" refused 'are the same host' --yes one "$ALL" one "$ALL"
	check "without --yes it only warns" refused 'Bonding takes the ports over.*add --yes' \
		one "$ALL" two "$FAR"
	check "a traffic class must be one" refused 'from 0 to 255' --tc 256 one "$ALL" two "$FAR"
	check "the report must be writable" refused 'cannot write /nowhere/r.txt' \
		--yes --save /nowhere/r one "$ALL" two "$FAR"
	reap "$changes"
	check "none of which touched a port" equal "$(<"$TMP/changes")" ''

	ip -n h1 -batch - <<-END
	nexthop add id 1 via 203.0.113.9 dev p0
	link add link p0 name upper0 type macvlan
	route add 192.0.2.128/25 nexthop dev p0 nexthop dev p3
	END
	check "what could not be put back is refused" refused \
		'p0 has nexthop objects.*upper0 stands on p0.*p3 has a multipath route' \
		--yes one "$ALL" two "$FAR"
	ip -n h1 -batch - <<<$'nexthop del id 1\nlink del upper0\nroute del 192.0.2.128/25'
}

part_devices()
{
	local device

	check "one flow runs over each device, also through sudo" \
		"${BENCH[@]}" --yes --save "$TMP/one" one "$ALL" sudoer@two "$FAR" tcp-healthy 'plugin-*'
	tap_note "$(<"$TMP/one.txt")"
	check "the report says why the plugin's rows are missing" matches "$(<"$TMP/one.txt")" \
		"completed after.*Left out the plugin's rows, because on one there is no RoCE device on $ALL"
	check "it notes the CPUs, the driver, the queues and the offloads" matches "$(<"$TMP/one.txt")" \
		'one, the sender.*CPU\(s\) [1-9].*driver veth.*queues +RX 1.*tcp-segmentation-offload +off'
	check "the ports are restored" unchanged
	for device in port xor vxlan; do
		check "$device gives one plane's rate" holds \
			"($(figure one tcp-healthy "$device" Mbit/s) + $RATE * 500) / ($RATE * 1000) == 1"
	done
	for device in bond mptcp mpnic; do
		check "$device gives more" holds "$(figure one tcp-healthy "$device" Mbit/s) > $RATE * 1200"
	done
}

part_rows()
{
	check "the other rows run" "${BENCH[@]}" --yes --save "$TMP/rest" --only bond,mpnic --seconds 4 \
		one "$ALL" two "$FAR" tcp-8-flows planes-2 small-beside-bulk failover
	tap_note "$(<"$TMP/rest.txt")"
	check "eight flows are added up" holds "$(figure rest tcp-8-flows mpnic Mbit/s) > $RATE * 2000"
	check "two planes give two planes' rate" holds \
		"($(figure rest planes-2 mpnic Mbit/s) + $RATE * 700) / ($RATE * 1000) == 2"
	check "the fault stalls a bond, and not mpnic" holds \
		"3 * $(figure rest failover bond 'during, Mbit/s') < 2 * $(figure rest failover mpnic 'during, Mbit/s')"
	check "small messages wait behind the bulk" holds \
		"$(figure rest small-beside-bulk bond 'p99 round trip, ms') > 3000"
	check "three plots say that this is no hardware" \
		equal "$(grep -l 'emulated links' "$TMP"/rest-*.svg | wc -l)" 3
}

is_dropping()
{
	[[ $(tc -n h2 filter show dev q1 ingress) ]]
}

# strike SIGNAL DEVICE [ROW CONDITION]: in mid-fault, to the process group, as a terminal does.
strike()
{
	local pid

	set -m
	"${BENCH[@]}" --yes --only "$2" --seconds 5 one "$ALL" two "$FAR" "${3-failover}" >"$TMP/struck" 2>&1 &
	pid=$!
	set +m
	wait_for 90 "${4-is_dropping}" || { cat "$TMP/struck"; return 1; }
	kill -"$1" -- "-$pid"
	not wait "$pid"
}

part_interrupts()
{
	check "a bond's run is interrupted" strike INT bond
	check "it says that the ports are back" matches "$(<"$TMP/struck")" \
		'one: the ports are as they were.two: the ports are as they were'
	check "and they are" unchanged
	check "a report in this directory says so too" matches "$(cat mpnic-trial-*.txt)" \
		': interrupted after .*two: the ports are as they were.*two, the receiver'
	check "a run of MPTCP is killed, with its ssh" strike KILL mptcp
	check "the hosts restore themselves" wait_for 60 unchanged
}

# A NIC's RDMA uses its port's address and link, but none of its queues or filters. So each
# port gets a twin for Soft-RoCE in the first namespace, on a plane of its own.
add_twins()
{
	local h p port

	modprobe rdma_rxe || return
	for p in "${PLANES[@]}"; do
		queue ip sw "link add roce$p up mtu 9000 type bridge"
		for h in 1 2; do
			port=${LETTER[h]}$p
			queue ip sw "link add to_$port up mtu 9000 master roce$p type veth" \
				"peer name $port mtu 9000 netns $$"
			RDMA_LENT+=("$port")
		done
	done
	queue_run && treat_as_foreign "${RDMA_LENT[@]}" || return
	for port in "${RDMA_LENT[@]}"; do
		tc qdisc add dev "$port" root netem rate "${RATE}mbit" &&
			rdma link add "rxe_$port" type rxe netdev "$port" || return
	done
	for h in 1 2; do
		spawn "$h" ip -o monitor link address > >(mimic | ip -force -batch - 2>/dev/null)
	done
}

mimic()
{
	local line

	while read -r line; do
		if [[ $line =~ ^(Deleted )?[0-9]+:\ ([pq][0-3])\ +inet\ (198\.18[^ ]*) ]]; then
			line=${BASH_REMATCH[1]:+del}
			echo "addr ${line:-replace} ${BASH_REMATCH[3]} dev ${BASH_REMATCH[2]}"
		elif [[ $line =~ ^[0-9]+:\ ([pq][0-3])[@:][^\<]*\<([^\>]*) ]]; then
			[[ ${BASH_REMATCH[2]} == *,UP* ]] && line=up || line=down
			echo "link set ${BASH_REMATCH[1]} $line"
		fi
	done
}

is_unplugged()
{
	[[ $(</sys/class/net/q1/operstate) == down && $(ip -n h2 -br link show mpbench0 2>&1) == *UP* ]]
}

plugin_figure()
{
	figure rdma "plugin-$1" "$2" "${3-Mbit/s}"
}

# The receiver's benchmark gets a plugin that spoils a message, if one at a time is in flight.
spoil_data()
{
	mkdir "$TMP/bin"
	ln -s "$B/mpctl" "$TMP/bin"
	printf '%s\n' '#!/bin/sh' "[ \"\$4\" != --bind ] || export TAMPER=flip \\" \
		"TAMPER_PLUGIN=$B/libnccl-net-mpnic.so NCCL_NET_PLUGIN=$B/tools/libnccl-net-tamper.so" \
		"exec $B/mpnic-rdma-bench \"\$@\"" >"$TMP/bin/mpnic-rdma-bench"
	chmod +x "$TMP/bin/mpnic-rdma-bench"
}

part_plugin()
{
	defer rdma_down
	add_twins || die "cannot set up Soft-RoCE"
	check "the plugin's rows run" "${BENCH[@]}" --yes --save "$TMP/rdma" --seconds 4 --tc 104 \
		one "$ALL" two "$FAR" 'plugin-*'
	tap_note "$(sed '/^one, the/,$d' "$TMP/rdma.txt")"
	check "one port gives one plane's rate" holds \
		"($(plugin_figure healthy port) + $RATE * 500) / ($RATE * 1000) == 1"
	check "all give more, also with small messages" holds \
		"$(plugin_figure healthy mpnic) > $RATE * 2000 && $(plugin_figure 8k mpnic) > $RATE * 1500"
	check "one message at a time is timed" holds "$(plugin_figure latency mpnic 'us per message') > 0"
	check "a job goes on without the plane" holds \
		"$(plugin_figure carrier mpnic 'during, Mbit/s') / ($RATE * 1700) == 1"
	check "the report says that this is Soft-RoCE" matches "$(<"$TMP/rdma.txt")" \
		'RDMA \(q3\) +rxe_q3:1 \(Soft-RoCE\)'
	check "a run is interrupted while the link is down" strike INT mpnic plugin-carrier is_unplugged
	check "the ports are restored" unchanged
	spoil_data
	check "wrong data fails its row, and the runs stop when the time is up" refused 'no time' \
		--yes --save "$TMP/bad" --path "$TMP/bin" --runs 30 --minutes 1 --only port \
		one "$ALL" two "$FAR" plugin-latency
	check "the report has both" matches "$(<"$TMP/bad.txt")" \
		'rows that failed.*of 30 runs did not fit into 1 min.*run 1: two: messages that arrived wrong'
}

# on_cards COMMAND...: of the agent, where eth0 and eth1 are one ConnectX in RoCE LAG, and
# eth2 is another card.
on_cards()
(
	local part

	for part in check rdma inventory; do
		# shellcheck source=/dev/null
		ME=1 . "$SELFTESTS/bench/hosts/$part.sh"
	done
	IFS=, read -ra PORTS <<<"$1"
	# shellcheck disable=SC2034
	NET=$TMP/sys/net RDMA=$TMP/sys/rdma
	"${@:2}"
)

part_cards()
{
	local sys=$TMP/sys

	mkdir -p "$sys"/{net/{eth{0,1,2},bond0},0000:18:00.{0/infiniband/mlx5_bond_0,1}} \
		"$sys"/{0000:3b:00.0/infiniband/mlx5_2,rdma/mlx5_{bond_0,2}/ports/1/gid_attrs/ndevs}
	ln -s ../../0000:18:00.0 "$sys/net/eth0/device"
	ln -s ../../0000:18:00.1 "$sys/net/eth1/device"
	ln -s ../../0000:3b:00.0 "$sys/net/eth2/device"
	ln -s ../bond0 "$sys/net/eth0/master"
	ln -s ../bond0 "$sys/net/eth1/master"
	echo bond0 >"$sys/rdma/mlx5_bond_0/ports/1/gid_attrs/ndevs/0"
	echo eth2 >"$sys/rdma/mlx5_2/ports/1/gid_attrs/ndevs/0"
	echo 28.39.1002 >"$sys/rdma/mlx5_2/fw_ver"
	echo 1 >"$sys/0000:3b:00.0/numa_node"
	check "two ports of one card are seen to risk RoCE LAG" \
		equal "$(on_cards eth0,eth2,eth1 lag_ports)" 'eth0 and eth1'
	check "and those of two cards are not" equal "$(on_cards eth1,eth2 lag_ports)" ''
	check "a port in RoCE LAG has its bond's RDMA device" equal "$(on_cards eth1,eth2 rdma_devices)" \
		$'eth1: RDMA device mlx5_bond_0:1\neth2: RDMA device mlx5_2:1'
	check "a card's NUMA node and firmware are noted" matches "$(on_cards eth1,eth2 inventory)" \
		'NUMA node \(eth2\) +1.*RDMA \(eth2\) +mlx5_2:1 28.39.1002'
}

is_taken()
{
	[[ $(ip -n h1 link show p1) != *master* ]]
}

part_losses()
{
	{ wait_for 90 is_taken && ip -n h1 link del br0; } &
	check "crossed planes are named, and so is a master that went meanwhile" refused \
		'plane 0 does not join the hosts.*one: lost: p1: .*master br0.*two: the ports are as' \
		--yes --only port one p0,p1 two q1,q0 tcp-healthy
	check "which bars the next run" refused 'could not restore them' --yes one "$ALL" two "$FAR"
}

cd "$TMP" || exit
fabric_up over=none rate=$RATE queue=100
{ start_sshd && dress_ports; } || die "cannot set up the hosts"
nap 2
settings >"$TMP/before"
for part in ${MPNIC_PARTS:-refusals cards devices rows interrupts plugin losses}; do
	"part_$part"
done
tap_done
