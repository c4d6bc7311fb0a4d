#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: install.sh [DESTDIR]
#
# Install the units and the files that go with them. They expect /usr/sbin/mpnicd.
set -e
from=$(dirname "$0")
to=${1-}

install -D -m 644 -t "$to/lib/systemd/system" "$from"/*.service
install -D -m 644 "$from/modules-load.conf" "$to/usr/lib/modules-load.d/mpnic.conf"
install -D -m 644 "$from/sysctl.conf" "$to/usr/lib/sysctl.d/60-mpnic.conf"
install -D -m 644 "$from/tmpfiles.conf" "$to/usr/lib/tmpfiles.d/mpnic.conf"
install -d "$to/etc/mpnic"
