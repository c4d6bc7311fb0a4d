#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: threads_test.sh [VERSION]
#
# Run threads/ on a fabric of its own. The end of the log is shown if it fails.

MPNIC_FABRIC=$(mktemp -d) || exit
trap 'rm -r "$MPNIC_FABRIC"' EXIT
export MPNIC_FABRIC MPNIC_FABRIC_DMABUF=1 MPNIC_RDMA_DEVICES=plane0,plane1,plane2,plane3
export MPNIC_RUN_DIR=$MPNIC_FABRIC
export NCCL_NET_PLUGIN=mpnic NCCL_SOCKET_IFNAME=lo LD_LIBRARY_PATH=$B/nccl:$B/nccl/tsan

"$B/nccl/tsan/threads" "$@" 2>"$MPNIC_FABRIC/log" || ! tail -n 200 "$MPNIC_FABRIC/log"
