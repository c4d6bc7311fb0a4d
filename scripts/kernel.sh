#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: kernel.sh 6.1|6.12|debug
#
# Fetch a kernel into the cache, unless it is there, and print its directory:
#   release       what uname -r will say
#   image         what QEMU boots
#   build/        what modules are built against
#   lib/modules/  its own modules
# Packages are only unpacked: installing them would change the boot menu.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

# depends PACKAGE PATTERN: the first dependency of PACKAGE that matches.
depends()
{
	LC_ALL=C apt-cache depends "$1" 2>/dev/null |
		awk -v re="$2" '/Depends:/ && $2 ~ re && !n++ { print $2 } END { exit !n }'
}

# Drivers for hardware that the guest lacks would only slow depmod down.
trim_modules()
{
	rm -rf "$1"/{sound,drivers/infiniband/hw}
	find "$1/drivers" -mindepth 1 -maxdepth 1 -regextype posix-extended \
		! -regex '.*/(block|char|infiniband|net|virtio)' -exec rm -r {} +
	find "$1/drivers/net" -mindepth 1 -maxdepth 1 -type d -regextype posix-extended \
		! -regex '.*/(bonding|ipvlan|netdevsim|team|vxlan)' -exec rm -r {} +
	find "$1" -name '*.ko.xz' -print0 | xargs -0 -r -n 64 -P "$(nproc)" unxz
}

fetch()
{
	local headers release

	if ! headers=$(depends "$meta" '^linux-headers-'); then
		die "apt does not know $meta; run 'apt-get update' as root, on Debian 12"
	fi
	release=${headers#linux-headers-}
	say "Fetching Linux $release into $dir"
	rm -rf "$dir"
	unpack_debs "$dir" "linux-image-$release" "$headers" \
		"$(depends "$headers" '-common$')" "$(depends "$headers" '^linux-kbuild-')"

	ln -s "boot/vmlinuz-$release" "$dir/image"
	ln -s "usr/src/$headers" "$dir/build"
	sed -i "s| /usr/src/| $dir/usr/src/|" "$dir/build/Makefile"
	# With this file present, Kbuild would need pahole.
	rm -f "$dir/build/vmlinux"
	trim_modules "$dir/lib/modules/$release/kernel"
	depmod -b "$dir" "$release" 2>/dev/null
	echo "$release" >"$dir/release"
}

case ${1-} in
6.1) meta=linux-headers-amd64 ;;
6.12) meta=linux-headers-6.12-amd64 ;;
debug) exec "$ROOT/scripts/debug-kernel.sh" ;;
*) die "unknown kernel '${1-}': choose 6.1, 6.12 or debug" ;;
esac

dir=$CACHE/$1
lock "$1"
[[ -s $dir/release ]] || fetch
echo "$dir"
