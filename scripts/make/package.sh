# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What deb.sh and rpm.sh share. They need common.sh.

# stage FORMAT: enter a fresh copy of the tree in $work, and set $version and $time.
# The packages belong in $out, whose old ones are removed.
stage()
{
	out=$B
	work=$B/$1
	version=$(sed -n 's/^#define MPNIC_VERSION\s*"\(.*\)"/\1/p' "$ROOT/kernel/lib/base.h")
	time=$EPOCHSECONDS
	# With the commit's time in it, a later commit's package counts as an upgrade.
	if [[ -e $ROOT/.git ]]; then
		time=$(git -C "$ROOT" log -1 --format=%ct)
		version+=+git$(date -u -d "@$time" +%Y%m%d.%H%M%S)
	fi

	rm -rf "$work" "$out"/mpnic-{dkms,nccl,tools}[_-]*."$1"
	mkdir -p "$work/mpnic"
	cd "$work/mpnic" || exit
	cp -r "$ROOT"/{COPYING{,.MIT},Documentation,Kbuild,Makefile,README.md,daemon,kernel,scripts,uapi} .
	unset B DESTDIR LIBDIR MAKEFLAGS MAKELEVEL MPNIC_SRC PREFIX UNITDIR
}
