#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: setup.sh [--no-lab] [GROUP...]
#
# Install whatever is missing of packages.txt. --no-lab leaves out all that is in
# no group, which only the virtual machines and the tests need. With dnf there is
# no lab, and the list is that of the RPM spec.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

list=$ROOT/scripts/packages.txt
spec=$ROOT/scripts/make/mpnic.spec
groups=" build $* "
lab=1
[[ ${1-} != --no-lab ]] || lab=0

as_root()
{
	local sudo=()

	if ((EUID)); then
		command -v sudo >/dev/null || die "sudo is missing; run this once as root"
		sudo=(sudo)
	fi
	quietly "${sudo[@]}" "$@"
}

apt_get()
{
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300 "$@"
}

# Also the names that they provide, since those differ between releases.
installed_debs()
{
	dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
		sed -n 's/ ([^)]*)//g; s/^installed //p' | tr -s ', ' '\n'
}

with_apt()
{
	mapfile -t missing < <(comm -23 \
		<(awk -v groups="$groups" -v lab=$lab \
			'/^[^#]/ && (NF == 1 ? lab : index(groups, " " $2 " ")) { print $1 }' "$list" |
			sort -u) \
		<(installed_debs | sort -u))
	if ((${#missing[@]})); then
		say "Installing with apt-get, which may take minutes: ${missing[*]}"
		apt_get update
		apt_get install --no-install-recommends "${missing[@]}"
	elif ((lab)) && [[ ! -s $CACHE/6.1/release || ! -s $CACHE/6.12/release ]]; then
		say "Updating apt's lists, to find the current kernels"
		apt_get update
	fi
}

with_dnf()
{
	local name wanted missing=()

	[[ $groups != *" deb "* ]] || die "this system takes RPM packages; run 'make rpm'"
	mapfile -t wanted < <(awk '$1 == "BuildRequires:" { print $2 }' "$spec")
	[[ $groups != *" rpm "* ]] || wanted+=(rpm-build)
	for name in "${wanted[@]}"; do
		rpm --quiet -q --whatprovides "$name" || missing+=("$name")
	done
	if ((${#missing[@]})); then
		say "Installing with dnf, which may take minutes: ${missing[*]}"
		as_root dnf -q -y install "${missing[@]}" ||
			die "cannot install ${missing[*]}; enable the repositories EPEL and CRB"
	fi
	((!lab)) || say "This system can now build mpnic. The tests and the demo need Debian 12."
}

if command -v apt-get >/dev/null; then
	with_apt
elif command -v dnf >/dev/null; then
	with_dnf
else
	die "this needs apt-get or dnf; the group 'build' in $list names the packages"
fi
