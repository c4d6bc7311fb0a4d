#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: headers.sh [KDIR]
#
# Print the kernel headers that plain `make` builds against.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

release=$(uname -r)
running=/lib/modules/$release
package=linux-headers-$release
[[ ! -e /etc/redhat-release ]] || package=kernel-devel-$release

if [[ ${1-} ]]; then
	echo "$1"
elif [[ -f $running/build/Makefile ]]; then
	echo "$running/build"
elif [[ ! -d $running ]] && grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
	# A container or the like, which loads no modules, but can run the lab.
	say "The running kernel ($release) has no modules here, so mpnic.ko is built for the"
	say "lab's Linux 6.12. To build for another kernel, name its headers with KDIR=."
	dir=$("$ROOT/scripts/lab/kernel.sh" 6.12)
	echo "$dir/build"
else
	die "the kernel's headers are missing; install $package, or name others with KDIR="
fi
