#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: linux-test.sh [SUITE...]
#
# Run Linux's own network selftests, from linux-source-6.12, on mpnic and on veth.
# The guest's side is in selftests/linux/.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

export MPNIC_LINUX=$CACHE/linux-selftests

fetch()
(
	local tmp=$MPNIC_LINUX.new source=linux-source-6.12 program

	lock linux-selftests
	[[ ! -d $MPNIC_LINUX ]] || exit 0
	say "Fetching Linux's selftests into $MPNIC_LINUX"
	rm -rf "$tmp"
	unpack_debs "$tmp" $source
	tar -C "$tmp" -xf "$tmp/usr/src/$source.tar.xz" --strip-components=1 \
		$source/{Documentation/netlink,tools/net/ynl,tools/testing/selftests}
	rm -r "${tmp:?}/usr"
	for program in "$tmp"/tools/testing/selftests/net/{lib/csum,udpgso_bench_{rx,tx}}; do
		cc -O2 -D_GNU_SOURCE= -I"$tmp/tools/testing/selftests" -o "$program" "$program.c"
	done
	mv "$tmp" "$MPNIC_LINUX"
)

fetch
exec "$ROOT/scripts/lab/vm.sh" --icount selftests/linux/run.sh "$@"
