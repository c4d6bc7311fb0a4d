# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153,SC2154
# mpnicd: what it costs.

# shellcheck source=selftests/lib/daemon.sh
. "$SELFTESTS/lib/daemon.sh"

has_peers()
{
	json_from on 1 mpctl -j status && ((${JSON[devices.0.peers]} >= $1))
}

# The span is longer than any of the daemon's periodic jobs.
daemon_cost()
{
	local span=65 before name kb

	fabric_up variant="$VARIANT" over=none
	{ load_module && mpnic_up 1 && has_peers 0; } || die "cannot set up host 1"
	spawn 2 forge --count 4096 "${JSON[devices.0.planes.0.addresses.0]}" "${PORTS[@]}" >"$TMP/forge"
	wait_for 60 grep -q ready "$TMP/forge" || die "the peers did not appear"
	daemon_start 1
	wait_for 30 all_healthy 1 || die "the planes are not healthy"
	cpu_ns 1
	before=$CPU_NS
	nap "$span"
	cpu_ns 1
	{ all_healthy 1 && has_peers 4096; } || die "the peers did not last"
	while read -r name kb _; do
		[[ $name != VmHWM: ]] || record_ratio 'peak resident MiB' "$kb" 1024 '<' 20
	done <"/proc/${DAEMON[1]}/status"
	record_ratio 'CPU %' $((CPU_NS - before)) $((span * 10000000)) '<' 1
}

row daemon-4096-peers bare '' daemon_cost
