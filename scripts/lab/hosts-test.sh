#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: hosts-test.sh [OPTION of vm.sh...]
#
# Test the benchmark for real hosts, between two namespaces of a guest.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

# Installing would start sshd on the build machine, and sudo is no benchmark's to add.
# An sshd that no longer runs with the installed libraries is fetched again.
unpack_sshd()
(
	lock sshd
	! "$MPNIC_SSHD/usr/sbin/sshd" -V 2>/dev/null || exit 0
	rm -rf "$MPNIC_SSHD"{,.new}
	unpack_debs "$MPNIC_SSHD.new" openssh-server sudo
	mv "$MPNIC_SSHD.new" "$MPNIC_SSHD"
)

command -v ssh >/dev/null || die "ssh is missing; run scripts/setup.sh bench"
export MPNIC_SSHD=$CACHE/sshd
unpack_sshd
exec "$ROOT/scripts/lab/vm.sh" "$@" selftests/run.sh bench/hosts/test
