# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Start-up file of `make shell`.

# shellcheck source=selftests/lib/lab.sh
. "${BASH_SOURCE[0]%/*}/lab.sh"

# A typing mistake should not end the shell.
die()
{
	echo "$*" >&2
	kill -INT $$
}

trap 'run_deferred; exit 0' EXIT
PS1='lab# '
echo "Building two hosts on four planes"
fabric_up variant=codel
cat <<END

Hosts 1 and 2 are ${ADDR[1]} and ${ADDR[2]} on mp0. Try:

  on 1 mpctl status
  on 2 iperf3 -s -D; on 1 iperf3 -c ${ADDR[2]}
  fault blackhole plane=1; on 1 ping -c 5 ${ADDR[2]}; on 1 mpctl peers
  heal blackhole plane=1
  fabric_up variant=routed hosts=3
  on 1 bash

"exit" ends the guest. Only files in $MPNIC_RESULTS are kept.

END
