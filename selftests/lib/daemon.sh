# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153
# An mpnicd for each host, with directories of its own. Source it after lab.sh.
#
#   $TMP/hH/{etc,run,state}, $TMP/hH/log   its directories, and its standard error
#   as_host HOST COMMAND...       run with that host's directories
#   configure HOST FILE LINE...   write a configuration file; the first comes with the lab's key
#   daemon_start HOST...          sets ${DAEMON[HOST]}, its process id
#   daemon_stop HOST...
#   daemon_reload HOST            returns when the daemon has done it
#   verdict_is HOST PLANE BLAME [SYMPTOM]   both are regular expressions
#   all_healthy HOST...
#   logged HOST REGEX, publishes HOST REGEX
#   overflowed HOST route|mpnic   it has lost events on that socket
#   cpu_ns HOST                   sets $CPU_NS, what the daemon has used

DAEMON=()

as_host()
{
	MPNIC_CONFIG_DIR=$TMP/h$1/etc MPNIC_RUN_DIR=$TMP/h$1/run MPNIC_STATE_DIR=$TMP/h$1/state "${@:2}"
}

configure()
{
	if [[ ! -d $TMP/h$1/etc ]]; then
		mkdir -p "$TMP/h$1/etc"
		(umask 077 && echo "$LAB_KEY" >"$TMP/h$1/etc/fabric.key")
	fi
	printf '%s\n' "${@:3}" >"$TMP/h$1/etc/$2"
}

publishes()
{
	local file=$TMP/h$1/run/verdicts.json

	[[ -e $file && $(<"$file") =~ $2 ]]
}

logged()
{
	[[ $(<"$TMP/h$1/log") =~ $2 ]]
}

daemon_start()
{
	local h

	mkdir -p "${@/#/$TMP/h}"
	for h; do
		as_host "$h" spawn "$h" mpnicd 2>>"$TMP/h$h/log"
		DAEMON[h]=$PID
	done
	for h; do
		wait_for 60 publishes "$h" "\"pid\":${DAEMON[h]}," ||
			die "mpnicd did not start: $(<"$TMP/h$h/log")"
	done
}

daemon_stop()
{
	local h

	for h; do
		reap "${DAEMON[h]}"
	done
}

daemon_reload()
{
	: >"$TMP/h$1/log"
	kill -HUP "${DAEMON[$1]}" && wait_for 40 logged "$1" Reloaded
}

verdict_is()
{
	publishes "$1" "\"plane\":$2,[^{]*[{]\"blame\":\"($3)\",\"symptom\":\"(${4:-[^\"]*})\""
}

all_healthy()
{
	local h

	for h; do
		publishes "$h" '"healthy"' || return
		! publishes "$h" '"blame":"[^h]' || return
	done
}

overflowed()
{
	[[ $(<"$TMP/h$1/run/mpnic.prom") == *"overflows_total{socket=\"$2\"} "[1-9]* ]]
}

# Stops the daemon with SIGSTOP, and makes more events than its sockets then hold.
# overflow HOST PORT
overflow()
{
	local i

	{ kill -STOP "${DAEMON[$1]}" && pinch "${DAEMON[$1]}"; } || die "cannot pinch mpnicd"
	for ((i = 0; i < 8; i++)); do
		queue ip "$1" "route add 2001:db8:$i::/64 dev $2"
		queue ip "$1" "link set $2 mtu 1500"
		queue ip "$1" "link set $2 mtu ${FABRIC[mtu]}"
	done
	queue_run || die "cannot make events"
}

cpu_ns()
{
	read -r CPU_NS _ <"/proc/${DAEMON[$1]}/schedstat"
}

# Waits for a long time, and shows what the daemon said and thinks if it was in vain.
# eventually CONDITION HOST [ARGUMENT...]
eventually()
{
	wait_for 40 "$@" || untrue "$(<"$TMP/h$2/log")" "$(<"$TMP/h$2/run/verdicts.json")"
}
