#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Who may do what, as Documentation/security.md has it. container.sh has root without
# capabilities, and packets.sh has strangers who claim to be no one else.
#
#   h2: a peer === h1: under test === h3: forge, in h2's name or of a later version
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

OTHER_KEY=f00102030405060708090a0b0c0d0e0f
NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# changes_nothing COMMAND...: the kernel itself refuses each request that COMMAND passes on.
changes_nothing()
{
	equal "$("$@" "$TMP/permits")" "permitted:"
}

# In a network namespace of its own, the user has every capability.
in_container()
{
	nsenter --target "$CONTAINER" --user --net "$@"
}

hand_over()
{
	spawn 1 "${NOBODY[@]}" unshare --map-root-user --net sh -c 'echo ready; exec sleep 1000' \
		>"$TMP/container"
	CONTAINER=$PID
	wait_for 10 has_text "$TMP/container" ready && ip -n h1 link set mp0 netns "$CONTAINER" &&
		in_container ip link set mp0 up
}

# keeps_its_place COUNTER OPTION...: forge tries for a session in host 2's name.
keeps_its_place()
{
	counters 1
	spawn 3 forge --node "$NODE" "${@:2}" >"$TMP/forge"
	wait_for 10 has_gained "$1" && reap && not has_text "$TMP/forge" ready &&
		path_of 1 2 0 address && equal "$VALUE" "$ADDRESS" && wait_for 10 reaches 1 2
}

has_gained()
{
	counters 1 && gained "$1"
}

later_peer_joins()
{
	spawn 3 forge --future "$TARGET" p0 p1 >"$TMP/forge"
	wait_for 10 has_text "$TMP/forge" ready && wait_for 10 later_peer_is_up && reap
}

later_peer_is_up()
{
	ask 1 peers mp0 forge0 && json_has devices.0.peers.0.paths.{0,1}.state=up
}

# is_taken KIND COUNTER
is_taken()
{
	local before

	counters 1
	before=${COUNT[$2]}
	peek 3 forge --future --count 20 --send "$1" --ask "${ADDR[1]}" "$TARGET" p0 p1 &&
		wait_for 10 has_reached "$2" $((before + 20))
}

has_reached()
{
	counters 1 && holds "${COUNT[$1]} >= $2"
}

none_was_faulted()
{
	counters 1 && equal "${COUNT[rx_drop_short]} ${COUNT[rx_drop_malformed]}" "0 0"
}

fabric_up over=none hosts=3 planes=2 variant=bare
load_module
{ mpnic_up 1 && mpnic_up 2 && wait_for 10 settled 1 2; } || die "cannot set up the hosts"
plane_of 1 0 addresses.0 && TARGET=$VALUE
path_of 1 2 0 address && ADDRESS=$VALUE
peer_of 1 2 node && NODE=$VALUE
queue ip 1 "link add spare up type veth peer name stray netns h3"
queue ip 1 "addr add fe80::1/64 dev spare nodad"
queue ip 3 "link set stray up"
queue ip 3 "addr add fe80::3/64 dev stray nodad"
queue_run || die "cannot make the spare port"

check "a sender without the key cannot take a peer's place" \
	keeps_its_place rx_drop_key --key "$OTHER_KEY" "$TARGET" p0 p1
check "nor can one that takes the fabric for an open one" \
	keeps_its_place rx_drop_key --key "${LAB_KEY//?/0}" "$TARGET" p0 p1
check "nor can one of another fabric" \
	keeps_its_place rx_drop_fabric --fabric-id 7 "$TARGET" p0 p1
check "nor one on an interface that is no port" \
	keeps_its_place rx_drop_port fe80::1 stray

check "a peer with unknown flags, features and trailing bytes gets a session" later_peer_joins
check "its cells are delivered" is_taken cell rx_packets
check "its acks are taken" is_taken ack plane0_rx_control
check "so are its polls" is_taken poll plane0_rx_control
check "none of its packets is called short or malformed" none_was_faulted

# Other users may not be able to enter the build directory.
cp "$(command -v permits)" "$TMP" && chmod 755 "$TMP" "$TMP/permits"
check "root may make every change" \
	matches "$(peek 1 permits)" '^permitted:( [a-z-]+){9}$'
check "an ordinary user can change nothing" changes_nothing peek 1 "${NOBODY[@]}"
check "nor can root of a user namespace" \
	changes_nothing peek 1 "${NOBODY[@]}" unshare --map-root-user
hand_over || die "cannot start a container"
check "nor a container that was handed the device" changes_nothing in_container
tap_done
