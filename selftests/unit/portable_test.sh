#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The plugin's package goes into containers of RHEL 9 and Ubuntu 22.04, wherever it was built.

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/unit/tap.sh
. "$ROOT/selftests/unit/tap.sh"
plugin=$B/libnccl-net-mpnic.so
bench=$B/mpnic-rdma-bench

# at_most FILE LIBRARY VERSION: it needs versions of that library's symbols, and no later one.
# A name such as GLIBC_ABI_DT_RELR sorts last, and so fails too.
at_most()
{
	local versions

	versions=$(objdump -p "$1" | grep -o " $2_.*") &&
		[[ $(sort -V <<<"$versions"$'\n'" $2_$3" | tail -n 1) == " $2_$3" ]] && return
	objdump -T "$1" | grep -o "$2_.*" | sort -V | tail -n 5
	return 1
}

# links_only FILE LIBRARY...
links_only()
{
	! objdump -p "$1" | awk '$1 == "NEEDED" { sub(/\.so.*/, "", $2); print $2 }' |
		grep -v '^ld-linux' | grep -vxFf <(printf '%s\n' "${@:2}")
}

too_new()
{
	! at_most "$plugin" GLIBC 2.4
}

check "a later version would be found" too_new
check "the plugin needs glibc 2.34 at most" at_most "$plugin" GLIBC 2.34
check "and rdma-core 34" at_most "$plugin" IBVERBS 1.12
check "and no other library" links_only "$plugin" libc libibverbs
check "its bench needs glibc 2.34 at most" at_most "$bench" GLIBC 2.34
check "and json-c 0.14" at_most "$bench" JSONC 0.14
check "and no other library" links_only "$bench" libc libm libjson-c
finish
