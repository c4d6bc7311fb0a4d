#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Load, trains and their answers, while what they use is taken away. This kernel is too
# slow to measure rates, so mpctl/bw.sh does not run on it.
#
#   h1 === 3 planes === h2
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

FAILED='Plane 0 .* failed'

has_loaded()
{
	counters 1 && gained plane0_rx_load_bytes
}

is_quiet()
{
	counters 1 && nap 1 && counters 1 && gain_of tx_load_bytes && equal "$VALUE" 0 &&
		gain_of rx_load_bytes && equal "$VALUE" 0
}

# So slow a host may find a plane slow, which is exit code 1.
runs_its_course()
{
	counters 1
	counters 2
	on 1 timeout 120 mpctl bw h2 --time 2s --threads 2
	holds "$? <= 1" && counters 1 && gained plane{0,1,2}_{tx,rx}_load_bytes &&
		counters 2 && gained plane{0,1,2}_{tx,rx}_load_bytes && wait_for 10 is_quiet
}

# ends_with REGEX COMMAND...: a load and a probe are under way when the command strikes.
ends_with()
{
	local loader prober

	wait_for 20 settled 1 2 && counters 1 || return
	spawn 1 timeout 120 mpctl bw h2 --plane 0 --time 20s --threads 2 &>"$TMP/said"
	loader=$PID
	wait_for 20 has_loaded || return
	spawn 1 mpctl ping h2 --count 100000 --interval 0 &>/dev/null
	prober=$PID
	"${@:2}" || return
	wait "$loader"
	equal $? 1 && reap "$prober" && matches "$(<"$TMP/said")" "$1"
}

start()
{
	fabric_up planes=3 mtu=1500 variant=bare
	set_hold 1 20
	set_hold 2 20
}

start
check "the kernel takes each limit of a load or a train, and refuses what is past it" on 1 nlbounds
check "a load crosses each plane both ways, ends by itself, and leaves nothing running" \
	runs_its_course
check "it ends when its plane is removed" ends_with "$FAILED" on 1 mpctl plane del mp0 0
on 1 mpctl plane add mp0 p0 --index 0
check "when the peer removes that plane" ends_with "$FAILED" on 2 mpctl plane del mp0 0
on 2 mpctl plane add mp0 p0 --index 0
check "when its port is deleted" ends_with "$FAILED" ip -n h1 link del p0
check "the other planes still carry traffic" wait_for 10 reaches 1 2
start
check "it ends when its device is set down, which frees the peer" \
	ends_with 'The device is down' ip -n h1 link set mp0 down
ip -n h1 link set mp0 up
check "when the peer's device is deleted" ends_with 'h2 answers on no plane' ip -n h2 link del mp0
start
check "and when its own is" \
	ends_with 'The device is down|no such mpnic device' ip -n h1 link del mp0
tap_done
