# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Several devices a host, one for each GPU. Device mpR has the Rth run of ports and the
# network 198.18.(100+R).0/24. Faults name a port by its number: plane=3 is p3.
#
#          multi-rail                    single-rail
#   mp0  p0 -- br0   p1 -- br1      mp0  p0 -- br0   p1 -- br1
#   mp1  p2 -- br2   p3 -- br3      mp1  p2 -- br0   p3 -- br1
#
#   rails=2               devices a host, each with "planes" ports
#   ${RAIL_ADDR[H,R]}     the address of host H's mpR

PRESET[multi-rail]='topology=rails planes=2 rails=2'
PRESET[single-rail]=${PRESET[multi-rail]}

declare -A RAIL_ADDR=()

rails_cables()
{
	local h p

	[[ ${FABRIC[over]} == mpnic && ${FABRIC[variant]} != routed ]] ||
		die "${FABRIC[preset]} is for mpnic on switched planes"
	flat_cables
	[[ ${FABRIC[preset]} == single-rail ]] || return 0
	for p in "${CABLES[@]:${#PLANES[@]}}"; do
		for h in "${HOSTS[@]}"; do
			queue ip sw "link set h${h}p$p master br$((p % ${#PLANES[@]}))"
		done
	done
}

# On a single rail each device hears the others' ARP, and must answer only for itself.
rails_devices()
{
	local set='' rail ports h

	flat_devices
	for h in "${HOSTS[@]}"; do
		RAIL_ADDR[$h,0]=${ADDR[h]}
		set+="netns h$h"$'\nsysctl ipv4/conf/all/arp_ignore 1\n'
		for ((rail = 1; rail < FABRIC[rails]; rail++)); do
			ports=("${CABLES[@]:rail * ${#PLANES[@]}:${#PLANES[@]}}")
			lab_address "RAIL_ADDR[$h,$rail]" $((100 + rail)) $((2 * h))
			set+="run mpctl create mp$rail ${ports[*]/#/p} --name h$h.$rail ${FABRIC[create]}
				address mp$rail ${RAIL_ADDR[$h,$rail]}/$PREFIX
				up mp$rail
			"
		done
	done
	nsbatch <<<"$set" || die "cannot set up the further rails"
}
