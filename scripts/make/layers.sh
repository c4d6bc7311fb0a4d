#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: layers.sh [TREE]
#
# Fail if sources of the module or of the programs include each other in a cycle, or if a layer
# includes one that is not below it. TREE is this checkout by default.
set -uo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

# From the top down. Each may include only itself and those after it; a comma joins equals.
declare -A LAYERS=(
	[kernel]='main.c netlink dev discovery transport path lib wire.h compat.h'
	[daemon]='mpctl,mpnicd,nccl,rdma-bench stripe lib/health lib/config lib/rdma lib/netlink lib/util'
)

# Prints "FILE INCLUDED" for each include of a file of this folder, and "FILE FILE" for each file.
includes()
{
	local file name

	while read -r file; do
		echo "$file $file"
		while read -r name; do
			# The compiler looks beside the file first.
			[[ ! -f ${file%/*}/$name ]] || name=${file%/*}/$name
			[[ -f $name ]] || continue
			[[ $name != *./* ]] || name=$(realpath -s --relative-to=. "$name")
			[[ $name == ../* ]] || echo "$file $name"
		done < <(sed -n 's/^#\s*include\s*"\(.*\)".*/\1/p' "$file")
	done < <(find . -name '*.[ch]' ! -name '*.mod.c' -printf '%P\n' | sort)
}

# check_order FOLDER
check_order()
{
	awk -v top="$1" -v layers="${LAYERS[$1]}" '
		function layer(file) {
			while (!(file in rank))
				if (!sub("/[^/]*$", "", file))
					return ""
			return file
		}
		function refuse(why) { print top "/" $1 ": " why; bad = 1 }
		BEGIN {
			for (n = split(layers, level); n; n--)
				for (i = split(level[n], name, ","); i; i--)
					rank[name[i]] = n
		}
		{ from = layer($1); to = layer($2) }
		$1 == $2 && !from { refuse("is in none of the layers: " layers) }
		from && to && from != to && rank[to] <= rank[from] {
			refuse("includes " $2 ", which is not below it")
		}
		END { exit bad }'
}

status=0
for folder in "${!LAYERS[@]}"; do
	graph=$(cd "${1:-$ROOT}/$folder" && includes) || exit
	check_order "$folder" <<<"$graph" >&2 || status=1
	tsort <<<"$graph" >/dev/null || status=1
done
exit "$status"
