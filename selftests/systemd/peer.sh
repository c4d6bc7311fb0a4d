#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: peer.sh start|stop
set -e

# At shutdown, note what is left once the network is down.
if [[ $1 == stop ]]; then
	{
		grep -qw /mnt /proc/mounts || echo unmounted
		[[ -e /run/systemd/units/invocation:mpnicd.service ]] || echo stopped
		ip -br link show mp0 up
	} >/srv/shutdown
	exit
fi

# Both hosts take it, the daemon from inside its sandbox.
[[ -e /etc/mpnic/fabric.key ]] || mpctl key new
ip netns add peer
ip netns exec peer sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad'
for plane in 0 1 2 3; do
	echo "link add rail$plane type veth peer name p$plane mtu 9000 netns peer"
done | ip -batch -
{
	printf 'link set %s up\n' lo p{0..3}
	echo "addr add 10.0.3.8/31 dev p0"
} | ip -n peer -batch -
ip netns exec peer mpctl create mp0 p0 p1 p2 p3 --fabric-id 7 --mtu 8800
ip -n peer -batch - <<-END
	addr add 10.100.3.8/16 dev mp0
	link set mp0 up
END
ln -sf /proc/1/ns/net /run/netns/host
