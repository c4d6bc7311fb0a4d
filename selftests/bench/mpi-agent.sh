#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: mpi-agent.sh HOST COMMAND...
#
# Stands in for ssh. Open MPI tells hosts apart by their names.
host=$1
shift
exec nsenter "--net=/run/netns/$host" unshare --uts \
	sh -c "echo $host >/proc/sys/kernel/hostname; $*"
