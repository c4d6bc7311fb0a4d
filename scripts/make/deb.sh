#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the Debian packages from a copy of the tree, and leave them in the build directory.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/make/package.sh
. "$ROOT/scripts/make/package.sh"

stage deb
mv scripts/make/debian .
cat >debian/changelog <<END
mpnic ($version) unstable; urgency=medium

  * Built from the source tree. See /usr/share/doc/mpnic/changelog.md.

 -- $(sed -n 's/^Maintainer: //p' debian/control) <>  $(date -u -R -d "@$time")
END

DEB_BUILD_OPTIONS="terse noautodbgsym ${DEB_BUILD_OPTIONS-}" dpkg-buildpackage --build=binary --no-sign
mv -v "$work"/*.deb "$out"
