#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hosts.sh between two namespaces, each with an sshd. scripts/lab/hosts-test.sh runs this.
#
#   sw: hosts.sh --- ssh1 ... mgmt  h1  p0-p3 === four planes === p0-p3  h2  mgmt ... ssh2
#
# usage: [MPNIC_PARTS='refusals devices rows interrupts losses'] test.sh
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../../lib/test.sh"

[[ ${MPNIC_SSHD-} && ${MPNIC_CLOCK-} ]] || die "this adds users; run it with scripts/lab/hosts-test.sh"
ALL=p0,p1,p2,p3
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
	link add bond7 up mtu 9000 type bond mode active-backup
	link set p2 down
	link set p3 down
	link set p3 master bond7
	link set p2 master bond7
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
	pgrep -lx 'iperf3|ping'
	compgen -G '/run/mpnic-bench.*'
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
	check "lists of ports must be as long" refused 'one has 4 ports, but two has 2' one "$ALL" two p0,p1
	check "an unprivileged user is refused" refused 'plain is not root' --yes one "$ALL" plain@two "$ALL"
	check "so are missing tools and ports, and the port under the ssh session" refused \
		'one: mpctl is missing.*one: wire carries this ssh session.*two: there is no port p9' \
		--yes --path /nowhere one p0,wire two p0,p9
	check "and one host named twice" refused 'are the same host' --yes one "$ALL" one "$ALL"
	check "without --yes it only warns" refused 'Bonding takes the ports over.*add --yes' \
		one "$ALL" two "$ALL"
	reap "$changes"
	check "none of which touched a port" equal "$(<"$TMP/changes")" ''

	ip -n h1 -batch - <<-END
	nexthop add id 1 via 203.0.113.9 dev p0
	link add link p0 name upper0 type macvlan
	END
	check "what could not be put back is refused" refused \
		'p0 has nexthop objects.*upper0 stands on p0' --yes one "$ALL" two "$ALL"
	ip -n h1 -batch - <<<$'nexthop del id 1\nlink del upper0'
}

part_devices()
{
	local device

	check "one flow runs over each device, also through sudo" \
		"${BENCH[@]}" --yes --save "$TMP/one" one "$ALL" sudoer@two "$ALL" tcp-healthy
	tap_note "$(<"$TMP/one.txt")"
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
		one "$ALL" two "$ALL" tcp-8-flows planes-2 small-beside-bulk failover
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
	[[ $(tc -n h2 filter show dev p1 ingress) ]]
}

# strike SIGNAL DEVICE: in mid-fault, to the process group, as a terminal does.
strike()
{
	local pid

	set -m
	"${BENCH[@]}" --yes --only "$2" --seconds 5 one "$ALL" two "$ALL" failover >"$TMP/struck" 2>&1 &
	pid=$!
	set +m
	wait_for 90 is_dropping || { cat "$TMP/struck"; return 1; }
	kill -"$1" -- "-$pid"
	not wait "$pid"
}

part_interrupts()
{
	check "a bond's run is interrupted" strike INT bond
	check "it says that the ports are back" matches "$(<"$TMP/struck")" \
		'one: the ports are as they were.two: the ports are as they were'
	check "and they are" unchanged
	check "a run of MPTCP is killed, with its ssh" strike KILL mptcp
	check "the hosts restore themselves" wait_for 60 unchanged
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
		--yes --only port one p0,p1 two p1,p0 tcp-healthy
	check "which bars the next run" refused 'could not restore them' --yes one "$ALL" two "$ALL"
}

fabric_up over=none rate=$RATE queue=100
{ start_sshd && dress_ports; } || die "cannot set up the hosts"
nap 2
settings >"$TMP/before"
for part in ${MPNIC_PARTS:-refusals devices rows interrupts losses}; do
	"part_$part"
done
tap_done
