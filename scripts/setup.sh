#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: setup.sh [--no-lab] [GROUP...]
#
# Install whatever is missing of packages.txt. --no-lab leaves out all that is in
# no group, which only the virtual machines and the tests need.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

list=$ROOT/scripts/packages.txt
lab=1
[[ ${1-} != --no-lab ]] || lab=0

apt_get()
{
	local sudo=()

	if ((EUID)); then
		command -v sudo >/dev/null || die "sudo is missing; run this once as root"
		sudo=(sudo)
	fi
	quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -q -y -o DPkg::Lock::Timeout=300 "$@"
}

command -v apt-get >/dev/null ||
	die "this needs Debian's apt-get; $list names the packages"

mapfile -t missing < <(comm -23 \
	<(awk -v groups=" build $* " -v lab=$lab \
		'/^[^#]/ && (NF == 1 ? lab : index(groups, " " $2 " ")) { print $1 }' "$list" | sort -u) \
	<(dpkg-query -W -f '${db:Status-Status} ${Package}\n' |
		awk '$1 == "installed" { print $2 }' | sort -u))
if ((${#missing[@]})); then
	say "Installing with apt-get, which may take minutes: ${missing[*]}"
	apt_get update
	apt_get install --no-install-recommends "${missing[@]}"
elif ((lab)) && [[ ! -s $CACHE/6.1/release || ! -s $CACHE/6.12/release ]]; then
	say "Updating apt's lists, to find the current kernels"
	apt_get update
fi
