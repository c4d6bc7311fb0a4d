# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Routed planes whose addresses say nothing of the devices', and pods.
#
#   listed_up RELAYS [KEY=VALUE...]   fabric_up; the last so many hosts are the relays
#   listed_host HOST                  its mp0, which lists each relay's port on plane 0
#   is_announced HOST...              each has a session with every relay, on all planes
#   pod_add POD HOST KIND ADDRESS...  by the shipped NetworkAttachmentDefinition. POD is a
#                                     number that no host has, and can then be used as one
#   pod_del POD

CNI_DIR=/usr/lib/cni
RELAYS=()
declare -A POD_HOST=() POD_KIND=()

listed_host()
{
	local relay list=()

	mpnic_up "$1" || return
	for relay in "${RELAYS[@]}"; do
		[[ " ${RELAYS[*]} " == *" $1 "* ]] || list+=("${PORT_ADDR[$relay,0]}")
	done
	((!${#list[@]})) || on "$1" mpctl peer add mp0 "${list[@]}" >/dev/null
}

is_announced()
{
	local h relay

	for h; do
		for relay in "${RELAYS[@]}"; do
			json_from on "$relay" mpctl -j peers "h$h" &&
				[[ ${JSON[devices.0.peers.0.paths.0.state]-} == up &&
					${JSON[devices.0.peers.0.paths.${PLANES[-1]}.state]-} == up ]] || return
		done
	done
}

listed_up()
{
	local h

	fabric_up variant=routed "${@:2}" over=none
	load_module
	RELAYS=("${HOSTS[@]: -$1}")
	for ((h = ${#HOSTS[@]}; h > 0; h--)); do
		ADDR[h]=10.9.0.$((100 + h)) REACH[h]=10.9.0.$((100 + h)) ADDR6[h]=fd00:9::10$h
		listed_host "$h" || die "cannot set up host $h"
	done
	wait_for 20 is_announced "${HOSTS[@]:0:${#HOSTS[@]}-$1}" || die "the relays do not answer"
}

# cni COMMAND POD [JSON TO ADD]: as Multus calls a plugin.
cni()
{
	local kind=${POD_KIND[$2]} config

	config=$(<"$SELFTESTS/../scripts/shipped/kubernetes/$kind.yaml")
	config=${config#*config: |}
	CNI_COMMAND=$1 CNI_CONTAINERID=pod$2 CNI_NETNS=/run/netns/h$2 CNI_IFNAME=net1 \
		CNI_PATH=$CNI_DIR on "${POD_HOST[$2]}" "$CNI_DIR/$kind" <<<"${config%\}*}${3-}}"
}

pod_add()
{
	local ips

	POD_HOST[$1]=$2 POD_KIND[$1]=$3 ADDR[$1]=${4%/*} REACH[$1]=${4%/*}
	[[ " ${NAMESPACES[*]} " == *" h$1 "* ]] || NAMESPACES+=("h$1")
	printf -v ips '"%s",' "${@:4}"
	ip netns add "h$1" && nsbatch <<<"netns h$1"$'\nsysctl ipv6/conf/default/accept_dad 0' &&
		cni ADD "$1" ", \"runtimeConfig\": { \"ips\": [${ips%,}] }"
}

pod_del()
{
	cni DEL "$1" && ip netns del "h$1"
}
