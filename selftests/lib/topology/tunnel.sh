# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Ports that are not Ethernet, as those of IP over InfiniBand are not. Each cable is an
# IP-in-IP tunnel to the plane's router: no link header, no broadcast, no speed, and a
# hardware address of four bytes. The tunnels meet on the loopback of a namespace.
#
#   h1 p0 ==== namespace "under" ==== h1p0 [sw0] h2p0 ==== "under" ==== p0 h2
#
# A tunnel has no carrier to lose, so the carrier faults are silent here.

PRESET[tunnel]='topology=tunnel variant=routed'

tunnel_switches()
{
	[[ ${FABRIC[variant]}/${FABRIC[underlay]} == routed/4* ]] || die "tunnel is routed, over IPv4"
	flat_switches
	NAMESPACES+=(under)
}

# tunnel_end NETNS DEVICE LOCAL REMOTE: a tunnel that moves still sends where it was made.
tunnel_end()
{
	queue ip under "link add $2 mtu ${FABRIC[mtu]} type ipip local $3 remote $4"
	queue ip under "link set $2 netns $1 up"
}

tunnel_cables()
{
	local h p host router

	# While ipip is loaded, every namespace has a tunl0, which other tests do not expect.
	[[ -d /sys/module/ipip ]] || { modprobe ipip && defer modprobe -r ipip; } || return
	queue ip under "link set lo up"
	for h in "${HOSTS[@]}"; do
		for p in "${PLANES[@]}"; do
			host=127.$((1 + p)).$((h >> 7)).$((2 * h & 255))
			router=${host%.*}.$((${host##*.} + 1))
			tunnel_end "h$h" "p$p" "$host" "$router"
			tunnel_end "${EDGE[$h,$p]}" "h${h}p$p" "$router" "$host"
		done
	done
}
