# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The lab without TAP, for benchmarks and the shell. Each part begins with its usage.

# shellcheck source=selftests/lib/base.sh
. "${BASH_SOURCE[0]%/*}/base.sh"
# shellcheck source=selftests/lib/fabric.sh
. "$SELFTESTS/lib/fabric.sh"
# shellcheck source=selftests/lib/fault.sh
. "$SELFTESTS/lib/fault.sh"
# shellcheck source=selftests/lib/json.sh
. "$SELFTESTS/lib/json.sh"
# shellcheck source=selftests/lib/listed.sh
. "$SELFTESTS/lib/listed.sh"
# shellcheck source=selftests/lib/traffic.sh
. "$SELFTESTS/lib/traffic.sh"

# A machine that has not installed the module gets the one that `make` built.
load_module()
{
	[[ -d /sys/module/mpnic ]] || modprobe -q mpnic ||
		{ modprobe -a udp_tunnel ip6_udp_tunnel && insmod "$SELFTESTS/../mpnic.ko"; }
}
