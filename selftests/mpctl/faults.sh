#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# why, check, ping and status name each of the lab's faults and its port, on
# idle hosts without the daemon.
#
#   h1 ==\
#   h2 === four switched planes; the faults are on plane 1
#   h3 ==/

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"
# shellcheck source=selftests/lib/mpctl.sh
. "$SELFTESTS/lib/mpctl.sh"

LINE=$'[^\n]*'

# explains REGEX: host 1 finds fault with plane 1 alone, and says what to do.
explains()
{
	soon only_plane_1 "$1"
}

only_plane_1()
{
	says 1 0 "plane 1 \(p1\).*Verdict: $LINE$1.*Evidence: .*Since: .*Next: " why &&
		never_said 'plane [023] '
}

doubts_plane_1()
{
	matches "$(on 1 mpctl check)" '^DEGRADED.* plane 1 |^UNKNOWN.* on 1 of its 4'
}

# Records what Slurm's commands are asked. The node is in service if the reason $1 is "none",
# and else drained.
slurm()
{
	local info="drained|$1"

	[[ $1 != none ]] || info='idle|none'
	mkdir -p "$TMP/slurm"
	printf '#!/bin/sh\necho "%s"\n' "$info" >"$TMP/slurm/sinfo"
	printf '#!/bin/sh\necho "$*"\n' >"$TMP/slurm/scontrol"
	chmod +x "$TMP"/slurm/*
	matches "$(PATH=$TMP/slurm:$PATH SLURMD_NODENAME=n1 on 1 "$HEALTH/slurm-health.sh")" "$2"
}

fleet_says()
{
	local h

	for h in "${HOSTS[@]}"; do
		echo "h$h: $(on "$h" mpctl status -j)"
	done >"$TMP/pdsh"
	says 1 1 "$1" fleet "$TMP/pdsh"
}

npd()
{
	on 1 "$HEALTH/npd-check.sh"
	equal $? "$1"
}

HEALTH=$SELFTESTS/../scripts/shipped/health
fabric_up hosts=3 ping=0

check "with no evidence, status says unknown" says 1 0 'Health: unknown; mp0 has no fresh evidence' status
check "check finds its peers on an idle host, and is healthy" \
	soon says 1 0 '^HEALTHY: mp0 has 4 of 4 planes healthy$' check
check "status --probe gets the evidence" soon says 3 0 'Health: healthy' status --probe
check "why has nothing to explain" soon says 1 0 '^mp0: Healthy. It has 4 of 4 planes healthy; 2 peers answered.$' why
check "ping by the peer's address loses nothing, up to the ports' MTU" \
	soon says 1 0 "pings to h2.*( +[0-3] +p[0-3] $LINE 0% +0% +9000"$'\n?){4}$' ping "${ADDR[2]}" --count 3
check "the Slurm example resumes a node that it drained" soon slurm 'mpnic: CRITICAL' 'NodeName=n1 State=RESUME'

fault carrier
check "carrier: why blames this host's port" explains "This host's port p1 is at fault: no carrier"
check "carrier: status gives the reason and the capacity left" \
	soon says 1 0 "3 of 4 planes up, 30 of 40 Gbit/s.* 1 +p1 +down $LINE no carrier" status
check "carrier: check is degraded" soon says 1 1 '^DEGRADED.*plane 1 \(p1\) down: no carrier$' check
check "carrier: check is critical with --min-planes 4" soon says 1 2 '^CRITICAL.*p1' check --min-planes 4
check "carrier: node-problem-detector sees a problem" soon npd 1
check "carrier: fleet blames one cable" \
	soon fleet_says $'\n\nbad cable: h1 port p1, of plane 1, is down \\(carrier\\)(; since [-0-9 :]+)?$'
heal carrier

fault farport
check "far port: why blames the peer's port" explains "port of peer h2 is at fault.*no carrier"
check "far port: why PEER names the plane" soon says 1 0 'h2 answers, but on plane 1 \(p1\): no carrier at the peer' why h2
check "far port: check does not count it against this host" soon says 1 0 ^HEALTHY check
heal farport

fault blackhole
check "black hole: why blames the peer's port" explains "port of peer h2 is at fault.*no answer"
check "black hole: status names the peer" soon says 1 0 " 1 +p1 +up $LINE no answer (at h2|with 1 of 2)" status
check "black hole: check at that port is degraded" soon says 2 1 'plane 1 \(p1\) isolated: no answer' check
heal blackhole

# Neighbour discovery needs both directions, so without an entry both would fail.
read -r _ _ mac _ < <(ip -n h1 -br link show p1)
read -r _ _ address _ < <(ip -n h1 -6 -br address show p1)
ip -n h2 neigh replace "${address%/*}" lladdr "$mac" dev p1 nud permanent ||
	die "cannot pin the neighbour"
fault oneway
check "one-way: why names the direction" explains "no answer$LINE on the way out"
check "one-way: the sender's ping loses all on the way out" \
	soon says 1 1 " 1 +p1 $LINE 100% +- +- +nothing reaches" ping h2 --count 3
check "one-way: the receiver's ping loses all on the way in" \
	soon says 2 1 " 1 +p1 $LINE 0% +100% +9000 +nothing comes back" ping h1 --count 3
heal oneway

fault mtu
check "small MTU: why names it" explains "port of peer h2 is at fault.*MTU"
# A bridge lets four more bytes through, for a VLAN tag.
check "small MTU: ping finds the size that passes" \
	soon says 1 1 " 1 +p1 $LINE 150[04] +MTU too small" ping h2 --count 2
heal mtu

# Late is twice the others' round trip, and an emulated host's is over the benchmark's 2 ms.
fault late delay=$((8000 * ${MPNIC_PATIENCE:-1}))
check "late: why names it" explains "later than the other planes"
fault late delay=200000
check "very late: why names it" explains "later than the other planes"
check "very late: check, with its one second, is not healthy" soon doubts_plane_1
heal late

fault slow rate=5
check "slow: why names it" explains "slower than the other planes"
heal slow

fault lossy
load_start 1 2
check "lossy: why names it, under traffic" soon says 1 0 "Verdict: ${LINE}p1$LINE% packet loss" why 1
reap
heal lossy

fault lossy plane=all loss=10
check "all ports lossy: why is degraded" soon says 2 0 '^mp0: Degraded.*0 of 4 planes.*packet loss' why
# The debug kernel has time for too few pings in a second.
[[ ${MPNIC_PATIENCE-} ]] ||
	check "and so is check" soon says 2 1 '^DEGRADED.*0 of 4 planes.*packet loss' check
heal lossy plane=all

fault blackhole plane=all
check "cut off: check is critical" soon says 2 2 '^CRITICAL: mp0 is cut off' check
check "cut off: status has no plane up, and says since when" \
	soon says 2 0 '^mp0: 0 of 4 planes up.*Health: critical; mp0 is cut off.*since' status
check "cut off: its peers name it" soon says 1 0 '^HEALTHY.*no plane reaches h2' check
heal blackhole plane=all
check "and it is healthy once it is back" soon says 2 0 ^HEALTHY check

# A black hole would reach the planes one by one, and might have the first isolated.
ip -n h2 link del mp0
ip -n h3 link del mp0
check "a host whose peers have all gone is critical" soon says 1 2 '^CRITICAL.*cut off' check
mpnic_up 2 --fabric-id 9
check "one that was always alone is unknown" soon says 2 3 '^UNKNOWN.*no fresh evidence' check
fault carrier plane=all
check "with no carrier at all, the Slurm example drains the node" \
	soon slurm none 'State=DRAIN Reason=mpnic: CRITICAL.*p0'
check "and leaves someone else's drain alone" slurm 'bad GPU' '^$'

tap_done
