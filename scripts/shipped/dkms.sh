#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: /usr/src/mpnic-VERSION/dkms.sh install|remove
#
# What the Debian and RPM packages of the module run. It never unloads the module.
set -u

source=${0%/*}
version=${source##*/mpnic-}
running=$(uname -r)

say()
{
	echo "mpnic: $*" >&2
}

# Sets $headers and $mok_certificate, as this system names them.
# shellcheck disable=SC1090,SC1091
read_system()
{
	headers=kernel-devel-$running
	mok_certificate=/var/lib/dkms/mok.pub
	case $(. /etc/os-release && echo " ${ID-} ${ID_LIKE-} ") in
	*" ubuntu "*) headers=linux-headers-$running mok_certificate=/var/lib/shim-signed/mok/MOK.der ;;
	*" debian "*) headers=linux-headers-$running ;;
	esac
	for file in /etc/dkms/framework.conf /etc/dkms/framework.conf.d/*.conf; do
		# They are bash, and may hold what this shell cannot read.
		[ ! -r "$file" ] || mok_certificate=$(mok_certificate=$mok_certificate \
			bash -c '. "$0" >/dev/null; echo "$mok_certificate"' "$file")
	done
}

state()
{
	dkms status -m mpnic -v "$version"
}

# The version before this one has left the disk by now.
fail()
{
	say "$*"
	[ ! -d /sys/module/mpnic ] || say "the loaded module keeps running, but not after a reboot"
	exit 1
}

first_error()
{
	grep -s -m 1 -E '^mpnic: |error|\*\*\*' "/var/lib/dkms/mpnic/$version/build/make.log" ||
		echo "see the messages above"
}

# DKMS passes over a kernel without headers, and calls that success. An image that is
# built in a chroot has no running kernel of its own.
check_headers()
{
	[ -d "/lib/modules/$running" ] && [ ! -d "/lib/modules/$running/build/include" ] || return 0
	case $(state) in
	*": added"*) fail "the headers of Linux $running are missing: install $headers" ;;
	*) say "to use the module before a reboot, install $headers" ;;
	esac
}

check_secure_boot()
{
	mokutil --sb-state 2>/dev/null | grep -q 'SecureBoot enabled' || return 0
	mokutil --test-key "$mok_certificate" 2>&1 | grep -q 'already' ||
		say "Secure Boot needs the key of DKMS: run 'mokutil --import $mok_certificate', and reboot"
}

case ${1-} in
install)
	read_system
	/usr/lib/dkms/common.postinst mpnic "$version" || fail "the module was not built: $(first_error)"
	check_headers
	check_secure_boot
	;;
remove) [ -z "$(state)" ] || dkms remove -m mpnic -v "$version" --all ;;
*)
	say "usage: $0 install|remove"
	exit 2
	;;
esac
