# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# Two tiers in each plane. A leaf hashes each UDP flow to one spine.
#
#      spine0   spine1
#        |   \ /   |
#        |   / \   |
#      leaf0    leaf1        hosts are dealt out in turn
#      h1  h3   h2  h4
#
#   leaves=2 spines=2
#   oversubscription=1    what a leaf's hosts can send, over what its trunks carry

PRESET[fat-tree]='topology=fat_tree variant=routed hosts=4 leaves=2 spines=2 oversubscription=1'

fat_tree_switches()
{
	local leaf spine h

	((FABRIC[leaves] > 0 && FABRIC[spines] > 0 && FABRIC[oversubscription] > 0)) ||
		die "leaves, spines and oversubscription are whole numbers above 0"
	((FABRIC[hosts] % FABRIC[leaves] == 0)) || die "the leaves must have as many hosts each"
	SPINES=()
	for ((spine = 0; spine < FABRIC[spines]; spine++)); do
		SPINES+=("spine$spine")
		add_router "spine$spine"
	done
	for ((leaf = 0; leaf < FABRIC[leaves]; leaf++)); do
		add_router "leaf$leaf"
		TRUNKS+=("${SPINES[@]/#/leaf$leaf-}")
	done
	for h in "${HOSTS[@]}"; do
		edge_of "$h" "leaf$(((h - 1) % FABRIC[leaves]))"
	done
}

fat_tree_cables()
{
	trunk_cables
}

fat_tree_start()
{
	local kbit=$((1000 * FABRIC[rate] * FABRIC[hosts] / (${#TRUNKS[@]} * FABRIC[oversubscription])))
	local trunk leaf spine h

	flat_start
	start_routers
	for trunk in "${TRUNKS[@]}"; do
		start_trunk "$trunk" "$kbit" "${FABRIC[delay]}"
	done
	for ((leaf = 0; leaf < FABRIC[leaves]; leaf++)); do
		route_plane "leaf$leaf" "${SPINES[@]}"
	done
	for spine in "${SPINES[@]}"; do
		for h in "${HOSTS[@]}"; do
			route_host "$spine" "$h" "${EDGE[$h,0]}"
		done
	done
}
