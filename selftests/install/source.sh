# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest that was installed from the clone in /root/mpnic.

reinstall()
{
	make -C /root/mpnic --assume-old=all install && systemctl daemon-reload &&
		systemctl restart mpnicd
}

remove()
{
	systemctl disable --now mpnicd && make -C /root/mpnic uninstall
}

installed_files()
{
	stat -c '%n %i %Z' /usr/local/{bin/mpctl,sbin/mpnicd} "$(modinfo -n mpnic)"
}

test_start()
{
	check "the module is among the kernel's updates" matches "$(modinfo -n mpnic)" /updates/
}

test_upgrade()
{
	check "installing again loses nothing" undisturbed reinstall
}

test_failures()
{
	local before

	before=$(installed_files)
	check "without headers the install fails, names them, and loses nothing" undisturbed \
		without_headers refuses "linux-headers-$(uname -r)" make -C /root/mpnic install
	echo '#error oops' >>/root/mpnic/kernel/lib/base.h
	check "so does a failed build" undisturbed refuses oops make -C /root/mpnic install
	check "neither replaced a file" equal "$(installed_files)" "$before"
}

test_end()
{
	check "the loader forgot the plugin" not matches "$(ldconfig -p)" libnccl-net-mpnic
}
