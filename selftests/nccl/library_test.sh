#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The plugin is loaded into other people's programs, on the oldest systems that mpnic supports.
. "$(dirname "$0")/../unit/tap.sh"

PLUGIN=$B/libnccl-net-mpnic.so

exports()
{
	said=$(nm -D --defined-only --format=just-symbols "$PLUGIN" | sort -V | xargs)
	[[ $said == "$(echo ncclNetPlugin_v{8..12})" ]]
}

needs()
{
	said=$(objdump -p "$PLUGIN" | sed -En '/ld-linux/d; s/^ *(NEEDED|R(UN)?PATH) *//p' | sort | xargs)
	[[ $said == "libc.so.6 libibverbs.so.1" ]]
}

# needs_at_most PREFIX VERSION
needs_at_most()
{
	said=$(objdump -p "$PLUGIN" | sed -n "s/.* $1_//p" | sort -V | tail -n 1)
	[[ $said ]] && printf '%s\n' "$said" "$2" | sort -VC
}

check "it exports only NCCL's interface" exports
check "it needs only libc and libibverbs" needs
check "it needs no glibc newer than 2.34" needs_at_most GLIBC 2.34
check "it needs no rdma-core newer than 39" needs_at_most IBVERBS 1.14
finish
