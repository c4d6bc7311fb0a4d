#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build a small Debian root with systemd in the cache, unless it is there, and
# print the path of its disk image.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

PACKAGES=systemd,systemd-sysv,udev,dbus,kmod,iproute2,iputils-ping,jq,diod,ethtool
PACKAGES+=,libinih1,libjson-c5,libmnl0,libncursesw6,libnl-route-3-200,libibverbs1

image=$CACHE/systemd-$(sha256sum <<<"$PACKAGES" | cut -c 1-12).ext2
lock systemd
if [[ ! -e $image ]]; then
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' |
		sed -n 1p)
	[[ $mirror ]] || die "apt has no mirror of Debian 12; run 'apt-get update' as root"
	say "Building a root with systemd in $image"
	rm -f "$CACHE"/systemd-*.ext2
	mmdebstrap --quiet --variant=essential --format=ext2 --include="$PACKAGES" \
		--dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
		bookworm "$image.new" "$mirror" >&2
	truncate -s +128M "$image.new"
	resize2fs -f "$image.new" &>/dev/null
	mv "$image.new" "$image"
fi
echo "$image"
