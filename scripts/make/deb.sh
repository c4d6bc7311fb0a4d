#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the Debian packages from a copy of the tree, check them with lintian,
# and leave them in the build directory.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

out=$B
work=$B/deb
version=$(sed -n 's/^#define MPNIC_VERSION\s*"\(.*\)"/\1/p' "$ROOT/kernel/lib/base.h")
time=$EPOCHSECONDS
# With the commit's time in it, apt takes a later commit's package for an upgrade.
if [[ -e $ROOT/.git ]]; then
	time=$(git -C "$ROOT" log -1 --format=%ct)
	version+=+git$(date -u -d "@$time" +%Y%m%d.%H%M%S)
fi

rm -rf "$work" "$out"/mpnic-{dkms,nccl,tools}_*.deb
mkdir -p "$work/mpnic"
cd "$work/mpnic"
cp -r "$ROOT"/{COPYING.MIT,Documentation,Kbuild,Makefile,README.md,daemon,kernel,scripts,uapi} .
mv scripts/make/debian .
cat >debian/changelog <<END
mpnic ($version) unstable; urgency=medium

  * Built from the source tree.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -u -R -d "@$time")
END

unset B DESTDIR MAKEFLAGS MAKELEVEL MPNIC_SRC
DEB_BUILD_OPTIONS="terse noautodbgsym ${DEB_BUILD_OPTIONS-}" dpkg-buildpackage --build=binary --no-sign
lintian --allow-root --fail-on error "$work"/*.changes
mv -v "$work"/*.deb "$out"
