#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Measure mpnic and its NCCL plugin on two real hosts, over ssh. The parts are in hosts/.
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=selftests/bench/plan.sh
. "$SELFTESTS/bench/plan.sh"
# shellcheck source=selftests/bench/hosts/remote.sh
. "$SELFTESTS/bench/hosts/remote.sh"
# shellcheck source=selftests/bench/hosts/rows.sh
. "$SELFTESTS/bench/hosts/rows.sh"
# shellcheck source=selftests/bench/hosts/plugin.sh
. "$SELFTESTS/bench/hosts/plugin.sh"
# shellcheck source=selftests/bench/hosts/trial.sh
. "$SELFTESTS/bench/hosts/trial.sh"

usage()
{
	cat <<-END
	usage: hosts.sh [OPTION...] SENDER PORT,PORT... RECEIVER PORT,PORT... [ROW...]

	The hosts are named as for ssh, and their ports in plane order. A ROW may be a
	pattern, such as 'planes-*'. With none, all are run. The report goes to
	mpnic-trial-DATE-TIME.txt, or to PREFIX.txt.

	  --yes            take the ports over; without it, the hosts are only checked
	$PLAN_OPTIONS
	                   and plots to PREFIX-*.svg
	  --seconds N      length of a flow; 5 by default
	  --minutes N      leave out the runs that would take longer than this in all;
	                   30 by default, unless --runs or --seconds is given
	  --tc N           the traffic class for RDMA, as in NCCL_IB_TC
	  --udp-port N     for mpctl create
	  --path DIR       where the hosts have mpctl and the plugin, if not installed
	  --ssh COMMAND    such as 'ssh -F FILE'
	END
}

die()
{
	note "hosts.sh: $*"
	exit 1
}

# name_host NUMBER HOST PORTS
name_host()
{
	local ports

	[[ $2 == [!-]* ]] || die "'$2' is not a host; options come first"
	[[ $3 =~ ^[[:alnum:]_.-]+(,[[:alnum:]_.-]+){1,31}$ ]] ||
		die "'$3' is not a list of 2 to 32 ports, separated by commas"
	IFS=, read -ra ports <<<"$3"
	((${#ports[@]} == ${PLANE_COUNT:=${#ports[@]}})) ||
		die "${HOST[1]} has $PLANE_COUNT ports, but $2 has ${#ports[@]}"
	HOST[$1]=$2 HOST_PORTS[$1]=$3
}

check_here()
{
	local tool

	for tool in "${SSH[0]}" jq ${SAVE:+gnuplot}; do
		command -v "$tool" >/dev/null || die "$tool is missing on this machine"
	done
	[[ -d $(dirname -- "$REPORT") && -w $(dirname -- "$REPORT") && ! -d $REPORT &&
		(! -e $REPORT || -w $REPORT) ]] || die "cannot write $REPORT; see --save"
}

# Sets $KERNEL and $DESCRIPTION.
check_hosts()
{
	local needs h refused='' id=() kernel=() mtu=() kind=()

	needs=$(printf '%s\n' "${PLAN[@]}" | awk '{ print $1; print $3 }' | sort -u)
	for h in 1 2; do
		if ask "$h" check "${HOST_PORTS[h]}" "${needs//$'\n'/ }"; then
			read -r "id[h]" "kernel[h]" "mtu[h]" "kind[h]" <<<"$ANSWER"
		else
			refused=1
		fi
	done
	[[ ! $refused ]] || die "nothing was changed"
	[[ ${id[1]} != "${id[2]}" ]] || die "${HOST[1]} and ${HOST[2]} are the same host"
	((mtu[1] == mtu[2])) ||
		die "the ports' MTU is ${mtu[1]} on ${HOST[1]}, but ${mtu[2]} on ${HOST[2]}"
	KERNEL=${kernel[1]}
	[[ ${kernel[2]} == "$KERNEL" ]] || KERNEL+=" to ${kernel[2]}"
	[[ ${kind[2]} == "${kind[1]}" ]] || kind[1]+=" to ${kind[2]}"
	DESCRIPTION="Linux $KERNEL, two hosts, $PLANE_COUNT planes, MTU ${mtu[1]}, ${kind[1]}"
}

take_ports()
{
	local plane h

	both take || die "cannot take the ports"
	both use_key "$(od -An -N 16 -t x1 /dev/urandom | tr -d ' ')" || die "cannot hand out a key"
	both build port "$PLANE_COUNT" || die "cannot set the ports up"
	for h in 1 2; do
		ask "$h" inventory && INVENTORY[h]=$ANSWER
	done
	for ((plane = 0; plane < PLANE_COUNT; plane++)); do
		ask 1 reach "$plane" || die "plane $plane does not join the hosts;" \
			"check the order of the ports, that the plane is switched, and the firewalls"
	done
}

# A second Ctrl-C must cost neither the news of the ports nor the report.
finish()
{
	local status=$?

	trap '' INT HUP TERM
	ROW=''
	((status < 128)) || OUTCOME=interrupted
	hang_up || status=1 OUTCOME+=', with ports not restored,'
	[[ ! $STARTED ]] || write_report || status=1
	run_deferred
	exit "$status"
}

COMMAND="hosts.sh $*" DURATION=5 UDP_PORT='' TRAFFIC_CLASS='' MINUTES='' INVENTORY=()
STARTED='' SAMPLES='' OUTCOME=failed yes='' naming='' usual_minutes=30
while [[ ${1-} == -* ]]; do
	[[ $1 != --@(runs|seconds) ]] || usual_minutes=''
	case $1 in
	--yes) yes=1; shift; continue ;;
	--list) naming=1; shift; continue ;;
	--udp-port) UDP_PORT=${2?--udp-port needs a number} ;;
	--minutes) MINUTES=${2:?--minutes needs a number} ;;
	--tc) TRAFFIC_CLASS=${2:?--tc needs a number} ;;
	--path) REMOTE_PATH=${2?--path needs a directory} ;;
	--ssh) read -ra SSH <<<"${2:?--ssh needs a command}" ;;
	-h | --help) usage; exit ;;
	*) plan_option "$@" || die "unknown option $1; see --help" ;;
	esac
	shift 2
done
(($# >= 4)) || die "name two hosts, each with its ports; see --help"
[[ ! $UDP_PORT || ($UDP_PORT =~ ^[1-9][0-9]{0,4}$ && $UDP_PORT -lt 65536) ]] ||
	die "--udp-port takes a number from 1 to 65535"
[[ ! $TRAFFIC_CLASS || ($TRAFFIC_CLASS =~ ^(0|[1-9][0-9]{0,2})$ && $TRAFFIC_CLASS -lt 256) ]] ||
	die "--tc takes a number from 0 to 255"
[[ ! $MINUTES || $MINUTES =~ ^[1-9][0-9]{0,5}$ ]] || die "--minutes takes a whole number above 0"
MINUTES=${MINUTES:-$usual_minutes}
printf -v REPORT 'mpnic-trial-%(%Y%m%d-%H%M%S)T' -1
REPORT=${SAVE:-$REPORT}.txt
PLANE_COUNT=''
name_host 1 "$1" "$2"
name_host 2 "$3" "$4"
name_rows
name_plugin_rows
[[ ! $naming ]] || plan_option --list
plan_rows "${@:5}"
order_by_run
check_here

trap 'exit 130' INT
trap 'exit 129' HUP
trap finish EXIT
connect 1
connect 2
check_hosts
cat <<END
$DESCRIPTION
Bonding takes the ports over, and so does the rest of this benchmark. Until it ends,
${HOST_PORTS[1]} on ${HOST[1]} and ${HOST_PORTS[2]} on ${HOST[2]} lose their addresses,
routes and masters, and carry nothing else.
END
if [[ ! $yes ]]; then
	leave_out_unfit
	die "the hosts are ready and nothing was changed; add --yes to go on"
fi

printf -v STARTED '%(%F %R %Z)T' -1
take_ports
leave_out_unfit
SAMPLES=${SAVE:-$TMP/all}.tsv
status=0
plan_run "$KERNEL" real "$DESCRIPTION" || status=1
OUTCOME=completed
((!status)) || OUTCOME+=', with rows that failed,'
[[ ! $SAVE ]] || "$SELFTESTS/bench/plot.sh" "$SAVE.json" || status=1
exit "$status"
