#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: layers.sh [DIR]
#
# Fail if the module's sources include each other in a cycle, or if a layer includes one
# that is above it. DIR is kernel/ by default.
set -uo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

# From the top down. Each may include only itself and those after it.
LAYERS='main.c netlink dev discovery transport path lib wire.h compat.h'

# Prints "FILE INCLUDED" for each include of a file of this tree, and "FILE FILE" for each file.
includes()
{
	local file name

	while read -r file; do
		echo "$file $file"
		while read -r name; do
			# The compiler looks beside the file first.
			[[ ! -f $(dirname "$file")/$name ]] || name=$(dirname "$file")/$name
			[[ -f $name ]] || continue
			name=$(realpath -s --relative-to=. "$name")
			[[ $name == ../* ]] || echo "$file $name"
		done < <(sed -n 's/^#\s*include\s*"\(.*\)".*/\1/p' "$file")
	done < <(find . -name '*.[ch]' ! -name '*.mod.c' -printf '%P\n' | sort)
}

check_order()
{
	awk -v layers="$LAYERS" '
		function depth(file) { sub("/.*", "", file); return rank[file] }
		BEGIN { for (n = split(layers, name); n; n--) rank[name[n]] = n }
		$1 == $2 && !depth($1) { print $1 ": is in none of the layers: " layers; bad = 1 }
		depth($2) && depth($2) < depth($1) { print $1 ": includes " $2 ", which is above it"; bad = 1 }
		END { exit bad }'
}

cd "${1:-$ROOT/kernel}" || exit
graph=$(includes)
status=0
check_order <<<"$graph" >&2 || status=1
tsort <<<"$graph" >/dev/null || status=1
exit "$status"
