#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: netlink-gen.sh [--check]
#
# Make uapi/mpnic.h, the module's policy and user space's tables again from uapi/mpnic.yaml.
# With --check, change nothing, and fail with the differences if there are any.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

SPEC=uapi/mpnic.yaml
YNL=$CACHE/kernel-tools

# ynl-gen-c.py takes only a spec inside a kernel tree, with the schema one level up.
header()
{
	local specs=$tmp/Documentation/netlink/specs

	mkdir -p "$specs"
	touch "$tmp/MAINTAINERS"
	cp "$YNL"/Documentation/netlink/*.yaml "$specs/.."
	cp "$SPEC" "$specs"
	/usr/bin/python3 -B "$YNL/tools/net/ynl/ynl-gen-c.py" --mode uapi --header \
		--spec "$specs/${SPEC##*/}" |
		sed -e "2c /* Generated from mpnic.yaml by scripts/make/netlink-gen.sh; edit the YAML. */" \
			-e 3,4d
}

# make_file FILE COMMAND...
make_file()
{
	"${@:2}" >"$tmp/made"
	if [[ $check ]]; then
		diff -u --label "$1" --label "$1, from $SPEC" "$1" "$tmp/made" || stale+=("$1")
	else
		cmp -s "$tmp/made" "$1" || cp "$tmp/made" "$1"
	fi
}

check=${1-}
[[ $# == 0 || $* == --check ]] || die "usage: netlink-gen.sh [--check]"
cd "$ROOT"
fetch_kernel_tools
tmp=$(mktemp -d)
trap 'rm -r "$tmp"' EXIT
stale=()
make_file uapi/mpnic.h header
make_file kernel/netlink/policy.c scripts/make/netlink-policy.py "$SPEC" c
make_file kernel/netlink/policy.h scripts/make/netlink-policy.py "$SPEC" h
make_file daemon/lib/netlink/spec.c scripts/make/netlink-user.py "$SPEC" c
make_file daemon/lib/netlink/spec.h scripts/make/netlink-user.py "$SPEC" h
((!${#stale[@]})) || die "out of date: ${stale[*]}; run scripts/make/netlink-gen.sh"
