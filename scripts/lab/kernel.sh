#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: kernel.sh 5.10|6.1|6.12|newest|debug
#
# Fetch a kernel into the cache, unless it is there, and print its directory:
#   release       what uname -r will say
#   image         what QEMU boots
#   build/        what modules are built against
#   lib/modules/  its own modules
# 5.10 is Debian 11's, and "newest" is the latest in the backports of Debian 13.
# Packages are only unpacked: installing them would change the boot menu.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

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

# fetch_stock METAPACKAGE
fetch_stock()
{
	local headers

	if ! headers=$(depends "$1" '^linux-headers-'); then
		die "apt does not know $1; run 'apt-get update' as root, on Debian 12"
	fi
	release=${headers#linux-headers-}
	say "Fetching Linux $release into $dir"
	rm -rf "$dir"
	unpack_debs "$dir" "linux-image-$release" "$headers" \
		"$(depends "$headers" '-common$')" "$(depends "$headers" '^linux-kbuild-')"
	ln -s "boot/vmlinuz-$release" "$dir/image"
	sed -i "s| /usr/src/| $dir/usr/src/|" "$dir/usr/src/$headers/Makefile"
}

# Apt gets lists of its own, so that this machine is never offered Debian 11's packages.
fetch_oldest()
{
	local apt=$dir.apt from

	from=$(mirror Debian-Security)
	rm -rf "$apt"
	mkdir -p "$apt/lists/partial"
	echo "deb $from bullseye-security main" >"$apt/sources.list"
	cat >"$apt/apt.conf" <<-END
		Dir::Etc::SourceList "$apt/sources.list";
		Dir::Etc::SourceParts "-";
		Dir::State::Lists "$apt/lists";
		Dir::State::Status "/dev/null";
		Dir::Cache "$apt";
		APT::Sandbox::User "$(id -un)";
	END
	local -x APT_CONFIG=$apt/apt.conf
	quietly apt-get update --error-on=any || die "cannot list the packages of Debian 11"
	fetch_stock linux-headers-amd64
	rm -r "$apt"
}

# These headers need a newer compiler and C library than this machine has, so
# they come with a /usr of their own, which kmod.sh builds under.
fetch_newest()
{
	local packages=base-files,bash,binutils,coreutils,dash,diffutils,findutils,grep,make,mawk,sed
	local suite=trixie

	packages+=,linux-headers-amd64/$suite-backports,linux-image-amd64/$suite-backports
	say "Fetching the newest Linux of $suite-backports, and its compiler, into $dir"
	unpack_root "$dir" $suite "$packages" "deb $(mirror Debian) $suite-backports main"
	release=$(ls "$dir/lib/modules")
	ln -s "lib/modules/$release/vmlinuz" "$dir/image"
	ln -s mawk "$dir/usr/bin/awk"
	ln -s ../.. "$dir/usr/src/linux-headers-$release/own-usr"
}

case ${1-} in
5.10) fetch=(fetch_oldest) ;;
6.1) fetch=(fetch_stock linux-headers-amd64) ;;
6.12) fetch=(fetch_stock linux-headers-6.12-amd64) ;;
newest) fetch=(fetch_newest) ;;
debug) exec "$ROOT/scripts/lab/debug-kernel.sh" ;;
*) die "unknown kernel '${1-}': choose 5.10, 6.1, 6.12, newest or debug" ;;
esac

dir=$CACHE/$1
lock "$1"
if [[ ! -s $dir/release ]]; then
	"${fetch[@]}"
	ln -s "usr/src/linux-headers-$release" "$dir/build"
	# With this file present, Kbuild would need pahole.
	rm -f "$dir/build/vmlinux"
	trim_modules "$dir/lib/modules/$release/kernel"
	depmod -b "$dir" "$release" 2>/dev/null
	echo "$release" >"$dir/release"
fi
echo "$dir"
