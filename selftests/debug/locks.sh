#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With 64 flows to 8 peers on four CPUs, packets take their own channel's lock, and
# hardly ever one of the device's. The statistics are left in $MPNIC_RESULTS.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/../lib/test.sh"

STATS=${MPNIC_RESULTS:-$TMP}/lock_stat

# taken REGEX: how often the locks of the matching classes were acquired.
taken()
{
	awk -v class="$1" '$1 ~ class && $1 ~ /:$/ { sum += $9 } END { print sum + 0 }' "$STATS"
}

seldom_taken()
{
	holds "$(taken "$1") * 100 < $(taken '^&channel->lock')"
}

all_flowing()
{
	(($(on 1 ss -Htn state established | wc -l) >= 8 * 9))
}

fabric_up variant=bare hosts=9
for h in "${HOSTS[@]:1}"; do
	flow_start 1 "$h" -P 8 -t 0 || die "cannot start the flows to host $h"
done
wait_for 60 all_flowing || die "the flows did not start"
echo 0 >/proc/lock_stat
echo 1 >/proc/sys/kernel/lock_stat
nap 20
echo 0 >/proc/sys/kernel/lock_stat
reap
cat /proc/lock_stat >"$STATS"

for class in {channel,paths,dir,fdb}-\>lock underlay-\>view_lock 'key[#:]'; do
	tap_note "$class: $(taken "^&?$class") acquisitions"
done
check "the flows took their channels' locks" holds "$(taken '^&channel->lock') > 2000"
check "the locks of the device's tables are seldom taken" seldom_taken '^&(dir|fdb)->lock'
check "so is that of its planes" seldom_taken '^&underlay->view_lock'
# Lockdep calls the lock of every percpu_counter "key".
check "so are those of its counts of memory" seldom_taken '^key[#:]'
tap_done
