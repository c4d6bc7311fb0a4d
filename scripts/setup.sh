#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: setup.sh [GROUP...]
#
# Install whatever is missing of packages.txt.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

list=$ROOT/scripts/packages.txt

apt_get()
{
	local sudo=()

	if ((EUID)); then
		command -v sudo >/dev/null || die "sudo is missing; run this once as root"
		sudo=(sudo)
	fi
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -q -y -o DPkg::Lock::Timeout=300 "$@" >&2
}

command -v apt-get >/dev/null ||
	die "this needs Debian's apt-get; $list names the packages"

mapfile -t missing < <(comm -23 \
	<(awk -v groups=" $* " '/^[^#]/ && (NF == 1 || index(groups, " " $2 " ")) { print $1 }' \
		"$list" | sort -u) \
	<(dpkg-query -W -f '${db:Status-Status} ${Package}\n' |
		awk '$1 == "installed" { print $2 }' | sort -u))
if ((${#missing[@]})); then
	say "Installing with apt-get: ${missing[*]}"
	apt_get update
	apt_get install --no-install-recommends "${missing[@]}"
elif [[ ! -s $CACHE/6.1/release || ! -s $CACHE/6.12/release ]]; then
	say "Updating apt's lists, to find the current kernels"
	apt_get update
fi
