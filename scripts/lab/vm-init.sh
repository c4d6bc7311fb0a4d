#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The guest's first process. ttyS0 is the kernel's console, ttyS1 belongs to
# the command, and a byte on ttyS2 says that there is a job to run.
set -e

/bin/busybox --install -s /bin
mkdir -p /dev /proc /job /lower /upper /guest
mount -t devtmpfs dev /dev
mount -t proc proc /proc
exec </dev/null >/dev/ttyS0 2>&1
for module in /modules/*.ko; do
	[ ! -e "$module" ] || insmod "$module"
done

# vm.sh saves the guest here, and later runs resume from here. QEMU cannot
# save one that has mounted a share.
exec 3</dev/ttyS2
stty raw -echo <&3
echo "vm: booted"
head -c 1 <&3 >/dev/null
exec 3<&-

share()
{
	mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
}

share job /job cache=none
# shellcheck source=/dev/null
. /job/settings
date -s "@$NOW" >/dev/null
cat /job/seed >/dev/urandom

# The build machine's root, with all changes kept in memory.
share root /lower ro,cache=loose
mount -t tmpfs upper /upper
mkdir /upper/data /upper/work
mount -t overlay -o lowerdir=/lower,upperdir=/upper/data,workdir=/upper/work root /guest

cd /guest
rm -rf etc/mpnic var/lib/mpnic etc/modprobe.d
mkdir -p "lib/modules/$RELEASE" ".$RESULTS"
mount --bind /job/modules "lib/modules/$RELEASE"
share results ".$RESULTS" cache=none
mount -t sysfs sys sys
mount -t debugfs debugfs sys/kernel/debug
mount -t tracefs tracefs sys/kernel/tracing
mount -t tmpfs -o mode=755 run run
mkdir run/job run/lock /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
hostname lab
ip link set lo up
mount --move /job run/job
mount --move /proc proc
mount --move /dev dev
cp /bin/busybox run/busybox
exec switch_root . /run/busybox sh /run/job/main
