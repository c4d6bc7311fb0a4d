#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Slurm's HealthCheckProgram. It drains a node that is in service while mpnic is critical,
# and resumes it afterwards, but only if the drain is still its own. In slurm.conf:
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

# There is a line for each partition that the node is in, and all are alike.
if ! info=$(sinfo --all --noheader --Node --nodes="$node" --format='%T|%E') || [ -z "$info" ]; then
	echo "slurm-health.sh: sinfo does not give the state of $node, so it is left as it is" >&2
	exit 1
fi
info=$(printf '%s\n' "$info" | head -n 1)
state=${info%%|*} reason=${info#*|}

# A sign after "drained" or "draining" other than $ (maintenance) means that Slurm is rebooting the
# node, saving power, or hears nothing from it. RESUME would upset those.
case $state in
idle* | alloc* | mix* | comp* | reserved* | planned* | maint*) owner=nobody ;;
drained | draining | drained\$ | draining\$) owner=someone ;;
drain* | down* | fail* | future* | inval* | unk* | power* | reboot*) exit 0 ;;
# Releases of Slurm add states. A node that is out of service always has a reason.
*) [ "$reason" = none ] && owner=nobody || owner=someone ;;
esac
# A person's reason may well begin with "mpnic:" too.
case $owner:$reason in
someone:"mpnic: CRITICAL"*) owner=us ;;
someone:*) exit 0 ;;
esac

# "Unknown" changes nothing: a lone node has no peer to ask.
case $health:$owner in
2:*)
	[ "$owner:$reason" = "us:mpnic: $line" ] ||
		scontrol update NodeName="$node" State=DRAIN Reason="mpnic: $line"
	;;
[01]:us) scontrol update NodeName="$node" State=RESUME ;;
esac
