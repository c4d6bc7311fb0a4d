#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The device works in a container while its ports stay outside, is managed from
# outside, and comes back. Reading needs no privilege; changing does.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

powerless()
{
	on 1 setpriv --bounding-set=-net_admin,-net_raw,-sys_admin,-sys_module "$@"
}

inside()
{
	nsenter --target "$CONTAINER" --user --preserve-credentials --net "$@"
}

start_container()
{
	spawn 1 unshare --map-root-user --net sh -c 'echo ready; exec sleep 1000' >"$TMP/container"
	CONTAINER=$PID
	wait_for 10 has_text "$TMP/container" ready && ip netns attach hbox "$CONTAINER"
}

move_in()
{
	ip -n h1 link set mp0 netns hbox &&
		inside ip -batch - <<<"addr add ${ADDR[1]}/24 dev mp0"$'\n'"link set mp0 up" &&
		wait_for 15 reaches hbox 2
}

fails_over()
{
	fault_queue blackhole && isolates isolated paced from=hbox
}

end_container()
{
	spawn 2 ping -q -i 0.01 "${ADDR[1]}" >/dev/null
	ip netns del hbox && reap "$CONTAINER" && wait_for 20 ip -n h1 link show mp0 && reap
}

works_again()
{
	address_device 1 && queue_run && wait_for 15 reaches 1 2 && paced
}

drains_from_outside()
{
	on 1 mpctl drain mp0 2 && plane_is 1 2 drained && on 1 mpctl undrain mp0 2
}

no_changes_without_privilege()
{
	local change words

	for change in "create mp1 p0 --fabric-id 1" "delete mp0" "set mp0 --host-bits 8" \
		"plane del mp0 0" "plane add mp0 lo" "peer add mp0 198.18.0.9" "drain mp0 0" \
		"undrain mp0 0"; do
		read -ra words <<<"$change"
		rejects 5 'root|CAP_NET_ADMIN' powerless mpctl "${words[@]}" || return
	done
	status_is 1 planes_up 4 && not ip -n h1 link show mp1
}

own_device_refused()
{
	inside ip link add v0 type veth peer name v1 &&
		rejects 5 'root|CAP_NET_ADMIN' inside "$TMP/mpctl" create mp1 v0 &&
		refuses 'permitted|CAP_NET_ADMIN' inside ip link add mp1 type mpnic
}

remove_box()
{
	[[ ! -e /run/netns/hbox ]] || ip netns del hbox
}

fabric_up variant=switched
defer remove_box
# The container's root may not be able to enter the build directory.
cp "$(command -v mpctl)" "$TMP"

check "status needs no privilege" matches "$(powerless mpctl status)" 'mp0.*p3'
check "peers needs no privilege" matches "$(powerless mpctl peers)" h2
check "every change does, and says so" no_changes_without_privilege

start_container || die "cannot start a container"
check "a container's root cannot make a device of its own" own_device_refused
check "the device works after moving to a container" move_in
check "its ports' namespace still sees it" status_is 1 moved true
check "and manages it" drains_from_outside
check "the container can read it" matches "$(inside "$TMP/mpctl" status)" mp0
check "and probe, as it hears the answers too" wait_for 40 inside "$TMP/mpctl" ping h2 --count 3
check "but not change it" rejects '[15]' . inside "$TMP/mpctl" drain mp0 2
check "it loses nothing to a dead plane there" fails_over
check "it returns when the container ends under traffic" end_container
check "and works again" works_again
tap_done
