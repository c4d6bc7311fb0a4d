#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Between Dragonfly+ groups, order survives a change of route, and the detour is found
# when the short route dies.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

fabric_up preset=dragonfly hosts=2 planes=2 route=short global_delay=1000
check "a flow uses every plane, and the short route" takes_trunk leaf0 g0to1p1 sprays bulk

dragonfly_route 0 detour
dragonfly_route 1 detour
check "the routes grow longer, and nothing is lost" paced
check "the detour crosses the third group" takes_trunk leaf2 g2to1p1 bulk
dragonfly_route 0 both
dragonfly_route 1 short
check "a route grows shorter, and nothing overtakes" paced

fault_queue trunk plane=1 trunk=g0to1-g1to0
check "a plane's only route dies, and nothing is lost" paced
check "that plane is isolated" wait_for 15 comes_to 1 2 1 isolated/no-answer
heal trunk plane=1 trunk=g0to1-g1to0
check "and returns" wait_for 15 path_is 1 2 all up

fault_queue trunk plane=all trunk=g0to1-g1to0
check "the short routes die on every plane at once, and nothing is lost" paced
check "traffic takes the one detour" takes_trunk leaf2 g2to1p0 bulk
tap_done
