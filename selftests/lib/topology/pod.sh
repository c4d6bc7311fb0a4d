# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# The host and plane counts of super-pods, on one switch a plane. To keep the build
# short it starts one program a host, only the links of hosts 1 and 2 are shaped,
# and mp0 has no IPv6 address.

PRESET[eth-x]='topology=pod hosts=64 planes=8 ping=0'
PRESET[nvl72]='topology=pod hosts=72 planes=18 ping=0'
PRESET[cloudmatrix]='topology=pod hosts=384 planes=7 ping=0'

# raise_limit PATH-UNDER-/proc/sys/net VALUE: until the script ends.
raise_limit()
{
	local old

	read -r old <"/proc/sys/net/$1"
	((old < $2)) || return 0
	defer nsbatch_line "sysctl $1 $old"
	nsbatch_line "sysctl $1 $2"
}

nsbatch_line()
{
	nsbatch <<<"$1"
}

# What each real host has to itself, all namespaces share: the neighbour tables, and
# the backlog in which the copies of every broadcast wait.
pod_switches()
{
	local ports=$((FABRIC[hosts] * FABRIC[planes])) family n

	[[ ${FABRIC[over]}/${FABRIC[variant]}/${FABRIC[underlay]} == mpnic/@(switched|codel)/ll ]] ||
		die "${FABRIC[preset]} is for mpnic on switched planes"
	flat_switches
	for family in ipv4 ipv6; do
		for n in 1 2 3; do
			raise_limit "$family/neigh/default/gc_thresh$n" $((16 * n * ports))
		done
	done
	raise_limit core/netdev_max_backlog $((16 * ports))
}

# The switches start last, so that each port's first multicasts are not copied to all.
pod_cables()
{
	# In a batch, ip leaks a descriptor for each link that it puts in a namespace.
	ulimit -n 16384
	flat_cables down
}

pod_start()
{
	local h p

	for h in 1 2; do
		for p in "${PLANES[@]}"; do
			shape_port "$h" "$p" "${FABRIC[rate]}"
			shape_switch "$h" "$p" 0
		done
	done
}

pod_devices()
{
	local set='' h p

	DEV=mp0
	load_module || die "cannot load the module"
	for h in "${HOSTS[@]}"; do
		set+="netns h$h"$'\nup lo\n'
		printf -v p 'up %s\n' "${PORTS[@]}"
		set+="${p}run mpctl create mp0 ${PORTS[*]} --name h$h ${FABRIC[create]}
			sysctl ipv6/conf/mp0/disable_ipv6 1
			address mp0 ${ADDR[h]}/$PREFIX
			up mp0
		"
	done
	nsbatch <<<"$set" || die "cannot set up the hosts"
	# MLD repeats its reports within a second.
	nap 2
	for p in "${PLANES[@]}"; do
		queue ip sw "link set br$p up"
	done
}
