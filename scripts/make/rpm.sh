#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the RPM packages from a copy of the tree, and leave them in the build directory.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/make/package.sh
. "$ROOT/scripts/make/package.sh"

options=()
# Debian's rpm does not know what dpkg has installed.
[[ ! -e /etc/debian_version ]] || options=(--nodeps)

stage rpm
say "Building the packages of mpnic $version, which takes a minute"
quietly rpmbuild -bb --build-in-place "${options[@]}" --define "_topdir $work" \
	--define "mpnic_version $version" scripts/make/mpnic.spec
mv -v "$work"/RPMS/*/*.rpm "$out"
