#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What mpnic-rdma-bench says when it cannot start.

# shellcheck source=selftests/unit/tap.sh
. "$(dirname "$0")/tap.sh"

PLUGIN=$B/libnccl-net-mpnic.so
export MPNIC_RDMA_DEVICES=no_such_0

# ends STATUS REGEX ARGUMENT...
ends()
{
	said=$("$B/mpnic-rdma-bench" "${@:3}" 2>&1)
	[[ $? == "$1" && $said =~ $2 ]]
}

# What is taken gets as far as the plugin.
takes()
{
	ends 3 'names no_such_0' "$@" localhost
}

check "the plugin is found beside the program, and names a missing device" takes
NCCL_NET_PLUGIN=absent,$PLUGIN check "or as the first in NCCL_NET_PLUGIN that loads" takes
NCCL_NET_PLUGIN=absent check "a missing plugin is named" ends 3 'libnccl-net-absent.so.*install it'
NCCL_NET_PLUGIN=libm.so.6 check "so is a library that is no plugin" ends 3 'ncclNetPlugin_v8'
MPNIC_RDMA_TIMEOUT=soon check "a wrong setting stops it" ends 3 'MPNIC_RDMA_TIMEOUT is "soon"'
for words in '-s 128k' '-s 1.5MiB' '-s 4096' '-t 1min' '-t 0.5' '--min-rate 360G' \
	'--min-rate 42.5Mbit/s' '--min-share 80%' '--max-gap 0.3s' '--abi v10'; do
	# shellcheck disable=SC2086
	check "it takes $words" takes $words
done
for words in '-s 0' '-s 1.5' '-s 1G' '-s -1' '-s 12Q' '-t 0' '-q 33' '--min-rate 360' \
	'--min-rate 45GB/s' '--max-gap 150' '--abi 7' '-p 0' '-s 256M' '-i 1ms -t 11' '-B ::1' other; do
	# shellcheck disable=SC2086
	check "it refuses $words" ends 2 '--[a-z]+' $words localhost
done
finish
