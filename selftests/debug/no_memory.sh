#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Allocations fail: each in turn while the module loads and in every request, and
# at random under traffic. The runner looks for leaks afterwards.
# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

DEBUGFS=/sys/kernel/debug
# Where x86-64 loads modules.
MODULES=(require-start=0xffffffffa0000000 require-end=0xffffffffff000000)

# injection SETTING=VALUE...
injection()
{
	local setting kind

	for setting; do
		for kind in failslab fail_page_alloc; do
			echo "${setting#*=}" >"$DEBUGFS/$kind/${setting%=*}" || die "cannot set $setting"
		done
	done
}

# spare FUNCTION: its failure would be logged like a fault of the kernel's.
spare()
{
	local start end

	{ read -r start _ && read -r end _; } < <(grep -m 1 -A 1 " $1\$" /proc/kallsyms)
	injection "reject-start=0x$start" "reject-end=0x$end"
}

# starves REGEX COMMAND...
starves()
{
	local said

	said=$("${@:2}") && tap_note "$said" >&3 && matches "$said" "$1"
}

# scarce COMMAND...: a twentieth of the allocations under the module's calls fail.
scarce()
{
	local status=0

	injection probability=5
	"$@" || status=1
	injection probability=0
	return "$status"
}

tcp_is_whole()
{
	counters 1 && scarce patient_stream tcp paced --count=30 --interval=0 --size=30000 --fixed &&
		counters 1 && gained tx_drop_no_memory && gain_of tx_repairs && holds "$VALUE > 0"
}

udp_is_in_order()
{
	scarce stream_run udp paced --count=400 --interval=10000 --wait=5000 &&
		holds "${STREAM[received]} > 0 && ${STREAM[lost]} > 0" &&
		equal "${STREAM[reordered]} ${STREAM[duplicated]} ${STREAM[corrupt]}" "0 0 0"
}

handshakes()
{
	local h

	for h in 1 2 1 2 1 2; do
		ip -n "h$h" -batch - <<<$'link set mp0 down\nlink set mp0 up' &&
			wait_for 10 reaches 1 2 || return
	done
}

recovers()
{
	wait_for 10 settled 1 2 && paced && wait_for 10 status_is 1 tx_held 0 &&
		wait_for 10 status_is 2 rx_held 0
}

exec 3>&1
REFUSED='[0-9]+ allocations failed, [1-9][0-9]* refusals'
defer injection probability=0
injection verbose=0 times=-1 ignore-gfp-wait=N stacktrace-depth=12 "${MODULES[@]}"
echo 0 >"$DEBUGFS/fail_page_alloc/min-order"

spare __kmem_cache_create_args
modprobe -r mpnic
check "the module loads whole or not at all" \
	starves 'load: [1-9][0-9]* allocations failed' starve "$(modinfo -n mpnic)"

spare ref_tracker_alloc
fabric_up planes=2
ip -n h1 link add spare up mtu 9000 type veth peer name spare-end
check "each request is done whole or not at all" \
	starves "link-add: $REFUSED.*plane-add: $REFUSED.*listed-add: $REFUSED" peek 1 starve

fault lossy loss=5 to=all
check "TCP arrives whole while allocations fail" tcp_is_whole
check "UDP may be lost, but is never doubled, reordered or damaged" udp_is_in_order
check "handshakes get through" scarce handshakes
heal lossy to=all
check "afterwards nothing is lost or held" recovers
tap_done
