# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest that has the last release's Debian packages, and this commit's in /srv/new.
# shellcheck source=selftests/install/dkms.sh
. "$SELFTESTS/install/dkms.sh"

REASON='câble "B7", ticket 42'

install_module()
{
	dpkg -i /srv/new/mpnic-dkms_*.deb
}

remove()
{
	dpkg --purge mpnic-tools mpnic-dkms mpnic-nccl
}

old_peer()
{
	on peer mpctl create mp0 p0 p1 p2 p3 --fabric-id 7 --key-file /etc/mpnic/old.key && peer_up
}

drains()
{
	mpctl status mp0 -j |
		jq -c '[.devices[].planes[] | select(.drain) | .plane, .drain_reason, .drain_user, .drain_time]'
}

drains_are()
{
	equal "$(drains)" "$1"
}

plan_holds()
{
	mpctl cabling mp0 --expect /etc/mpnic/plan.csv
}

use_release()
{
	(umask 077 && openssl rand -hex 16 >/etc/mpnic/old.key)
	printf '%s\n' '[Device]' 'Ports=p{0..3}' FabricId=7 KeyFile=/etc/mpnic/old.key \
		'Address=10.100.0.1/24 ; ours' >/etc/mpnic/mp0.conf
	mkdir /etc/mpnic/mp0.conf.d
	printf '%s\r\n' '[Device]' MTU=1300 '[Policy]' MinPlanes=2 MaxHoldSec=10min \
		>/etc/mpnic/mp0.conf.d/site.conf
	printf '%s\n' 'Host;Port;Plane' "$HOSTNAME;p"{0\;0,1\;1,2\;2,3\;3} >/etc/mpnic/plan.csv
	old_peer && systemctl reload mpnicd && wait_for 60 ping -c 1 -W 1 "$PEER" &&
		wait_for 60 plan_holds && mpctl drain mp0 2 --reason "$REASON" &&
		wait_for 30 grep ticket /var/lib/mpnic/drains.json
}

reload_module()
{
	systemctl stop mpnicd && modprobe -r mpnic && systemctl start mpnicd && old_peer
}

# By the steps of the changelog.
test_start()
{
	local drains old

	check "the last release runs, with a key, a plan and a drain" use_release
	check "and a device without a key" eval 'ip link add spare up type veth &&
		mpctl create mp1 spare --udp-port 6090 && ip link set mp1 up'
	drains=$(drains)
	old=$(</sys/module/mpnic/version)
	check "mpctl sees no newer module yet" not matches "$(mpctl status 2>&1)" older
	cp -a /etc/mpnic "$TMP/etc"

	check "upgrading from it loses nothing" undisturbed dpkg -i /srv/new/*.deb
	check "the new module is installed" not equal "$(modinfo -F version mpnic)" "$old"
	check "mpctl says that the loaded one is older" matches "$(mpctl status 2>&1)" "$old, is older"
	mpctl check >"$TMP/health" 2>&1
	check "but gives Slurm no cause to drain the host" holds "$? != 2"
	tap_note "$(<"$TMP/health")"
	check "the new daemon runs beside it" matches "$(journalctl -u mpnicd)" \
		"Started, version $(modinfo -F version mpnic)"
	check "nobody says that the device without a key admits no peer" \
		not matches "$(mpctl status mp1 2>&1; mpctl -j status mp1)" 'admits no|no-key'
	check "the files are sound" mpnicd --check

	check "the module is reloaded" reload_module
	check "the device returns with its key and address" wait_for 60 ping -c 1 -W 1 "$PEER"
	check "and its other settings" json_is "$(mpctl status mp0 -j)" \
		".devices[0] | .version != \"$old\" and .has_key and .fabric_id == 7 and .mtu == 1300"
	check "and its policy" matches "$(mpnicd --print)" 'MinPlanes=2.*MaxHoldSec=600'
	check "the drain keeps its reason, user and time" wait_for 10 drains_are "$drains"
	check "which were not empty" json_is "$drains" '.[0] == 2 and (.[1] | test("ticket")) and all'
	check "the plan still holds" wait_for 60 plan_holds
	check "no file was changed" diff -r "$TMP/etc" /etc/mpnic

	mpctl undrain mp0 2
	rm -r /etc/mpnic/*
}

test_upgrade()
{
	local wait

	wait=$(systemctl show -P InvocationID mpnic-wait-online)
	check "installing the tools again loses nothing" undisturbed dpkg -i /srv/new/mpnic-tools_*.deb
	check "and does not wait for the devices" \
		equal "$(systemctl show -P InvocationID mpnic-wait-online)" "$wait"
}

test_end()
{
	check "purging took the daemon's state" test ! -e /var/lib/mpnic
	check "the tools install on a running system" dpkg -i /srv/new/mpnic-tools_*.deb
	check "which starts the daemon" systemctl is-active mpnicd
	check "and enables both units" \
		equal "$(systemctl is-enabled mpnicd mpnic-wait-online)" $'enabled\nenabled'
}
