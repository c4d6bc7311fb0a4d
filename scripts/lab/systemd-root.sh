#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: systemd-root.sh [ext2|tar [PACKAGE...]]
#
# Build a small Debian root with systemd and the packages in the cache, unless it
# is there, and print the path of its disk image or archive.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

PACKAGES=systemd,systemd-sysv,udev,dbus,kmod,iproute2,iputils-ping,jq,diod,ethtool
PACKAGES+=,libjson-c5,libmnl0,libncursesw6,libnl-route-3-200,libibverbs1,libsodium23
PACKAGES+=,libcsv3,libsmartcols1

format=${1:-ext2}
for package in "${@:2}"; do
	PACKAGES+=,$package
done
image=$CACHE/systemd-$(sha256sum <<<"$PACKAGES" | cut -c 1-12).$format
lock "systemd-$format"
if [[ ! -e $image ]]; then
	mirrors=("$(mirror Debian)")
	# The lab's kernels are often only in the security archive.
	(($# < 2)) || mirrors+=("deb $(mirror Debian-Security) bookworm-security main")
	say "Building a root with systemd in $image"
	rm -f "$CACHE"/systemd-*."$format"
	mmdebstrap --quiet --variant=essential --format="$format" --include="$PACKAGES" \
		--dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
		bookworm "$image.new" "${mirrors[@]}" >&2
	if [[ $format == ext2 ]]; then
		truncate -s +128M "$image.new"
		resize2fs -f "$image.new" &>/dev/null
	fi
	mv "$image.new" "$image"
fi
echo "$image"
