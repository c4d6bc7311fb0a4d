#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs in the guests of scripts/lab/install-test.sh, where mpnic is already installed.
#
#   this host, under mpnicd                namespace peer, by mpctl
#     mp0 10.100.0.1   p0..3 ------------- p0..3   mp0 10.100.0.2
#     q0  10.200.0.1   q0..1 ------------- q0..1   q0  10.200.0.2, accelerated by mp1
#
# deb.sh, rpm.sh and source.sh each give test_start, test_upgrade, test_failures, remove
# and test_end.
# shellcheck source=selftests/lib/base.sh
. "$(dirname "$0")/../lib/base.sh"
# shellcheck source=selftests/lib/tap.sh
. "$SELFTESTS/lib/tap.sh"

PEER=10.100.0.2
ACCELERATED=10.200.0.2
HEADERS=/lib/modules/$(uname -r)/build

daemon_pid()
{
	systemctl show -P MainPID mpnicd
}

# loads COMMAND...: it works, although the module is not loaded.
loads()
{
	rmmod mpnic && "$@" && [[ -d /sys/module/mpnic ]]
}

cable()
{
	local port

	ip netns add peer
	ln -s /proc/1/ns/net /run/netns/host
	for port in p{0..3} q{0,1}; do
		queue ip host "link add $port up type veth peer name $port netns peer"
		queue ip peer "link set $port up"
	done
	queue ip host "addr add 10.200.0.1/24 dev q0"
	queue ip peer "addr add $ACCELERATED/24 dev q0"
	queue_run
}

peer_up()
{
	ip -n peer addr add "$PEER/24" dev mp0 && ip -n peer link set mp0 up
}

replies()
{
	grep -c 'bytes from' "$TMP/ping.$1"
}

replies_pass()
{
	(($(replies "$1") > $2))
}

# pinging ADDRESS COMMAND...: it succeeds under 20 pings a second, which are all answered
# once and in order, from before it began until after it ended.
pinging()
{
	spawn host stdbuf -oL ping -n -i 0.05 "$1" >"$TMP/ping.$1"
	local pid=$PID

	wait_for 30 replies_pass "$1" 10 && "${@:2}" &&
		wait_for 30 replies_pass "$1" $(($(replies "$1") + 20))
	local status=$?

	reap "$pid"
	((!status)) && awk -F 'icmp_seq=' 'NF > 1 && $2 + 0 != ++n { print; exit 1 }' "$TMP/ping.$1"
}

undisturbed()
{
	pinging "$PEER" "$@"
}

without_headers()
{
	mv "$HEADERS" "$HEADERS.away"
	"$@"
	local status=$?

	mv "$HEADERS.away" "$HEADERS"
	return "$status"
}

# A reloaded module, or a device that was made again, would change this.
running()
{
	stat -c %i /sys/module/mpnic
	cat /sys/class/net/mp0/{ifindex,carrier_changes}
	systemctl is-active mpnicd
}

network()
{
	ip -o link
	ip -o addr
	ip route show table all
	ip rule
	tc qdisc
	tc filter show dev q0 ingress
	tc filter show dev q0 egress
	grep -r . /proc/sys/net/ipv4/conf/q0
}

is_accelerated()
{
	ping -c 1 -W 1 "$ACCELERATED" && mpctl why mp1 "$ACCELERATED" | grep 'is accelerated'
}

# The socket takes SOCK_SEQPACKET, and the daemon hangs up on a job that it does not admit.
job_is_admitted()
{
	# shellcheck disable=SC2016
	setpriv --reuid=nobody --regid=nogroup --clear-groups perl -MSocket -e '
		socket(S, AF_UNIX, SOCK_SEQPACKET, 0);
		connect(S, pack_sockaddr_un("/run/mpnic/jobs.sock")) or die "$!\n";
		vec($fds, fileno(S), 1) = 1;
		select($fds, undef, undef, 3) and die "the daemon hung up\n"'
}

test_boot()
{
	check "the module is loaded at boot" test -d /sys/module/mpnic
	check "the daemon starts at boot" systemctl is-active mpnicd
	check "no unit failed" equal "$(systemctl list-units --failed --no-legend 'mpnic*' 2>&1)" ''
}

test_loading()
{
	systemctl stop mpnicd
	check "ip link add loads the module" loads ip link add type mpnic
	check "mpctl create wants a key" refuses 'mpctl key new' on peer mpctl create mp0 p0 p1 p2 p3
	check "which that command makes" mpctl key new
	check "mpctl create loads the module" loads on peer mpctl create mp0 p0 p1 p2 p3
}

test_main_job()
{
	peer_up
	printf '[Device]\nPorts=p{0..3}\nAddress=10.100.0.1/24\n' >/etc/mpnic/mp0.conf
	systemctl start mpnicd
	check "a device from a file reaches the peer" wait_for 60 ping -c 1 -W 1 "$PEER"
	check "mpctl finds it healthy" wait_for 60 mpctl check
	check "nothing is lost when a plane dies silently" undisturbed tc -n peer -batch - <<-END
		qdisc add dev p1 clsact
		filter add dev p1 ingress matchall action drop
		filter add dev p1 egress matchall action drop
	END
	check "mpctl notices" wait_for 60 refuses DEGRADED mpctl check
	tc -n peer qdisc del dev p1 clsact
}

test_plugin()
{
	check "the loader finds the plugin" matches "$(ldconfig -p)" libnccl-net-mpnic.so
	check "it loads, and says that this host has no RDMA device" \
		refuses 'NET/mpnic: .*no RDMA device' timeout 30 mpnic-rdma-bench --time 1 localhost
	check "a user's job reaches the daemon in its sandbox" job_is_admitted
}

test_removal()
{
	local before

	before=$(network)
	on peer mpctl create mp1 q0 q1 --fabric-id 1
	on peer mpctl set mp1 --accelerate 10.200.0.0/24
	ip -n peer link set mp1 up
	printf '[Device]\nPorts=q0 q1\nFabricId=1\nAccelerate=10.200.0.0/24\n' >/etc/mpnic/mp1.conf
	systemctl reload mpnicd
	check "a second device accelerates a port's address" wait_for 60 is_accelerated

	check "removing loses nothing on either" undisturbed pinging "$ACCELERATED" remove
	tap_note "$(replies "$PEER") pings were answered meanwhile"
	check "the network is as before it was accelerated" diff <(echo "$before") <(network)
	check "the daemon is stopped" equal "$(daemon_pid)" 0
	check "no file is left" equal "$(find /usr /etc/systemd /var/lib/{dkms,prometheus} \
		-iname '*mpnic*' -o -name 'mpctl*')" ''
	check "the configuration and the key are kept" \
		test -s /etc/mpnic/mp0.conf -a -s /etc/mpnic/fabric.key
}

# shellcheck source=/dev/null
. "$SELFTESTS/install/$(</srv/way).sh"
cable
test_boot
test_start
test_loading
test_main_job
test_plugin
pid=$(daemon_pid)
was_running=$(running)
test_upgrade
check "a new daemon runs" holds "$(daemon_pid) != $pid && $(daemon_pid)"
test_failures
check "the module and its device were left alone throughout" equal "$(running)" "$was_running"
test_removal
test_end
tap_done
