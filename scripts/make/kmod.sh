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
[[ -f $1/Makefile ]] || die "$1 holds no kernel headers"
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

# Headers from a later Debian bring their own tools; see kernel.sh.
enter=()
if [[ -d $headers/own-usr ]]; then
	# shellcheck disable=SC2016
	enter=(unshare --map-root-user --mount
		sh -ec 'mount --bind "$0" /usr; PATH=/usr/bin exec "$@"' "$headers/own-usr")
	# By any other name, Kbuild would take the headers for its output directory.
	headers=/usr/src/${headers##*/}
fi

unset MAKEFLAGS MAKELEVEL
"${enter[@]}" make -s -C "$headers" M="$dir" -j"$(nproc)" \
	CONFIG_DEBUG_INFO_BTF_MODULES= "$@" modules >&2
