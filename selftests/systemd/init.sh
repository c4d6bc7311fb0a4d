#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The initramfs of the guest with systemd. The first boot installs and enables.
set -e

/bin/busybox --install -s /bin
mkdir -p /dev /root
mount -t devtmpfs dev /dev
for module in /modules/*.ko; do
	# One of the checksum drivers wants a CPU that this may not be.
	insmod "$module" || :
done
until [ -e /dev/vda ]; do
	sleep 0.1
done
mount -t ext4 /dev/vda /root
if [ ! -d /root/selftests ]; then
	cp -a /files/* /root
	echo 0123456789abcdef0123456789abcdef >/root/etc/machine-id
	echo guest >/root/etc/hostname
	# The file server refuses a client whose name it cannot look up.
	echo 10.100.3.9 guest >/root/etc/hosts
	touch /root/etc/.updated /root/var/.updated
	chroot /root systemctl -q enable mpnicd systemd-networkd lab-peer lab-test lab-writer
	chroot /root systemctl -q mask systemd-networkd-wait-online systemd-logind getty.target
fi
mount --move /dev /root/dev
exec switch_root /root /sbin/init
