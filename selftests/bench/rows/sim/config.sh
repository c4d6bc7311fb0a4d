# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# mpnicd --check on many files. All share one fabric, so each could clash with every other.

# check_files COUNT: sets $CHECK_US and $CHECK_KIB.
check_files()
{
	local dir=$TMP/etc-$1 i start

	mkdir -p "$dir"
	for ((i = 0; i < $1; i++)); do
		printf '[Device]\nPorts=d%dp{0..7} e%dp*\nNoKey=yes\nAddress=10.%d.%d.1/24\n' \
			"$i" "$i" $((i / 256)) $((i % 256)) >"$dir/mp$i.conf"
	done
	start=${EPOCHREALTIME//[.,]/}
	CHECK_KIB=$(MPNIC_CONFIG_DIR=$dir command time -f %M "$B/mpnicd" --check 2>&1) ||
		die "the check failed: $CHECK_KIB"
	CHECK_US=$((${EPOCHREALTIME//[.,]/} - start))
}

config_check()
{
	local few

	MAKEFLAGS='' make -s -C "$SELFTESTS/../daemon" B="$B" "$B/mpnicd" >&2 || die "the build failed"
	check_files 500
	few=$CHECK_US
	check_files 2000
	record_ratio 'ms, 500 files' "$few" 1000
	record_ratio 'ms, 2,000 files' "$CHECK_US" 1000
	record_ratio '2,000 files, times 500' "$CHECK_US" "$few" '<=' 5
	record_ratio 'MiB, 2,000 files' "$CHECK_KIB" 1024
}

row config-check threaded '' config_check
