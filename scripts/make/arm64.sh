#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: arm64.sh [KDIR]
#
# Cross-compile mpnic.ko, mpctl and mpnicd into $B/arm64. Debian 12's arm64
# libraries, and its headers of Linux 6.12, are unpacked in the cache.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

CROSS=aarch64-linux-gnu
sysroot=$CACHE/arm64
out=$B/arm64

fetch()
{
	local native release libraries

	native=$("$ROOT/scripts/lab/kernel.sh" 6.12)
	release=$(sed 's/amd64$/arm64/' "$native/release")
	libraries=$(grep -o '\blib[^ ]*-dev' "$ROOT/scripts/make/debian/control" | paste -sd ,)
	say "Fetching libraries and Linux $release for arm64 into $sysroot"
	unpack_root "$sysroot" bookworm "$libraries,linux-headers-$release" --architectures=arm64 \
		"deb $(mirror Debian-Security) bookworm-security main"

	# Absolute links would lead to this machine's files.
	find "$sysroot" -type l -lname '/*' -printf "$sysroot%l\\0%p\\0" | xargs -0 -r -n 2 ln -sfn
	# Kbuild's own programs must be ones that run here.
	rm -r "$sysroot"/usr/lib/linux-kbuild-*
	ln -s "$native"/usr/lib/linux-kbuild-* "$sysroot/usr/lib"
	sed -i "s| /usr/src/| $sysroot/usr/src/|" "$sysroot/usr/src/linux-headers-$release/Makefile"
	rm -f "$sysroot/usr/src/linux-headers-$release/vmlinux"
	ln -s "usr/src/linux-headers-$release" "$sysroot/build"
}

lock arm64
[[ -e $sysroot/build ]] || fetch
exec 9>&-

"$ROOT/scripts/make/kmod.sh" "${1:-$sysroot/build}" "$B/kmod/arm64" ARCH=arm64 CROSS_COMPILE=$CROSS-
export PKG_CONFIG_SYSROOT_DIR=$sysroot
export PKG_CONFIG_LIBDIR=$sysroot/usr/lib/$CROSS/pkgconfig:$sysroot/usr/share/pkgconfig
MAKEFLAGS='' make -s -C "$ROOT" -j"$(nproc)" B="$out" AR=$CROSS-ar CC="$CROSS-gcc --sysroot=$sysroot" programs
cp "$B/kmod/arm64/mpnic.ko" "$out"
ls "$out"/{mpnic.ko,mpctl,mpnicd}
