#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# That the runner finds every selftest, by default and by each kind of name.

SELFTESTS=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=selftests/unit/tap.sh
. "$SELFTESTS/unit/tap.sh"

# lists FOLDERS [NAME...]: each script of those folders, once.
lists()
{
	local folder

	diff <(for folder in $1; do (cd "$SELFTESTS" && printf '%s\n' "$folder"/*.sh); done | sort) \
		<("$SELFTESTS/run.sh" --list "${@:2}" | sed 's/$/.sh/' | sort)
}

check "by default, every script runs once" lists 'module daemon mpctl rdma fabric'
check "a folder's name means all of it" lists rdma rdma
check "a bare name is one of the module's" test "$("$SELFTESTS/run.sh" --list spray)" = module/spray
finish
