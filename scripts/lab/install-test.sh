#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: install-test.sh [release|debs|rpms|clone|boot-deb|boot-rpm|boot-source]...
#
# Install the last commit in three fresh roots with systemd, and boot each: from
# Debian packages over those of the last release, from RPM packages, and from a git
# URL. Compiling is slow under emulation, so the first four steps do it beforehand.
# boot-deb needs release and debs, boot-rpm needs debs and rpms, and boot-source
# needs clone. The guest's side is in selftests/install/.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/lab/guest.sh
. "$ROOT/scripts/lab/guest.sh"

RELEASE=b063e18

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
	archive=$("$ROOT/scripts/lab/systemd-root.sh" tar dkms git libinih1 openssl rpm \
		"linux-headers-$release" $(awk '$2 == "build" { print $1 }' "$ROOT/scripts/packages.txt"))
	rm -rf "${work:?}/$1"
	mkdir -p "$root"
	tar -C "$root" --no-same-owner --exclude='./dev/*' -xf "$archive"
	copy_modules "$root" udp_tunnel ip6_udp_tunnel veth sch_ingress cls_matchall act_gact autofs4
	echo 0123456789abcdef0123456789abcdef >"$root/etc/machine-id"
	touch "$root"/{etc,var}/.updated
}

# check_out NAME COMMIT: a copy of that commit in $work/NAME/tree, which ignores local edits.
check_out()
{
	rm -rf "${work:?}/$1"
	git clone -q --no-checkout "$ROOT" "$work/$1/tree"
	git -C "$work/$1/tree" checkout -q "$(git -C "$ROOT" rev-parse "$2")"
}

# compile_package NAME: keep the module that DKMS makes of $work/NAME's Debian package.
compile_package()
{
	new_root dkms
	cp "$work/$1"/mpnic-dkms_*.deb "$work/dkms/root/srv"
	in_root dkms 'dpkg -i /srv/*.deb'
	cp "$work/dkms/root/usr/lib/modules/$release/updates/dkms/mpnic.ko" "$work/$1"
	rm -r "$work/dkms"
}

# In these roots DKMS copies the module that it made before, instead of compiling.
package_root()
{
	new_root "$1"
	ln -s new/mpnic.ko "$work/$1/root/srv/mpnic.ko"
	install -D -t "$work/$1/root/srv/new" "$work"/debs/mpnic.ko "${@:2}"
	printf '%s\n' 'MAKE[0]="cp /srv/mpnic.ko ."' CLEAN=true >"$work/$1/root/etc/dkms/mpnic.conf"
}

step_release()
{
	[[ ! -f $work/$RELEASE-$release/mpnic.ko ]] || return 0
	check_out "$RELEASE-$release" "$RELEASE"
	B=$work/$RELEASE-$release "$work/$RELEASE-$release/tree/scripts/deb.sh" >&2
	compile_package "$RELEASE-$release"
}

step_debs()
{
	check_out debs HEAD
	B=$work/debs "$work/debs/tree/scripts/make/deb.sh" >&2
	lintian --allow-root --fail-on error "$work"/debs/*.deb >&2
	compile_package debs
}

# The second set has only a later version, and so reuses the objects.
step_rpms()
{
	check_out rpms HEAD
	B=$work/rpms "$work/rpms/tree/scripts/make/rpm.sh" >&2
	(cd "$work/rpms/rpm/mpnic" && quietly rpmbuild -bb --build-in-place --nodeps \
		--define "_topdir $work/rpms/later" --define "mpnic_version 99" scripts/make/mpnic.spec)
}

step_clone()
{
	new_root source
	git clone -q --bare "$ROOT" "$work/source/root/srv/mpnic.git"
	in_root source "git clone -q file:///srv/mpnic.git /root/mpnic
		make -s -C /root/mpnic -j$(nproc) install KDIR=/lib/modules/$release/build
		systemctl -q enable mpnicd"
}

prepare_deb()
{
	package_root deb "$work"/debs/*.deb
	install -D -t "$work/deb/root/srv/old" "$work/$RELEASE-$release"/{*.deb,mpnic.ko}
	in_root deb 'ln -sf old/mpnic.ko /srv; dpkg -i /srv/old/*.deb; ln -sf new/mpnic.ko /srv'
}

prepare_rpm()
{
	package_root rpm "$work"/rpms/later/RPMS/*/*.rpm "$work"/debs/mpnic-dkms_*.deb
	install -D -t "$work/rpm/root/srv/old" "$work"/rpms/*.rpm
	# RHEL's loader looks in /usr/lib64 by itself.
	in_root rpm 'echo /usr/lib64 >/etc/ld.so.conf.d/lib64.conf; rpm -i --nodeps /srv/old/*.rpm'
}

boot()
{
	local dir=$work/$1 root=$work/$1/root console=$results/console-install-$1.log

	install -D -t "$root/selftests/install" "$ROOT"/selftests/install/*.sh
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
(($#)) || set -- release debs rpms clone boot-deb boot-rpm boot-source
for step; do
	say "install-test: $step"
	case $step in
	release | debs | rpms | clone) "step_$step" ;;
	boot-deb | boot-rpm)
		"prepare_${step#boot-}"
		boot "${step#boot-}"
		;;
	boot-source) boot source ;;
	*) die "there is no step called $step" ;;
	esac
done
