# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the guests with packages share. They give install_module.

with_broken_build()
{
	echo 'echo a.c:1: error: oops; exit 1' >"$TMP/make"
	cp /etc/dkms/mpnic.conf "$TMP/dkms.conf"
	echo "MAKE[0]=\"sh $TMP/make\"" >>/etc/dkms/mpnic.conf
	"$@"
	local status=$?

	cp "$TMP/dkms.conf" /etc/dkms/mpnic.conf
	return "$status"
}

test_failures()
{
	check "without headers the install fails, names them, and loses nothing" undisturbed \
		without_headers refuses "install linux-headers-$(uname -r)" install_module
	check "so does a failed build, with its first error" undisturbed with_broken_build \
		refuses 'not built: a.c:1: error: oops.*keeps running' install_module
	check "installing again mends it" undisturbed install_module
	check "DKMS has one version, which is installed" \
		matches "$(dkms status)" '^mpnic/[^:]*: installed$'
	check "and signed" matches "$(modinfo -F signer mpnic)" DKMS
}
