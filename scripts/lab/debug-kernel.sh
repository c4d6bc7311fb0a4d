#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the debug kernel into the cache, unless it is there, and print its
# directory, which is laid out as kernel.sh describes.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

dir=$CACHE/debug
src=$dir/source
fragment=$ROOT/scripts/lab/debug-kernel.config

kmake()
{
	make -s -C "$src" O="$dir/build" -j"$(nproc)" "$@" >"$dir/make.log" 2>&1 ||
		die "make $* failed; see $dir/make.log"
}

fetch_source()
{
	say "Fetching linux-source-6.12 into $dir"
	rm -rf "$dir"
	unpack_debs "$dir/unpack" linux-source-6.12
	tar -C "$dir/unpack" -xf "$dir/unpack/usr/src/linux-source-6.12.tar.xz"
	mv "$dir/unpack/linux-source-6.12" "$src"
	rm -r "$dir/unpack"
}

# Kconfig silently drops an option whose dependencies are not met.
configure()
{
	local config=$dir/build/.config missing

	kmake tinyconfig
	"$src/scripts/kconfig/merge_config.sh" -m -O "$dir/build" \
		"$config" "$fragment" >/dev/null
	kmake olddefconfig
	if missing=$(grep '^CONFIG_' "$fragment" | grep -vxFf "$config"); then
		die "Kconfig refused: ${missing//$'\n'/ }"
	fi
}

lock debug
if ! cmp -s "$fragment" "$dir/built.config"; then
	unset MAKEFLAGS MAKELEVEL
	[[ -d $src ]] || fetch_source
	say "Building the debug kernel, once: about 15 minutes on two cores"
	configure
	kmake bzImage modules
	rm -rf "${dir:?}/lib"
	kmake INSTALL_MOD_PATH="$dir" modules_install
	cp "$dir/build/include/config/kernel.release" "$dir/release"
	cp "$dir/build/arch/x86/boot/bzImage" "$dir/image"
	cp "$fragment" "$dir/built.config"
fi
echo "$dir"
