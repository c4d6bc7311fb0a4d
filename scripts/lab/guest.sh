# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts that boot a guest share. They need common.sh.

# What the guest's kernel may not say.
REPORTS='WARNING:|BUG:|BUG at|Oops|Kernel panic|general protection|KASAN:|UBSAN:|Call Trace:'
REPORTS+='|INFO: (task|rcu|trying|possible)|detected (expedited )?stall|ODEBUG:|ref_tracker:'
REPORTS+='|unregister_netdevice: waiting|suspected memory leak|Dead loop on|hw csum failure'

APPEND='console=ttyS0 loglevel=5 panic=-1 oops=panic no_timer_check tsc=reliable cryptomgr.notests'

# QEMU 7.2 can leave a pointer in the flags after cmpxchg16b, and the guest then
# dies of a double fault in the slab allocator.
EMULATED_CPU=qemu64,-cx16

# use_kernel NAME: fetch it, and set $kdir and $release.
use_kernel()
{
	kdir=$("$ROOT/scripts/lab/kernel.sh" "$1")
	release=$(<"$kdir/release")
}

has_kvm()
{
	[[ -w /dev/kvm ]] && grep -Eqw 'vmx|svm' /proc/cpuinfo
}

# The files of these modules and of those they need, in the order of loading.
module_files()
{
	modprobe -C /dev/null -d "$kdir" -S "$release" -a -D "$@" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }'
}

# initramfs DIR INIT MODULE...: print an archive of DIR, with busybox, INIT, and
# the modules in /modules, named so that they sort in the order of loading.
initramfs()
{
	local n=10 ko

	mkdir -p "$1"/{bin,modules}
	cp /bin/busybox "$1/bin"
	cp "$2" "$1/init"
	while read -r ko; do
		cp "$ko" "$1/modules/$((n++))-${ko##*/}"
	done < <(module_files "${@:3}")
	(cd "$1" && find . | cpio --quiet -o -H newc -R 0:0)
}

# copy_modules ROOT MODULE...: give a root these of the kernel's modules, and no index.
copy_modules()
{
	local to=$1/usr/lib/modules/$release

	mkdir -p "$to"
	module_files "${@:2}" | xargs cp -t "$to"
	cp "$kdir/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "$to"
}

# boot_disk DIR SECONDS CONSOLE [QEMU-OPTION...]: boot DIR/disk in the background,
# with DIR/files in its initramfs, and set $qemu. ttyS1 goes to DIR/tap.
boot_disk()
{
	# systemd flips static keys all the time, and a second emulated CPU can run a stale
	# breakpoint while one is patched, which ends in "Oops: int3".
	local accel=(-accel tcg -cpu "$EMULATED_CPU" -smp 1)

	! has_kvm || accel=(-accel kvm -cpu host -smp 2)
	mkdir -p "$1/initramfs"
	[[ ! -d $1/files ]] || mv "$1/files" "$1/initramfs"
	initramfs "$1/initramfs" "$ROOT/selftests/systemd/init.sh" \
		virtio_pci virtio_blk crc32c_generic ext4 >"$1/cpio"
	: >"$1/tap"
	timeout "$(($2 * ${MPNIC_PATIENCE:-1}))" qemu-system-x86_64 -nodefaults -no-user-config \
		-display none -no-reboot -m 1024 "${accel[@]}" \
		-append "$APPEND mitigations=off net.ifnames=0 systemd.show_status=1" \
		-kernel "$kdir/image" -initrd "$1/cpio" \
		-drive "file=$1/disk,format=raw,if=virtio,cache=unsafe" \
		-serial "file:$3" -serial "file:$1/tap" "${@:4}" </dev/null 2>"$1/qemu" &
	# shellcheck disable=SC2034
	qemu=$!
}
