#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The outer packets obey a host's IPsec policies.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

blocks_plane()
{
	local address

	path_of 1 2 1 address && address=$VALUE &&
		ip -n h1 xfrm policy add dir out dst "$address" proto udp dport 6089 action block &&
		wait_for 15 comes_to 1 2 1 down/no-route
}

# encrypt_plane MODE: host 1 encrypts what it sends on plane 1, and host 2 accepts nothing
# else there.
encrypt_plane()
{
	local h from to direction=([1]=out [2]=in)

	path_of 2 1 1 address && from=$VALUE && path_of 1 2 1 address && to=$VALUE || return
	for h in 1 2; do
		queue ip $h "xfrm state add src $from dst $to proto esp spi 256 mode $1" \
			"aead rfc4106(gcm(aes)) 0x$(printf %040d 1) 128"
		queue ip $h "xfrm policy add dir ${direction[h]} src $from dst $to" \
			"proto udp dport 6089 tmpl src $from dst $to proto esp mode $1"
	done
	queue_run
}

esp_carries()
{
	queue ip 1 "link set mp0 mtu 8800"
	queue ip 2 "link set mp0 mtu 8800"
	queue_run && wait_for 15 settled 1 2 && sprays bulk && sprays paced && path_is 1 2 1 up &&
		matches "$(ip -n h2 -s xfrm state)" '[1-9][0-9]*\(packets\)'
}

# check_esp PLANES MODE
check_esp()
{
	encrypt_plane "$2" || die "cannot set up ESP"
	check "$1, $2 mode: frames that leave no room for ESP still arrive" jumbo
	check "$1, $2 mode: with room, the encrypted plane carries its share in order" esp_carries
}

for underlay in ll 4only; do
	fabric_up variant=bare planes=2 underlay=$underlay
	check "$underlay: a policy that blocks mpnic's port takes the path out" blocks_plane
	ip -n h1 xfrm policy flush
	check "$underlay: without it the path returns" wait_for 15 comes_to 1 2 1 up
	check_esp $underlay transport
done
# A tunnel cannot end at a link-local address.
for underlay in 6 4only; do
	fabric_up variant=routed planes=2 underlay=$underlay
	check_esp "routed $underlay" tunnel
done
tap_done
