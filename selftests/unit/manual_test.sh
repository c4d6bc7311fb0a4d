#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's links and anchors, in the tree and in an installed copy.

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/unit/tap.sh
. "$ROOT/selftests/unit/tap.sh"

# shellcheck disable=SC2016
prose()
{
	sed '/^ *```/,/^ *```/d' "$1"
}

# As GitHub makes them from headings.
anchors()
{
	prose "$1" | sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p}'
}

links()
{
	prose "$1" | grep -o '\]([^)]*)' | sed 's/^..//; s/.$//; /^[a-z]*:/d'
}

# broken TOP PATH...: print each link of the pages there that leads nowhere, or out of TOP.
broken()
{
	local page link file

	while read -r page; do
		while read -r link; do
			file=${link%%#*}
			file=$(realpath -m "${page%/*}/${file:-${page##*/}}")
			[[ -f $file && $file == "$(realpath "$1")"/* ]] &&
				{ [[ $link != *#* ]] || anchors "$file" | grep -qxF "${link#*#}"; } ||
				echo "${page##*/}: $link"
		done < <(links "$page")
	done < <(find "${@:2}" -name '*.md')
}

# finds EXPECTED TOP PATH...
finds()
{
	diff <(printf %s "$1") <(broken "${@:2}" 2>&1)
}

all_listed()
{
	! (cd "$ROOT" && find Documentation -name '*.md' -o -name '*.[158]') |
		grep -vxFf <(links "$ROOT/README.md")
}

mkdir "$TMP/bad"
touch "$TMP/outside"
printf '%s\n' '# 1. A title' '```' '# code' '```' \
	'[a](#1-a-title) [b](b.md) [c](a.md#code) [d](../outside)' >"$TMP/bad/a.md"
check "a missing page, a missing anchor and a way out are found" \
	finds $'a.md: b.md\na.md: a.md#code\na.md: ../outside\n' "$TMP/bad" "$TMP/bad"
check "links work in the tree" finds '' "$ROOT" "$ROOT"/{README.md,Documentation}
check "the README lists every page" all_listed
check "it installs" env DESTDIR="$TMP/root" PREFIX=/usr "$ROOT/scripts/make/install.sh" tools
doc=$TMP/root/usr/share/doc/mpnic
check "links work in the installed copy" finds '' "$doc" "$doc"/{README.md,}
finish
