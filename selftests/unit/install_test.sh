#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make install-tools and make uninstall, into a directory.

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/unit/tap.sh
. "$ROOT/selftests/unit/tap.sh"
dest="$TMP/the root"
top=$dest/opt/mp

run()
{
	MAKEFLAGS='' make -s -C "$ROOT" --assume-old=programs B="$B" DESTDIR="$dest" PREFIX=/opt/mp "$@"
}

# found EXPECTED FIND-ARGUMENT...
found()
{
	diff <(printf %s "$1") <(find "$dest" "${@:2}" -printf %P)
}

# refused TEXT MAKE-ARGUMENT...
refused()
{
	! run install-tools "${@:2}" 2>"$TMP/error" && grep "$1" "$TMP/error" && [[ ! -e $dest ]]
}

check "a relative PREFIX is refused, and nothing is installed" refused 'absolute path' PREFIX=opt
check "so is a relative LIBDIR" refused 'absolute path' LIBDIR=lib64
check "so is a missing program" refused 'run make first' B="$TMP/empty"

umask 077
check "it installs" run install-tools
check "the programs run" sh -c "'$top/bin/mpctl' --version && '$top/sbin/mpnicd' --version"
check "the unit names the daemon under PREFIX" \
	grep -x ExecStart=/opt/mp/sbin/mpnicd "$top/lib/systemd/system/mpnicd.service"
check "the plugin's file names its script there" \
	grep '"/opt/mp/share/mpnic/npd-check.sh"' "$top/share/mpnic/npd-mpnic.json"
check "man pages and completion are in place" \
	ls "$top"/share/{man/man{8/mp{ctl,nicd}.8,5/mpnic.conf.5},bash-completion/completions/mpctl}
check "so are the NCCL plugin, its licence and its bench" \
	ls "$top"/{lib/libnccl-net-mpnic.so,share/{doc/mpnic-nccl/COPYING.MIT,man/man1/mpnic-rdma-bench.1}}
check "which runs" "$top/bin/mpnic-rdma-bench" --help
check "the network attachments for Kubernetes are in place" \
	ls "$top"/share/mpnic/kubernetes/{macvlan,ipvlan,host-device}.yaml
check "no file is outside PREFIX" found '' -type f ! -path "$top/*"
check "everyone may read it all" found '' ! -perm -o=r

touch "$dest/etc/mpnic/mp0.conf"
install -D /dev/null "$dest/lib/modules/1.2.3/updates/mpnic.ko"
check "it uninstalls" run uninstall
check "only the configuration is left" found etc/mpnic/mp0.conf ! -type d

rm -r "$dest"
check "the plugin installs alone" run install-plugin LIBDIR=/opt/mp/lib64
check "where it was asked to" found opt/mp/lib64/libnccl-net-mpnic.so \( -name '*.so' -o -name mpctl \)
finish
