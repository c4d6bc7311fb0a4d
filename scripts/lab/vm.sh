#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run a command in a QEMU guest that can load the module.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/lab/guest.sh
. "$ROOT/scripts/lab/guest.sh"

usage()
{
	cat <<-'END'
	usage: vm.sh [OPTION...] [--] COMMAND...

	Build the module and the programs, and run COMMAND as root in the checkout,
	inside a guest. The exit code is COMMAND's, or 125 if the kernel reported a
	fault or the guest died. Only what is written to $MPNIC_RESULTS is kept.

	  --kernel NAME  5.10, 6.1, 6.12 (the default), newest or debug
	  --cpus N       2 by default
	  --memory MiB   2048 by default
	  --icount       one CPU whose clock counts instructions, for measuring
	  --tty          connect the terminal, for a shell
	  --no-build     use the programs that are already in $B

	  B              the build directory; build/ by default
	  MPNIC_SRC      build the module and the programs from this tree
	  MPNIC_MODULE   use the mpnic.ko in this directory; "none" for no module
	  MPNIC_RESULTS  the shared directory; $B/results by default

	Variables whose names begin with MPNIC_ are passed on to COMMAND.
	END
}

# What the guest needs to mount its root, and what nearly every test loads.
EARLY_MODULES=(virtio_pci 9pnet_virtio 9p overlay veth bridge sch_netem sch_tbf sch_ingress
	cls_matchall act_gact udp_tunnel ip6_udp_tunnel vxlan)

RESIDENT=(bash cat ip iperf3 mkfifo modinfo mptcpize ping sh ss tc timeout)

kernel=6.12 cpus=2 memory=2048 icount='' tty='' build=1
while [[ ${1-} == -* ]]; do
	case $1 in
	--kernel) kernel=${2?--kernel needs a name}; shift ;;
	--cpus) cpus=${2?--cpus needs a number}; shift ;;
	--memory) memory=${2?--memory needs a number}; shift ;;
	--icount) icount=1 ;;
	--tty) tty=1 ;;
	--no-build) build='' ;;
	-h | --help) usage; exit ;;
	--) shift; break ;;
	*) die "unknown option $1; see --help" ;;
	esac
	shift
done
(($#)) || die "no command given; see --help"
[[ $cpus$memory =~ ^[0-9]+$ ]] || die "--cpus and --memory take numbers"
command -v qemu-system-x86_64 >/dev/null || die "QEMU is missing; run scripts/setup.sh"

# One line, which grows as the build goes on.
build_all()
{
	printf 'Building the programs... ' >&2
	MAKEFLAGS='' quietly make -s -j"$(nproc)" -C "$ROOT" B="$B" programs tools
	if [[ ! ${MPNIC_MODULE-} ]]; then
		printf 'the module for Linux %s... ' "$kernel" >&2
		quietly "$ROOT/scripts/make/kmod.sh" "$kdir/build" "$B/kmod/$kernel"
	fi
	say "done, in $SECONDS s"
}

# The guest's /lib/modules: the kernel's own, and ours.
stage_modules()
{
	local own=$kdir/lib/modules/$release dir=$job/lib/modules/$release
	local from=${MPNIC_MODULE:-$B/kmod/$kernel}

	[[ $build || ${MPNIC_MODULE-} ]] || "$ROOT/scripts/make/kmod.sh" "$kdir/build" "$from"
	mkdir -p "$dir/extra"
	ln -s "$own/kernel" "$dir"
	cp "$own"/modules.{order,builtin,builtin.modinfo} "$dir"
	if [[ $from != none ]]; then
		[[ -f $from/mpnic.ko ]] || die "there is no mpnic.ko in $from"
		strip --strip-debug -o "$dir/extra/mpnic.ko" "$from/mpnic.ko"
	fi
	depmod -b "$job" "$release" 2>/dev/null
	mv "$dir" "$job/modules"
}

# unpack_daemon PACKAGE: installing it would start it on the build machine.
unpack_daemon()
(
	lock "$1"
	[[ ! -d $CACHE/$1 ]] || exit 0
	unpack_debs "$CACHE/$1.new" "$1"
	mv "$CACHE/$1.new" "$CACHE/$1"
)

# Opening a shared file waits for the build machine, and counted time leaps ahead
# meanwhile. The guest touches these files, which moves them into its memory.
resident_files()
{
	local programs

	mapfile -t programs < <(PATH=/usr/sbin:/usr/bin:/sbin:/bin type -P "${RESIDENT[@]}"
		find "$B" "$B/tools" -maxdepth 1 -type f -executable 2>/dev/null)
	{
		printf '%s\n' "${programs[@]}" /bin /sbin /lib /lib64 /etc/ld.so.cache
		ldd "${programs[@]}" 2>/dev/null | grep -o '/[^ :]*' || :
		find /etc/iproute2 /usr/lib/mptcpize /usr/lib/*/mptcpize ! -type d 2>/dev/null || :
	} | sort -u >"$job/wanted"
	cat "$job/wanted"
	xargs -d '\n' realpath -q <"$job/wanted"
}

write_job()
{
	local name

	# One byte would do, but resetting the serial port swallows some.
	printf '%0999d\n' 0 >"$job/go"
	head -c 64 /dev/urandom >"$job/seed"
	printf '%s=%q\n' NOW "$EPOCHSECONDS" RELEASE "$release" RESULTS "$MPNIC_RESULTS" \
		>"$job/settings"
	{
		for name in B "${!MPNIC_@}"; do
			printf 'export %s=%q\n' "$name" "${!name}"
		done
		printf 'export HOME=/root TERM=%q PATH=%q\n' "${TERM:-dumb}" \
			"$B:$B/tools:/usr/sbin:/usr/bin:/sbin:/bin"
		printf 'cd %q && exec' "$ROOT"
		printf ' %q' "$@"
		echo
	} >"$job/command"
	{
		echo 'exec <>/dev/ttyS1 >&0 2>&0'
		# QEMU translates a program again wherever it is loaded.
		[[ $kvm ]] || echo 'echo 0 >/proc/sys/kernel/randomize_va_space'
		if [[ $icount ]]; then
			resident_files | sort -u | tr '\n' '\0' >"$job/resident"
			echo '/usr/bin/xargs -0 -a /run/job/resident /usr/bin/touch -ch'
			# "mpctl status" runs modinfo, which reads these.
			echo '/bin/cp -a /run/job/modules /run'
			echo "/run/busybox mount --bind /run/modules /lib/modules/$release"
		fi
		if [[ $tty ]]; then
			stty size | awk '$1 { print "/run/busybox stty rows", $1, "cols", $2 }'
			echo '/run/busybox setsid -c /bin/bash /run/job/command'
		else
			echo '/run/busybox stty -opost'
			echo '/bin/bash /run/job/command </dev/null'
		fi
		echo 'echo $? >/run/job/status'
		echo '/run/busybox dmesg >/run/job/dmesg'
		# Setting the terminal waits until its output has left.
		echo '/run/busybox stty -echo'
		echo '/run/busybox reboot -f'
	} >"$job/main"
}

# Runs in the background, so that a signal to this script can end the guest.
run_qemu()
{
	local share=local,security_model=none,multidevs=remap status=0

	qemu-system-x86_64 "${machine[@]}" -kernel "$kdir/image" -initrd "$saved.cpio" \
		-virtfs "$share,mount_tag=root,path=/,readonly=on" \
		-virtfs "$share,mount_tag=job,path=${job//,/,,}" \
		-virtfs "$share,mount_tag=results,path=${MPNIC_RESULTS//,/,,}" \
		-serial "file:$job/console" "$@" <&0 9>&- &
	qemu=$!
	wait "$qemu" || status=$?
	qemu=''
	return "$status"
}

# Talks to QEMU's monitor, where migrate returns once the state is written.
save_when_booted()
{
	local deadline=$((SECONDS + 600))

	until grep -qs 'vm: booted' "$job/console"; do
		[[ -d $job && ! -e $job/gone && $SECONDS -lt $deadline ]] || break
		sleep 0.1
	done
	if grep -qs 'vm: booted' "$job/console" && ! grep -Eq "$REPORTS" "$job/console"; then
		echo migrate_set_parameter max-bandwidth 100G
		echo "migrate \"exec:cat >'$saved.new' && mv '$saved.new' '$saved.state'\""
		until [[ -e $saved.state || ! -d $job ]] || ((SECONDS > deadline)); do
			sleep 0.1
		done
	fi
	echo quit
}

# Emulating a boot is slow, so each kind of machine boots once and is saved.
save_guest()
{
	say "Booting Linux $release once, to resume it from now on"
	run_qemu -serial null -serial null -monitor stdio >/dev/null < <(save_when_booted)
	touch "$job/gone"
	if [[ ! -e $saved.state ]]; then
		cat "$job/console" >&2
		die "the guest did not boot"
	fi
}

# In Linux 6.12, lockdep does not know that nf_tables' mutex guards the lists of its sets.
without_false_reports()
{
	sed -E '/WARNING: suspicious RCU usage/ {
		:more; N; /<\/TASK>/! b more
		/ net\/netfilter\/[a-z_]+\.c:[0-9]+ RCU-list traversed.*commit_mutex/ { /mpnic/! d }
	}' "$1"
}

judge()
{
	local log=$MPNIC_RESULTS/dmesg-$kernel.log source report

	cp "$job/console" "$log"
	[[ ! -s $job/dmesg ]] || cp "$job/dmesg" "$log"
	for source in "$job/console" "$log"; do
		report=$(grep -aE -m 1 -B 3 -A 200 "$REPORTS" <(without_false_reports "$source")) ||
			continue
		say "vm.sh: the kernel reported a fault (its log is $log):"
		echo "${report//$'\r'/}" >&2
		exit 125
	done
	if [[ ! -s $job/status ]]; then
		say "vm.sh: the guest stopped before the command ended:"
		tail -n 40 "$job/console" >&2
		exit 125
	fi
	exit "$(<"$job/status")"
}

cleanup()
{
	if [[ $qemu ]]; then
		kill "$qemu" 2>/dev/null || :
		wait "$qemu" || :
		say "vm.sh: interrupted; the end of the kernel's console:"
		tail -n 100 "$job/console" >&2
	fi
	rm -rf "$job"
}

use_kernel "$kernel"
MPNIC_RESULTS=$(realpath -m "${MPNIC_RESULTS:-$B/results}")
mkdir -p "$MPNIC_RESULTS"
job=$(mktemp -d -t mpnic-vm.XXXXXX)
qemu=''
trap cleanup EXIT
trap 'exit 143' TERM HUP INT

[[ ! $build ]] || build_all
stage_modules
export MPNIC_LLDPD=$CACHE/lldpd MPNIC_FRR=$CACHE/frr
unpack_daemon lldpd
unpack_daemon frr

append=$APPEND
machine=(-M q35 -nodefaults -no-user-config -display none -nic none -no-reboot -m "$memory")
kvm=''
if [[ $icount ]]; then
	MPNIC_CLOCK=icount
	machine+=(-accel tcg -cpu "$EMULATED_CPU" -smp 1 -icount 'shift=0,sleep=off')
	# Idle time is skipped, so a wait for the build machine looks endless.
	append+=' nowatchdog sysctl.kernel.hung_task_timeout_secs=0'
elif has_kvm; then
	MPNIC_CLOCK=kvm kvm=1
	machine+=(-accel kvm -cpu host -smp "$cpus")
else
	MPNIC_CLOCK=emulated
	machine+=(-accel 'tcg,thread=multi' -cpu "$EMULATED_CPU" -smp "$cpus")
	append+=' mitigations=off init_on_alloc=0 norandmaps'
fi
# Lock statistics are dear; whoever wants them turns them on.
[[ $kernel != debug ]] || append+=' sysctl.kernel.lock_stat=0'
machine+=(-append "$append")
export MPNIC_CLOCK

# A saved guest fits only the same machine, kernel, init, QEMU and host clock.
key=$({
	echo "${machine[*]} ${EARLY_MODULES[*]}"
	stat -L -c '%s %Y' "$kdir/image" "$(command -v qemu-system-x86_64)" /bin/busybox
	grep -m 1 'model name' /proc/cpuinfo || :
	cat "$ROOT/scripts/lab/vm-init.sh"
} | sha256sum)
saved=$CACHE/guests/$kernel-${key:0:12}
mkdir -p "$CACHE/guests"
lock "guests/${saved##*/}"
if [[ ! -e $saved.cpio ]]; then
	initramfs "$job/initramfs" "$ROOT/scripts/lab/vm-init.sh" "${EARLY_MODULES[@]}" >"$saved.new"
	mv "$saved.new" "$saved.cpio"
fi
resume=()
if [[ ! $kvm ]]; then
	[[ -e $saved.state ]] || save_guest
	resume=(-incoming "exec:cat '$saved.state'")
fi
exec 9>&-

write_job "$@"
signal=off
if [[ ! $tty ]]; then
	signal=on
	exec </dev/null
fi
run_qemu "${resume[@]}" -chardev "stdio,id=command,signal=$signal" -serial chardev:command \
	-serial "pipe:$job/go" || say "vm.sh: QEMU failed"
judge
