#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Slurm's HealthCheckProgram. It drains the node while mpnic is critical, and
# resumes it afterwards, but only if that drain was its own. In slurm.conf:
#
#   HealthCheckProgram=/usr/share/mpnic/slurm-health.sh
#   HealthCheckInterval=60
#   HealthCheckNodeState=ANY,CYCLE

# slurmd passes almost no environment, so settings come from a file.
MPNIC_MIN_PLANES=1
# shellcheck source=/dev/null
[ ! -r /etc/default/mpnic-health ] || . /etc/default/mpnic-health

PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
node=${SLURMD_NODENAME:-$(hostname -s)}
line=$(mpctl check --min-planes "$MPNIC_MIN_PLANES")
health=$?
reason=$(sinfo --noheader --Node --nodes="$node" --format=%E) || exit

# "Unknown" changes nothing: a lone node has no peer to ask.
case $health:$reason in
2:none* | 2:mpnic:*) scontrol update NodeName="$node" State=DRAIN Reason="mpnic: $line" ;;
[01]:mpnic:*) scontrol update NodeName="$node" State=RESUME ;;
esac
