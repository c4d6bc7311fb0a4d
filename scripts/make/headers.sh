#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: headers.sh [KDIR]
#
# Print the kernel headers that plain `make` builds against.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

running=/lib/modules/$(uname -r)/build

if [[ ${1-} ]]; then
	echo "$1"
elif [[ -f $running/Makefile ]]; then
	echo "$running"
else
	say "The headers of the running kernel ($(uname -r)) are not installed, so mpnic.ko"
	say "is built for the lab's Linux 6.12 and will not load here. For this machine,"
	say "install linux-headers-$(uname -r), or name the headers with KDIR=."
	dir=$("$ROOT/scripts/lab/kernel.sh" 6.12)
	echo "$dir/build"
fi
