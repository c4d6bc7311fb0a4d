#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# mpnicd makes a device from a file, keeps it so, and survives bad input.
#
#   h1: mpnicd and mp0.conf === 4 planes, with IPv4 addresses === h2: made by mpctl
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

write_config()
{
	configure 1 mp0.conf '[Device]' 'Ports=p*' "KeyFile=$TMP/key" \
		DerivedAddress=198.18.100.0/24 "$@"
}

# planes_are HOST 'NUMBER=PORT:STATE ...'
planes_are()
{
	local got='' i

	json_from on "$1" mpctl status mp0 -j 2>/dev/null || return
	for ((i = 0; i < 32; i++)); do
		set -- "$1" "$2" "devices.0.planes.$i"
		[[ -v JSON[$3.state] ]] && got+="${JSON[$3.plane]}=${JSON[$3.port_name]}:${JSON[$3.state]} "
	done
	[[ $got == "$2 " ]]
}

has_addresses()
{
	matches "$(ip -n h1 -4 -br addr show mp0)" "[A-Z] +$1 *\$"
}

time_of()
{
	sed -n "s/.*\"time_ms\":\([0-9]*\),.*$1.*/\1/p" "$TMP/h1/run/history.jsonl"
}

# add_port PLANE NAME: as if host 1's driver had just been loaded.
add_port()
{
	queue ip sw "link add h1p$1 up mtu 9000 master br$1 type veth peer name $2 mtu 9000 netns h1"
	queue ip h1 "link set $2 up"
	queue_run
}

(umask 077 && echo 00112233445566778899aabbccddeeff >"$TMP/key")
fabric_up over=none underlay=4 variant=bare
load_module || die "cannot load the module"
mpnic_up 2 --key-file "$TMP/key" || die "cannot set up host 2"
ALL_UP='0=p0:up 1=p1:up 2=p2:up 3=p3:up'

ip -n h1 link del p1
configure 1 late.conf '[Device]' 'Ports=absent p0' FabricId=6
write_config Address=10.1.0.1/24 Address=10.1.0.2/24 'Peers=198.18.0.2 198.18.0.4'
daemon_start 1
check "a file makes the device, with its key and a derived address" wait_for 40 reaches 1 2
add_port 1 p1
check "a port that appears late takes its place" eventually planes_are 1 "$ALL_UP"
check "a device whose first port never comes is made without it" eventually logged 1 'Created late'
check "but only after a wait" holds "$(time_of 'Created late') - $(time_of Started) > 4000"
rm "$TMP/h1/etc/late.conf"
check "the peer is listed" matches "$(on 1 mpctl peer list mp0)" 198.18.0.4
check "this host is not" not matches "$(on 1 mpctl peer list mp0)" 198.18.0.2
check "a second daemon is refused" refuses "another mpnicd .process ${DAEMON[1]}" as_host 1 on 1 mpnicd

printf 'link set p3 down\nlink set p3 name east\nlink set east up\n' | ip -n h1 -batch -
daemon_reload 1
ip -n h1 link del late
check "a renamed port keeps its plane" eventually planes_are 1 "${ALL_UP/p3/east}"
on 1 mpctl drain mp0 2 --reason 'bent cable' >/dev/null
check "a drain is logged" eventually logged 1 'plane 2 .p2. was drained by root: bent cable'
printf 'link del p2\nlink del east\n' | ip -n h1 -batch -
check "a missing port is blamed" eventually verdict_is 1 3 local-port no-port
add_port 2 p2
add_port 3 west
ip -n h1 -batch - <<<$'link set west down\nlink set west name p3\nlink set p3 up'
check "reloaded drivers' ports come back, drained as they were" \
	eventually planes_are 1 "${ALL_UP/2:up/2:drained}"

ip -n h1 addr add 10.9.0.1/24 dev mp0
write_config Address=10.1.0.2/24 MTU=8000
queue sh 1 "kill -HUP ${DAEMON[1]}"
check "a reload loses nothing" sparse
KEPT='(10.1.0.2/24 |198.18.100.2/24 |10.9.0.1/24 ){3}'
check "it removes the address that left the file, and no other" wait_for 40 has_addresses "$KEPT"
check "it sets the MTU" matches "$(ip -n h1 link show mp0)" 'mtu 8000'

check "the host is online" wait_for 40 test -e "$TMP/h1/run/online"
printf '%s\n' 'netns h1' 'sysctl ipv6/conf/mp0/'{accept_dad\ 1,dad_transmits\ 999} | nsbatch
write_config Address=10.1.0.2/24 Address=fd00:9::1/64
daemon_reload 1
check "but not while an IPv6 address is tentative" test ! -e "$TMP/h1/run/online"
configure 1 a.conf '[Device]' Name=mp0 Ports=p0
daemon_reload 1
check "a new file that claims a running device is the one refused" \
	logged 1 'a.conf:2: the device mp0 is configured twice'
check "and takes no plane from it" planes_are 1 "${ALL_UP/2:up/2:drained}"
rm "$TMP/h1/etc/a.conf"

write_config Address=10.2.0.1/24 FabrikId=1
configure 1 other.conf '[Device]' Ports=p0 FabricId=5
daemon_reload 1
check "a misspelt key gets its file, line and the nearest" \
	logged 1 'mp0.conf:6: unknown key "FabrikId"; the nearest is FabricId'
check "the running state is kept" has_addresses "$KEPT"
check "another file is applied all the same" ip -n h1 link show other up
write_config Address=10.2.0.1/24 FabricId=1
daemon_reload 1
check "a change of fabric id is refused" logged 1 'mp0.conf:6: mp0 runs with FabricId=0'
write_config Address=10.2.0.1/24
chmod 644 "$TMP/key"
daemon_reload 1
check "a key that others can read is refused" logged 1 'other users can read the key file'
check "neither was half applied" has_addresses "$KEPT"
chmod 600 "$TMP/key"

write_config Ports= 'Ports=p0 - p2 p3'
daemon_stop 1
check "the device outlives the daemon" wait_for 40 reaches 1 2
daemon_start 1
check "a restart applies what changed meanwhile" eventually planes_are 1 '0=p0:up 2=p2:drained 3=p3:up'
check "and takes back the addresses that it once gave" \
	has_addresses '(198.18.100.2/24 |10.9.0.1/24 ){2}'

rm "$TMP/h1/etc/other.conf"
write_config FabricId=1
daemon_reload 1
ip -n h1 link del mp0
check "a deleted device is made anew, with the fabric id that was refused" \
	eventually planes_are 1 "${ALL_UP/2:up/2:drained}"
check "which it now has" equal "${JSON[devices.0.fabric_id]}" 1
modprobe -r mpnic
check "the daemon outlives the module" eventually logged 1 '(is gone.*Created mp0.*){2}'
overflow 1 p0
modprobe -r mpnic
kill -CONT "${DAEMON[1]}"
check "even if the news is lost in an overflow" eventually logged 1 '(is gone.*Created mp0.*){3}'

daemon_stop 1
modprobe -r mpnic
on 1 mpctl create mp0 "${PORTS[@]}" --fabric-id 1 >/dev/null
daemon_start 1
check "with module, device and daemon all new, the drain is back" \
	eventually planes_are 1 "${ALL_UP/2:up/2:drained}"
queue ip 1 "link set mp0 netns h2 name eth0"
queue_run
daemon_stop 1
daemon_start 1
check "a device in a container is still known by its file" \
	publishes 1 '"problems":\[\],"devices":\[[^]]*"ifname":"mp0"'
ip -n h2 link set eth0 netns h1 name mp0
daemon_stop 1
on 1 mpctl undrain mp0 2 >/dev/null
daemon_start 1
check "an undrain while the daemon was stopped stands" eventually planes_are 1 "$ALL_UP"

daemon_stop 1
mount -t tmpfs -o size=8k full "$TMP/h1/state"
defer umount -l "$TMP/h1/state"
echo '{"version": 1, "dra' >"$TMP/h1/state/drains.json"
head -c 4096 /dev/zero >"$TMP/h1/state/filler"
modprobe -r mpnic
echo 'install mpnic /bin/false' | install -D /dev/stdin /run/modprobe.d/mpnic-test.conf
defer rm -f /run/modprobe.d/mpnic-test.conf
daemon_start 1
check "a missing module gets a message" logged 1 'the mpnic module is not loaded'
check "a damaged state file is set aside" logged 1 'set aside as [^ ]*drains.json.damaged-1'
rm /run/modprobe.d/mpnic-test.conf
load_module
check "the device is made once the module is there" eventually planes_are 1 "$ALL_UP"
on 1 mpctl drain mp0 0 >/dev/null
check "a full disk gets a message" eventually logged 1 'cannot save the drains.*No space left'
fault carrier plane=3
check "and stalls nothing" eventually verdict_is 1 3 local-port carrier
check "today's history is kept all the same" grep 'plane 0 .p0. was drained' "$TMP/h1/run/history.jsonl"
rm "$TMP/h1/state/filler"
daemon_stop 1
check "the drain is saved once there is room" grep '"plane": *0' "$TMP/h1/state/drains.json"

mount -o remount,size=2m "$TMP/h1/state"
daemon_start 1
wait_for 40 test -s "$TMP/h1/state/history.jsonl"
head -c 2M /dev/zero >"$TMP/h1/state/filler" 2>/dev/null
on 1 mpctl drain mp0 1 >/dev/null
check "the saved history gives way to a drain" \
	wait_for 40 grep -q '"plane": *1' "$TMP/h1/state/drains.json"
daemon_stop 1
tap_done
