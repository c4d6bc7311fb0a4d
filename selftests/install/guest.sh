#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs in the guests of scripts/lab/install-test.sh, where mpnic is already installed.
#
#   this host, under mpnicd                namespace peer, by mpctl
#     mp0 10.100.0.1   p0..3 ------------- p0..3   mp0 10.100.0.2
# shellcheck source=selftests/lib/base.sh
. "$(dirname "$0")/../lib/base.sh"
# shellcheck source=selftests/lib/tap.sh
. "$SELFTESTS/lib/tap.sh"

PEER=10.100.0.2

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
	local plane

	ip netns add peer
	ln -s /proc/1/ns/net /run/netns/host
	for plane in 0 1 2 3; do
		queue ip host "link add p$plane up type veth peer name p$plane netns peer"
		queue ip peer "link set p$plane up"
	done
	queue_run
}

replies()
{
	grep -c 'bytes from' "$TMP/ping"
}

replies_pass()
{
	(($(replies) > $1))
}

# undisturbed COMMAND...: it succeeds under 50 pings a second, which are all answered
# once and in order, from before it began until after it ended.
undisturbed()
{
	spawn host stdbuf -oL ping -n -i 0.02 "$PEER" >"$TMP/ping"
	wait_for 30 replies_pass 10 && "$@" && wait_for 30 replies_pass $(($(replies) + 50))
	local status=$?

	reap "$PID"
	((!status)) && awk -F 'icmp_seq=' 'NF > 1 && $2 + 0 != ++n { print; exit 1 }' "$TMP/ping"
}

test_loading()
{
	check "the module is loaded at boot" test -d /sys/module/mpnic
	check "the daemon starts at boot" systemctl is-active mpnicd
	check "no unit failed" equal "$(systemctl list-units --failed --no-legend 'mpnic*' 2>&1)" ''
	systemctl stop mpnicd
	check "ip link add loads the module" loads ip link add type mpnic
	check "mpctl create wants a key" refuses 'mpctl key new' on peer mpctl create mp0 p0 p1 p2 p3
	check "which that command makes" mpctl key new
	check "mpctl create loads the module" loads on peer mpctl create mp0 p0 p1 p2 p3
}

test_main_job()
{
	ip -n peer addr add "$PEER/24" dev mp0
	ip -n peer link set mp0 up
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

upgrade_packages()
{
	check "DKMS signed the module" matches "$(modinfo -F signer mpnic)" DKMS
	check "mpctl sees no newer module yet" not matches "$(mpctl doctor 2>&1)" older
	check "upgrading loses nothing" undisturbed dpkg -i /srv/new/*.deb
	check "the new module is installed, and the old one runs" \
		equal "$(modinfo -F version mpnic)" "$(</sys/module/mpnic/version).1"
	check "mpctl says that the loaded module is older" matches "$(mpctl doctor 2>&1)" older
}

remove_packages()
{
	dpkg --purge mpnic-tools mpnic-dkms mpnic-nccl
}

reinstall()
{
	make -C /root/mpnic --assume-old=all install && systemctl daemon-reload &&
		systemctl restart mpnicd
}

upgrade_source()
{
	check "installing again loses nothing" undisturbed reinstall
}

remove_source()
{
	systemctl disable --now mpnicd && make -C /root/mpnic uninstall
}

way=$(</srv/way)
cable
test_loading
test_main_job
pid=$(daemon_pid)
"upgrade_$way"
check "a new daemon runs" holds "$(daemon_pid) != $pid && $(daemon_pid)"
check "removing loses nothing" undisturbed "remove_$way"
tap_note "$(replies) pings were answered meanwhile"
check "the daemon is stopped" equal "$(daemon_pid)" 0
check "no file is left" equal "$(find /usr /etc/systemd /var/lib/dkms -iname '*mpnic*' -o -name 'mpctl*')" ''
check "the configuration and the key are kept" test -s /etc/mpnic/mp0.conf -a -s /etc/mpnic/fabric.key
tap_done
