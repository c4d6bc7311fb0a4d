#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The outer packets obey a host's IPsec policies.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

blocks_plane()
{
	local address

	path_of 1 2 1 address && address=$VALUE &&
		ip -n h1 xfrm policy add dir out dst "$address" proto udp dport 6089 action block &&
		wait_for 15 comes_to 1 2 1 down/no-route
}

for underlay in ll 4only; do
	fabric_up variant=bare planes=2 underlay=$underlay
	check "$underlay: a policy that blocks mpnic's port takes the path out" blocks_plane
	ip -n h1 xfrm policy flush
	check "$underlay: without it the path returns" wait_for 15 comes_to 1 2 1 up
done
tap_done
