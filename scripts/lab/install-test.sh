#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: install-test.sh [debs|clone|dkms|boot-source|boot-packages]...
#
# Install the last commit in two fresh roots with systemd, one from a git URL and
# one from packages, and boot each. Compiling is slow under emulation, so it is
# done in a chroot beforehand. The guest's side is in selftests/install/.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/lab/guest.sh
. "$ROOT/scripts/lab/guest.sh"

work=$B/install-test
results=${MPNIC_RESULTS:-$B/results}
qemu=''

# In its own user namespace, nothing can load a module or reach a network.
in_root()
{
	# shellcheck disable=SC2016
	unshare --map-root-user --mount --net --pid --fork sh -ec '
		mount --rbind /dev "$0/dev"
		mount -t proc proc "$0/proc"
		exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin sh -ec "$1"' "$work/$1/root" "$2" >&2
}

new_root()
{
	local root=$work/$1/root archive

	# shellcheck disable=SC2046
	archive=$("$ROOT/scripts/lab/systemd-root.sh" tar dkms git openssl "linux-headers-$release" \
		$(awk '$2 == "build" { print $1 }' "$ROOT/scripts/packages.txt"))
	rm -rf "${work:?}/$1"
	mkdir -p "$root"
	tar -C "$root" --no-same-owner --exclude='./dev/*' -xf "$archive"
	copy_modules "$root" udp_tunnel ip6_udp_tunnel veth sch_ingress cls_matchall act_gact autofs4
	echo 0123456789abcdef0123456789abcdef >"$root/etc/machine-id"
	touch "$root"/{etc,var}/.updated
}

# The packages of the last commit, and of a later one that only raises the version.
step_debs()
{
	rm -rf "$work"/{origin,old,new}
	git clone -q "$ROOT" "$work/origin"
	B=$work/old "$work/origin/scripts/make/deb.sh" >&2
	sed -i -E 's/^(#define MPNIC_VERSION\s+"[^"]*)/\1.1/' "$work/origin/kernel/lib/base.h"
	git -C "$work/origin" -c user.name=test -c user.email= commit -q -a -m "Raise the version"
	B=$work/new "$work/origin/scripts/make/deb.sh" >&2
}

step_clone()
{
	new_root source
	git clone -q --bare "$work/origin" "$work/source/root/srv/mpnic.git"
	in_root source "git clone -q file:///srv/mpnic.git /root/mpnic
		make -s -C /root/mpnic -j$(nproc) install KDIR=/lib/modules/$release/build
		systemctl -q enable mpnicd"
}

# For the upgrade in the guest, DKMS copies the clone's module instead of compiling.
step_dkms()
{
	local root=$work/packages/root

	new_root packages
	install -D -t "$root/srv/old" "$work"/old/*.deb
	install -D -t "$root/srv/new" "$work"/new/*.deb "$work/source/root/root/mpnic/mpnic.ko"
	in_root packages 'dpkg -i /srv/old/*.deb'
	printf '%s\n' 'MAKE[0]="cp /srv/new/mpnic.ko ."' CLEAN=true >"$root/etc/dkms/mpnic.conf"
}

boot()
{
	local dir=$work/$1 root=$work/$1/root console=$results/console-install-$1.log

	install -D -t "$root/selftests/install" "$ROOT/selftests/install/guest.sh"
	install -D -t "$root/selftests/lib" "$ROOT"/selftests/lib/{base,tap}.sh
	cp "$ROOT/selftests/install/lab-test.service" "$root/etc/systemd/system"
	echo "$1" >"$root/srv/way"
	in_root "$1" 'systemctl -q enable lab-test; systemctl -q mask systemd-logind getty.target'
	rm -f "$dir/disk"
	unshare --map-root-user mke2fs -q -t ext4 -d "$root" "$dir/disk" 3G >&2

	boot_disk "$dir" 1800 "$console"
	tail -n +1 -f --pid "$qemu" "$dir/tap" | tr -d '\r' | tee "$results/install-$1.tap"
	qemu=''
	grep -q '^1\.\.[1-9]' "$dir/tap" || die "the guest did not finish; see $console"
	! grep -E "$REPORTS" "$console" || die "the kernel reported a fault; see $console"
	! grep -q '^not ok' "$dir/tap" || die "tests failed on the root with $1"
}

trap '[[ ! $qemu ]] || kill "$qemu"' EXIT
trap 'exit 143' TERM INT HUP
unset MAKEFLAGS MAKELEVEL
mkdir -p "$work" "$results"
use_kernel 6.1
(($#)) || set -- debs clone dkms boot-source boot-packages
for step; do
	say "install-test: $step"
	case $step in
	debs | clone | dkms) "step_$step" ;;
	boot-source | boot-packages) boot "${step#boot-}" ;;
	*) die "there is no step called $step" ;;
	esac
done
