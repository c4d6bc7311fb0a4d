# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs the commands of Documentation/tutorial.md, as the page has them. Every line of output that
# it shows must appear, in order, except for what differs from run to run.
#
# alpha is this guest, cleared of mpnic's devices, files and module. beta is a network namespace
# with its own /etc/mpnic, where systemd runs a copy of the unit. Four veth pairs join them.
# Only these commands have stand-ins:
#
#   make        does nothing
#   apt         enables and starts the unit, as the package does; the files are already in place
#   scp         copies to beta's /etc
#   systemctl   on beta, addresses its copy of the unit
#
# Both hosts also get a drop-in with LateUSec=, or an emulated guest's delays would pass for a
# late plane.

BETA_ETC=/etc/netns/beta
BETA_ENV=(MPNIC_RUN_DIR=/run/mpnic-beta MPNIC_STATE_DIR=/var/lib/mpnic-beta)

# shellcheck disable=SC2317
stand_ins()
{
	make() { :; }
	apt() { systemctl -q enable --now mpnicd; }
	scp() { cp "${@/#beta:\/etc/$BETA_ETC}"; }
	[[ $1 == beta ]] || return 0
	# The copy has ProtectHostname=, so it keeps the name that the host had when it started.
	systemctl()
	{
		local status=0

		echo beta >/proc/sys/kernel/hostname
		command systemctl "${@/#mpnicd/mpnicd-beta}" || status=$?
		echo alpha >/proc/sys/kernel/hostname
		return "$status"
	}
}

clear_host()
{
	systemctl stop mnt.mount lab-peer systemd-networkd{.socket,} &&
		systemctl -q disable --now --no-reload mpnicd &&
		modprobe -r mpnic &&
		printf 'link del %s\n' rail{0..3} | ip -batch - &&
		rm -r /etc/mpnic/* /run/mpnic/* /var/lib/mpnic/*
}

make_hosts()
{
	local unit=/etc/systemd/system/mpnicd-beta.service dir plane

	clear_host && ip netns add beta || return
	echo alpha >/proc/sys/kernel/hostname
	for plane in 0 1 2 3; do
		echo "link add rail$plane type veth peer name rail$plane netns beta"
	done | ip -batch - || return
	for dir in {/etc,"$BETA_ETC"}/mpnic/mp0.conf.d; do
		mkdir -p "$dir"
		printf '[Policy]\nLateUSec=200ms\n' >"$dir/emulated.conf"
	done
	cat /usr/lib/systemd/system/mpnicd.service - >"$unit" <<-END
		[Service]
		NetworkNamespacePath=/run/netns/beta
		ProtectHostname=yes
		BindReadOnlyPaths=$BETA_ETC/mpnic:/etc/mpnic
		RuntimeDirectory=
		RuntimeDirectory=mpnic-beta
		StateDirectory=
		StateDirectory=mpnic-beta
		Environment=${BETA_ENV[*]}
	END
}

# type_on HOST COMMAND: sets $SAID.
type_on()
{
	local enter=() script

	[[ $1 == alpha ]] || enter=(ip netns exec beta env "${BETA_ENV[@]}")
	script="$(declare -p BETA_ETC; declare -f stand_ins); stand_ins $1; set -e; $2"
	SAID=$("${enter[@]}" bash -c "$script" 2>&1 </dev/null)
}

# Leaves out dates, durations, fingerprints, shares, weights, idleness and the width of columns.
steady()
{
	sed -E 's/[0-9]{4}-[0-9-]{5} [0-9:.]{8,}/DATE/; s/\b[0-9.]+(us|ms|s)\b/TIME/g
		s/\b[0-9a-f]{16}\b/KEY/; s/(G +)[0-9]+%/\1SHARE/; s/, idle$|weight [0-9]+%$//
		s/ +/ /g; s/ $//' <<<"$1"
}

# prints HOST COMMAND SHOWN. Where output is shown, that decides: "mpctl check" may exit with 1.
prints()
{
	local rest line

	type_on "$1" "$2" || [[ $3 ]] || untrue "$SAID" || return
	[[ $3 ]] || return 0
	rest=$'\n'$(steady "$SAID")$'\n'
	while IFS= read -r line; do
		[[ ! $line ]] && continue
		[[ $rest == *$'\n'"$line"$'\n'* ]] || untrue "no line '$line' in:"$'\n'"$SAID" || return
		rest=$'\n'${rest#*$'\n'"$line"$'\n'}
	done < <(steady "$3")
}

# step HOST COMMAND SHOWN. A reader takes a while to type, so a command that only looks may be
# repeated.
step()
{
	local host patience=()

	[[ $2 != @(mpctl @(status|check|why)|ping -q -c 3 *) ]] || patience=(wait_for 20)
	for host in ${1/both/alpha beta}; do
		check "tutorial: $host: $2" "${patience[@]}" prints "$host" "$2" "$3" || return
		[[ ! $3 ]] || tap_note "$SAID"
	done
}

# follow PAGE: stops at the first step that fails, or at a fenced line that it would not run.
follow()
{
	local lines line fenced='' host='' command shown

	mapfile -t lines <"$1"
	for line in "${lines[@]}"; do
		if [[ $line =~ ^(alpha|beta|both)#\ |^\ *\`\`\` && $host ]]; then
			step "$host" "$command" "$shown" || return
			host='' STEPS=$((STEPS + 1))
		fi
		if [[ $line =~ ^\ *\`\`\` ]]; then
			fenced=$((!fenced))
		elif ((fenced)) && [[ $line =~ ^(alpha|beta|both)#\ (.*) ]]; then
			host=${BASH_REMATCH[1]} command=${BASH_REMATCH[2]} shown=''
		elif ((fenced)); then
			[[ $host ]] || { tap_note "no prompt: $line" && return 1; }
			shown+=$line$'\n'
		fi
	done
}

test_tutorial()
{
	local page=/usr/share/doc/mpnic/tutorial.md STEPS=0 status=0

	check "tutorial: two hosts have nothing of mpnic running" make_hosts || return
	follow "$page" || status=$?
	((!status)) || journalctl -q -n 30 -u mpnicd -u mpnicd-beta
	check "tutorial: every command ran" equal "$status $STEPS" "0 $(grep -c '^[a-z]\+# ' "$page")"
}
