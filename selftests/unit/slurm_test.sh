#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# slurm-health.sh, with stand-ins for Slurm's commands and for mpctl.

SCRIPT=$(cd "$(dirname "$0")/../.." && pwd)/scripts/shipped/health/slurm-health.sh
# shellcheck source=selftests/unit/tap.sh
. "$(dirname "$0")/tap.sh"

cat >mpctl <<-'END'
	#!/bin/sh
	printf '%s\n' "${LINE:-CRITICAL: mp0 is cut off; [100%] 'a\n' | *}"
	exit "$HEALTH"
END
# The node is in two partitions.
cat >sinfo <<-'END'
	#!/bin/bash
	[[ $STATE ]] || exit "${SINFO:-0}"
	format=${*: -1} format=${format#--format=} format=${format/\%T/"$STATE"}
	printf '%s\n' "${format/\%E/"$REASON"}"{,}
END
cat >scontrol <<-'END'
	#!/bin/sh
	printf '%s\n' "$*"
END
chmod +x mpctl sinfo scontrol

# does HEALTH STATE REASON REGEX: what scontrol is asked, and then the exit code.
does()
{
	said=$(PATH=$TMP:$PATH SLURMD_NODENAME=n1 HEALTH=$1 STATE=$2 REASON=$3 "$SCRIPT" 2>&1; echo $?)
	[[ $said =~ $4 ]]
}

DRAINS=$'^update NodeName=n1 State=DRAIN Reason=mpnic: CRITICAL[^\n]*\n0$'
RESUMES=$'^update NodeName=n1 State=RESUME\n0$'
NOTHING='^0$'

for state in idle allocated+ mixed- completing maint planned; do
	check "a critical node is drained: $state" does 2 $state none "$DRAINS"
done
check "in a state that is new, a reason keeps it out" does 2 blocked "none left" "$NOTHING"
check "and without one it is drained" does 2 blocked none "$DRAINS"
check "whatever reason is left from before" does 2 idle 'was rebooted' "$DRAINS"
ours=${said#*Reason=} ours=${ours%$'\n'*}
check "a degraded one is not" does 1 idle none "$NOTHING"
check "its own drain is resumed" does 0 drained "$ours" "$RESUMES"
check "also while jobs still run, on a degraded node" does 1 draining "$ours" "$RESUMES"
check "but not without evidence" does 3 drained "$ours" "$NOTHING"
check "the same reason is not set again" does 2 drained "$ours" "$NOTHING"
check "a drain by the first release is resumed" does 0 drained 'mpnic: CRITICAL: mp0 is down' "$RESUMES"
LINE='CRITICAL: mp0 is down' check "a new one is" does 2 drained "$ours" "$DRAINS"

for health in 0 2; do
	for reason in none 'none of the GPUs work' 'None of the GPUs work' 'mpnic: swap the NIC' \
		"ticket 7: $ours"; do
		check "a person's drain stays at $health: $reason" \
			does $health drained "$reason" "$NOTHING"
	done
	for state in down 'down*' fail failing inval future 'drained*' draining@ 'reboot^'; do
		check "$state stays at $health" does $health "$state" "$ours" "$NOTHING"
	done
done
SINFO=1 check "if sinfo fails, nothing changes" does 2 '' '' $'^[^\n]*sinfo does not[^\n]*\n1$'
check "nor if it does not know the node" does 2 '' '' $'^[^\n]*sinfo does not[^\n]*\n1$'

finish
