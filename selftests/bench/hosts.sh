#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Measure mpnic beside its peers on two real hosts, over ssh. The parts are in hosts/.
set -u
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=selftests/bench/plan.sh
. "$SELFTESTS/bench/plan.sh"
# shellcheck source=selftests/bench/hosts/remote.sh
. "$SELFTESTS/bench/hosts/remote.sh"
# shellcheck source=selftests/bench/hosts/rows.sh
. "$SELFTESTS/bench/hosts/rows.sh"

usage()
{
	cat <<-END
	usage: hosts.sh [OPTION...] SENDER PORT,PORT... RECEIVER PORT,PORT... [ROW...]

	The hosts are named as for ssh, and their ports in plane order. A ROW may be a
	pattern, such as 'planes-*'. With none, all are run.

	  --yes            take the ports over; without it, the hosts are only checked
	$PLAN_OPTIONS
	                   and plots to PREFIX-*.svg
	  --seconds N      length of a TCP flow; 5 by default
	  --udp-port N     for mpctl create
	  --path DIR       where the hosts have mpctl, if it is not installed
	  --ssh COMMAND    such as 'ssh -F FILE'
	END
}

die()
{
	echo "hosts.sh: $*" >&2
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
	[[ ! $SAVE || (-d $(dirname -- "$SAVE") && -w $(dirname -- "$SAVE")) ]] ||
		die "cannot write $SAVE.json"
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
	local plane

	both take || die "cannot take the ports"
	both use_key "$(od -An -N 16 -t x1 /dev/urandom | tr -d ' ')" || die "cannot hand out a key"
	both build port "$PLANE_COUNT" || die "cannot set the ports up"
	for ((plane = 0; plane < PLANE_COUNT; plane++)); do
		ask 1 reach "$plane" || die "plane $plane does not join the hosts;" \
			"check the order of the ports, that the plane is switched, and the firewalls"
	done
}

measure()
{
	# Every other row would fail too.
	both : || die "a host is gone"
	(${ROW_COMMAND[$ROW]} && echo)
}

DURATION=5 UDP_PORT='' yes='' list=''
while [[ ${1-} == -* ]]; do
	case $1 in
	--yes) yes=1; shift; continue ;;
	--list) list=1; shift; continue ;;
	--udp-port) UDP_PORT=${2?--udp-port needs a number} ;;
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
PLANE_COUNT=''
name_host 1 "$1" "$2"
name_host 2 "$3" "$4"
name_rows
[[ ! $list ]] || plan_option --list
plan_rows "${@:5}"
check_here

trap 'exit 130' INT
trap 'exit 129' HUP
trap 'status=$?; hang_up || status=1; run_deferred; exit $status' EXIT
connect 1
connect 2
check_hosts
cat <<END
$DESCRIPTION
Bonding takes the ports over, and so does the rest of this benchmark. Until it ends,
${HOST_PORTS[1]} on ${HOST[1]} and ${HOST_PORTS[2]} on ${HOST[2]} lose their addresses,
routes and masters, and carry nothing else.
END
[[ $yes ]] || die "the hosts are ready and nothing was changed; add --yes to go on"

take_ports
status=0
plan_run "$KERNEL" real "$DESCRIPTION" || status=1
hang_up || status=1
[[ ! $SAVE ]] || "$SELFTESTS/bench/plot.sh" "$SAVE.json" || status=1
exit "$status"
