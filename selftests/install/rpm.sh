# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest that has this commit's RPM packages, and the same as version 99 in /srv/new.
# It is Debian, so rpm cannot see what they depend on.
# shellcheck source=selftests/install/dkms.sh
. "$SELFTESTS/install/dkms.sh"

# rpm only warns of a scriptlet that fails after the files are in place.
strict_rpm()
{
	local said

	said=$(rpm --nodeps "$@" 2>&1)
	local status=$?

	echo "$said"
	((!status)) && [[ $said != *'scriptlet failed'* ]]
}

install_module()
{
	strict_rpm --reinstall /srv/new/mpnic-dkms-*.rpm
}

remove()
{
	strict_rpm -e mpnic-tools mpnic-dkms mpnic-nccl
}

# on_system OS-RELEASE COMMAND...: under Secure Boot, with no key enrolled and no DKMS at work.
on_system()
{
	mkdir -p "$TMP/bin"
	echo "$1" >"$TMP/os-release"
	printf '#!/bin/sh\necho SecureBoot enabled\n' >"$TMP/bin/mokutil"
	printf '#!/bin/sh\n' >"$TMP/bin/dkms"
	chmod +x "$TMP"/bin/*
	# shellcheck disable=SC2016
	PATH=$TMP/bin:$PATH unshare --mount sh -ec 'mount --bind "$0/os-release" /etc/os-release
		mount --bind "$0/bin/dkms" /usr/lib/dkms/common.postinst; "$@"' "$TMP" "${@:2}" 2>&1
}

# advises OS-RELEASE HEADERS KEY
advises()
{
	matches "$(without_headers on_system "$1" /usr/src/mpnic-*/dkms.sh install)" \
		"install $2-$(uname -r).*mokutil --import $3'"
}

test_start()
{
	dpkg-deb -x /srv/new/mpnic-dkms_*.deb "$TMP/deb"
	check "the module's source is that of the Debian package, which was compiled" \
		diff -r -I ^PACKAGE_VERSION= "$TMP"/deb/usr/src/mpnic-* /usr/src/mpnic-*
	check "the files are as packed" rpm -V --nodeps --nouser --nogroup mpnic-{dkms,nccl,tools}
	check "the module needs DKMS" matches "$(rpm -qR mpnic-dkms)" $'\ndkms\n'
	check "the tools need their libraries" matches "$(rpm -qR mpnic-tools)" 'libcsv.*libsodium'
	check "the plugin's package needs only libc, libibverbs and json-c" equal \
		"$(rpm -qR mpnic-nccl | grep -Ev '^(/sbin/ldconfig|rpmlib|rtld|lib(c|m|json-c)\.so)' |
			cut -d '(' -f 1 | sort -u)" libibverbs.so.1

	check "Rocky Linux is told its own headers and key" \
		advises $'ID="rocky"\nID_LIKE="rhel centos fedora"' kernel-devel /var/lib/dkms/mok.pub
	check "so is Ubuntu" \
		advises $'ID=ubuntu\nID_LIKE=debian' linux-headers /var/lib/shim-signed/mok/MOK.der
	echo mok_certificate=/root/site.der >/etc/dkms/framework.conf.d/site.conf
	check "and a site with a key of its own" advises ID=debian linux-headers /root/site.der
	rm /etc/dkms/framework.conf.d/site.conf
}

test_upgrade()
{
	check "upgrading loses nothing" undisturbed strict_rpm -U /srv/new/*.rpm
	check "DKMS has only the new version" matches "$(dkms status)" '^mpnic/99,[^:]*: installed$'
	check "the units stay enabled" systemctl is-enabled mpnicd
}

# As on RHEL, whose presets leave a new unit off.
test_end()
{
	mkdir -p /etc/systemd/system-preset
	echo 'disable *' >/etc/systemd/system-preset/00-off.preset
	check "the tools install on a running system" strict_rpm -i /srv/new/mpnic-tools-*.rpm
	check "and follow its presets" refuses disabled systemctl is-enabled mpnicd
	check "the manual's command starts the daemon" systemctl enable --now mpnicd
	check "the metrics are linked" wait_for 30 test -s /var/lib/prometheus/node-exporter/mpnic.prom
}
