#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: lint.sh [checkpatch|netlink|layers|kernel|tidy|shell]...
set -uo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

# sources PATTERN DIR...
sources()
{
	find "${@:2}" -type f -name "$1" ! -name '*.mod.c' | sort
}

checkpatch()
{
	xargs -r -n 8 -P "$(nproc)" "$CACHE/kernel-tools/scripts/checkpatch.pl" \
		--quiet --terse --no-summary --file "$@"
}

lint_checkpatch()
{
	# Advice to use what only the kernel has, and names that libraries chose.
	local user=BIT_MACRO,CAMELCASE,NEW_TYPEDEFS,PREFER_KERNEL_TYPES,PREFER_FALLTHROUGH
	local status=0

	user+=,PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_ETHER_ADDR_COPY,PREFER_ETHER_ADDR_EQUAL
	user+=,PREFER_ETH_ZERO_ADDR,PREFER_ETH_BROADCAST_ADDR,STRCPY,STRLCPY,STRNCPY
	user+=,SSCANF_TO_KSTRTO,ARRAY_SIZE,VOLATILE,EMBEDDED_FUNCTION_NAME,MACRO_ARG_REUSE
	fetch_kernel_tools
	# As in netdev's own CI, iterators may repeat their arguments.
	sources '*.[ch]' kernel uapi | grep -v /trace.h | checkpatch --ignore MACRO_ARG_REUSE ||
		status=1
	sources trace.h kernel | checkpatch --ignore OPEN_ENDED_LINE,PARENTHESIS_ALIGNMENT || status=1
	sources '*.[ch]' daemon selftests | checkpatch --ignore "$user" || status=1
	return "$status"
}

lint_netlink()
{
	scripts/make/netlink-gen.sh --check
}

lint_layers()
{
	scripts/make/layers.sh
}

# Linux 5.10 takes every fallback of compat.h.
# Sparse also finds fault with the kernel's own headers; those are not counted.
lint_kernel()
{
	local kernel kdir dir status=0

	for kernel in ${KERNELS:-5.10 6.12}; do
		kdir=$(scripts/lab/kernel.sh "$kernel") || return
		dir=$B/lint/$kernel
		mkdir -p "$dir"
		scripts/make/kmod.sh "$kdir/build" "$dir" W=1 C=2 KCFLAGS=-Werror 2>"$dir.log" ||
			{ cat "$dir.log"; status=1; continue; }
		! grep -F "$dir/" "$dir.log" | grep -E ': (warning|error)' || status=1
	done
	return "$status"
}

# The compiler's flags come from the makefiles, by watching a whole build. Given
# several files at once, or one that is built twice, the analyzer loses track of va_start.
lint_tidy()
{
	local dir=$B/lint/user

	rm -rf "$dir"
	mkdir -p "$dir"
	bear --output "$dir/all.json" -- sh -ec "
		make -s -j$(nproc) B='$dir' WERROR=1 programs tools
		make -s -j$(nproc) -C selftests/unit B='$dir' WERROR=1
		make -s -j$(nproc) -C selftests/sim B='$dir' WERROR=1
		make -s -j$(nproc) -C selftests/nccl B='$dir' WERROR=1
		make -s -j$(nproc) -C selftests/stripe B='$dir' WERROR=1 tests" >/dev/null || return
	jq 'unique_by(.file)' "$dir/all.json" >"$dir/compile_commands.json" || return
	jq -r '.[].file' "$dir/compile_commands.json" |
		grep -E "^$ROOT/(daemon|selftests)/" |
		xargs -n 1 -P "$(nproc)" clang-tidy --quiet -p "$dir" \
			--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=20000} \
			--extra-arg=-Wno-{unknown-warning-option,unused-command-line-argument} 2>&1 |
		sed '/ warnings\? generated\.$/d'
}

lint_shell()
{
	{
		sources '*.sh' scripts selftests
		echo .ci/run
	} | xargs -n 8 -P "$(nproc)" shellcheck --format=gcc
}

cd "$ROOT" || exit
unset MAKEFLAGS MAKELEVEL TESTS
(($#)) || set -- checkpatch netlink layers kernel tidy shell
failed=()
for step; do
	declare -F "lint_$step" >/dev/null || die "there is no step called $step"
	say "lint: $step"
	"lint_$step" || failed+=("$step")
done
((!${#failed[@]})) || die "failed: ${failed[*]}"
