#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: run.sh [SUITE...]
#
# Run Linux's selftests on a veth pair and then on a pair of mpnic devices, and
# count. It fails if the counts differ, or if a suite gives no result.
#
#   namespace near                              namespace near or far
#     mp0 (mp2) ===== two planes, in namespaces of their own ===== mp1 (mp3)
# shellcheck source=selftests/lib/base.sh
. "$(dirname "$0")/../lib/base.sh"

SUITES=(ping stats csum local_termination bridge_vlan_aware bridge_vlan_unaware udpgso_bench)
KSFT=$MPNIC_LINUX/tools/testing/selftests

# pair KIND N NETNS: devices mpN in near and mpN+1 in NETNS, joined as by a cable.
pair()
{
	local a=$2 b=$(($2 + 1)) end plane

	if [[ $1 == veth ]]; then
		ip -n near link add "mp$a" type veth peer name "mp$b" netns "$3"
		return
	fi
	for end in "$a" "$b"; do
		ip netns add "ports$end"
		on "ports$end" sysctl -q net.ipv6.conf.default.accept_dad=0
	done
	for plane in p0 p1; do
		ip -n "ports$a" link add $plane up mtu 9000 type veth peer name $plane mtu 9000 netns "ports$b"
		ip -n "ports$b" link set $plane up
	done
	on "ports$a" mpctl create "mp$a" p0 p1 --mtu 1500 --no-key
	on "ports$b" mpctl create "mp$b" p0 p1 --mtu 1500 --no-key
	ip -n "ports$a" link set "mp$a" netns near
	ip -n "ports$b" link set "mp$b" netns "$3"
}

two_hosts()
{
	pair "$1" 0 far
	queue ip near "addr add 192.0.2.1/24 dev mp0"
	queue ip near "addr add 2001:db8::1/64 dev mp0 nodad"
	queue ip near "link set mp0 up"
	queue ip far "addr add 192.0.2.2/24 dev mp1"
	queue ip far "addr add 2001:db8::2/64 dev mp1 nodad"
	queue ip far "link set mp1 up"
	queue_run
	wait_for 30 on near ping -c 1 -W 1 2001:db8::2 >/dev/null
}

# Some releases have a csum.py that needs remote_ifname, and a library without it.
driver_test()
{
	two_hosts "$1"
	on near env -C "$KSFT/drivers/net/${2%/*}" NETIF=mp0 REMOTE_TYPE=netns REMOTE_ARGS=far \
		LOCAL_V4=192.0.2.1 REMOTE_V4=192.0.2.2 LOCAL_V6=2001:db8::1 REMOTE_V6=2001:db8::2 \
		python3 -c 'import lib.py, runpy, sys
lib.py.NetDrvEpEnv.remote_ifname = "mp1"
runpy.run_path(sys.argv[1], run_name="__main__")' "$KSFT/drivers/net/$2"
}

# "ip netns exec" would hide the cgroups that "ip vrf exec" needs.
forwarding_test()
{
	pair "$1" 0 near
	pair "$1" 2 near
	PATH=$TMP/bin:$PATH env -C "$KSFT/net/forwarding" \
		nsenter --net=/run/netns/near "./$2" mp0 mp1 mp2 mp3
}

listens()
{
	[[ $(on far ss -Hlntu 'sport = :8000' | wc -l) == 2 ]]
}

# udpgso_bench.sh knows only the loopback device, so its cases are run here by hand.
udpgso_bench()
{
	local to options result

	two_hosts "$1"
	for to in '-4 -D 192.0.2.2' '-6 -D 2001:db8::2'; do
		for options in -t '-t -z' '' '-S 0'{,' -z',' -T'}  '-S 0 '{-z,-T,'-T -z'}' -a'; do
			spawn far "$KSFT/net/udpgso_bench_rx"
			spawn far "$KSFT/net/udpgso_bench_rx" -t
			wait_for 30 listens
			result=ok
			# shellcheck disable=SC2086
			on near "$KSFT/net/udpgso_bench_tx" -M 100 $to $options || result='not ok'
			echo "$result - $to $options"
			reap
		done
	done
}

# tally SUITE KIND: print how many cases passed, failed, were skipped, and failed as expected.
tally()
{
	local log=$MPNIC_RESULTS/linux-$1-$2.log

	ip netns add near
	ip netns add far
	case $1 in
	ping | stats) driver_test "$2" "./$1.py" ;;
	csum) driver_test "$2" hw/csum.py ;;
	udpgso_bench) udpgso_bench "$2" ;;
	*) forwarding_test "$2" "$1.sh" ;;
	esac &>"$log"
	ip -all netns delete
	awk '/^ok .*# SKIP|^TEST:.*\[SKIP\]/ { skip++; next }
	     /^ok .*# XFAIL|^TEST:.*\[XFAIL\]/ { xfail++; next }
	     /^ok |^TEST:.*\[ OK \]/ { pass++ }
	     /^not ok |^TEST:.*\[FAIL\]/ { fail++ }
	     END { printf "%d/%d/%d/%d", pass, fail, skip, xfail }' "$log"
}

for suite; do
	[[ " ${SUITES[*]} " == *" $suite "* ]] || die "no suite is called $suite; there are: ${SUITES[*]}"
done
(($#)) || set -- "${SUITES[@]}"
modprobe mpnic || exit
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir "$TMP/bin"
ln -s "$SELFTESTS/linux/mtools.sh" "$TMP/bin/msend"
ln -s "$SELFTESTS/linux/mtools.sh" "$TMP/bin/mreceive"

status=0
printf '%-20s %-14s %s\n' pass/fail/skip/xfail veth mpnic
for suite; do
	veth=$(tally "$suite" veth)
	mpnic=$(tally "$suite" mpnic)
	printf '%-20s %-14s %s\n' "$suite" "$veth" "$mpnic"
	[[ $veth == "$mpnic" && $veth != 0/0/0/0 ]] || status=1
done
echo "The logs are $MPNIC_RESULTS/linux-*.log"
exit "$status"
