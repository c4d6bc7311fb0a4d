#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Load, trains and their answers, while what they use is taken away. This kernel is too
# slow to measure rates, so mpctl/bw.sh does not run on it.
#
#   h1 === 3 planes === h2
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

has_loaded()
{
	counters 1 && gained plane0_rx_load_bytes
}

# ends_with COMMAND...: a load and a probe are under way when the command strikes.
ends_with()
{
	local loader prober

	counters 1
	spawn 1 mpctl bw h2 --plane 0 --time 20s --threads 2 &>/dev/null
	loader=$PID
	wait_for 20 has_loaded || return
	spawn 1 mpctl ping h2 --count 100000 --interval 0 &>/dev/null
	prober=$PID
	"$@" || return
	wait "$loader"
	equal $? 1 && reap "$prober"
}

fabric_up planes=3 mtu=1500 variant=bare
set_hold 1 20
set_hold 2 20
check "the kernel takes each limit of a load or a train, and refuses what is past it" on 1 nlbounds
check "a load ends when its plane is removed" ends_with on 1 mpctl plane del mp0 0
on 1 mpctl plane add mp0 p0 --index 0
check "and when its device is deleted" ends_with ip -n h1 link del mp0
tap_done
