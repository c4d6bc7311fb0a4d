#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In a fat tree a dead spine costs no plane, and a leaf that loses its trunks costs
# only the peers beyond them. Hosts 1 and 3 are on leaf0, and 2 and 4 on leaf1.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

fabric_up preset=fat-tree planes=2 oversubscription=2 ping=0
wait_for 10 reaches 1 2 || die "host 1 does not reach host 2"
check "a flow between leaves uses every plane, in order" sprays bulk

# Whichever spine the path began on, the first round leaves it on the one that dies next.
for spine in 0 1; do
	fault_queue trunk trunk="*-spine$spine"
	check "spine $spine of a plane dies, and nothing is lost" paced
	check "the plane goes on through the other spine" \
		takes_trunk leaf0 "spine$((1 - spine))p1" jumbo --count=100
	heal trunk trunk="*-spine$spine"
done

fault_queue trunk trunk='leaf0-*'
check "a leaf loses its trunks, and nothing is lost" paced
check "the plane is isolated towards the other leaf" wait_for 15 comes_to 1 2 1 isolated/no-answer
check "but is kept within the leaf" wait_for 15 uses 1 3 all
heal trunk trunk='leaf0-*'
check "with its trunks back, it is used again" wait_for 15 uses 1 2 all

# This leaf chooses by the hash that host 1 left on the packet, as a VXLAN port would.
nsbatch <<<$'netns leaf0\nsysctl ipv4/fib_multipath_hash_policy 1' || die "cannot set the leaf's hash"
for spine in 0 1 0 1; do
	fault_queue trunk plane=all trunk="*-spine$spine"
	check "routed by the packet's hash, nothing is lost as spine $spine of every plane dies" paced
	heal trunk plane=all trunk="*-spine$spine"
done
tap_done
