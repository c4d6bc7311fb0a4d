#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: kmod.sh HEADERS DIR [MAKE-ARGUMENT...]
#
# Build the module in DIR, from the tree $MPNIC_SRC or else this one. Kbuild
# writes objects beside their sources, so DIR is filled with links to those.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

(($# >= 2)) || die "usage: kmod.sh HEADERS DIR [MAKE-ARGUMENT...]"
[[ -f $1/Makefile && -f $1/include/generated/autoconf.h ]] ||
	die "$1 holds no kernel headers; KDIR= needs a directory like /lib/modules/RELEASE/build"
headers=$(realpath "$1")
dir=$(realpath -m "$2")
src=$(realpath "${MPNIC_SRC:-$ROOT}")
shift 2
[[ -f $src/Kbuild ]] || die "$src has no Kbuild"

mkdir -p "$dir"
exec 9>"$dir/.lock"
flock 9

# Time stamps say nothing about objects that came from another tree.
if [[ ! -f $dir/.origin || $(<"$dir/.origin") != "$src $headers" ]]; then
	find "$dir" -name '*.o' -delete
	echo "$src $headers" >"$dir/.origin"
fi
find "$dir/" -type l -lname '/*' ! -path "$dir/lib/*" -delete
ln -s "$src/Kbuild" "$src/scripts" "$src/uapi" "$dir"
(cd "$src" && find kernel -type d) | (cd "$dir" && xargs mkdir -p)
while read -r file; do
	ln -s "$src/$file" "$dir/$file"
done < <(cd "$src" && find kernel -name '*.[ch]' -o -name Kbuild -o -name Makefile)

# setting NAME: the value of CONFIG_NAME.
setting()
{
	awk -v name="CONFIG_$1" '$2 == name { print $3 }' "$headers/include/generated/autoconf.h"
}

# Headers from a later Debian bring their own tools; see kernel.sh. Others get the
# compiler that built them or, lacking that version, this machine's.
enter=() tools=()
if [[ -d $headers/own-usr ]]; then
	# shellcheck disable=SC2016
	enter=(unshare --map-root-user --mount
		sh -ec 'mount --bind "$0" /usr; PATH=/usr/bin exec "$@"' "$headers/own-usr")
	# By any other name, Kbuild would take the headers for its output directory.
	headers=/usr/src/${headers##*/}
elif [[ " $*" != *" CROSS_COMPILE="* ]]; then
	family=gcc
	[[ ! $(setting CC_IS_CLANG) ]] || family=clang
	version=$(setting "${family^^}_VERSION")
	compiler=$family-$((version / 10000))
	command -v "$compiler" >/dev/null || compiler=$family
	tools=("CC=$compiler")
	[[ ! $(setting LD_IS_LLD) ]] || tools+=(LD=ld.lld)
fi

unset MAKEFLAGS MAKELEVEL
# Each level of Kbuild would repeat that it failed, and bury the line that says why.
"${enter[@]}" make -s -C "$headers" M="$dir" -j"$(nproc)" \
	CONFIG_DEBUG_INFO_BTF_MODULES= "${tools[@]}" "$@" modules 2>&1 |
	sed -uE '/^make(\[[0-9]+\])?: \*\*\* (\[.*\] Error [12]$|Deleting file)/d' >&2
