#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: [DESTDIR=] [PREFIX=] [LIBDIR=] [UNITDIR=]
#        install.sh tools|plugin|module FILE|dkms VERSION|uninstall
#
# Put built files in place, or take them away. Nothing is loaded, unloaded,
# started or stopped, and no configuration or state is removed. Only
# acceleration ends with an uninstall.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

DESTDIR=${DESTDIR:+$(realpath -m "$DESTDIR")}
PREFIX=${PREFIX:-/usr/local}
LIBDIR=${LIBDIR:-$PREFIX/lib}
UNITDIR=${UNITDIR:-$PREFIX/lib/systemd/system}
MODULE=updates/mpnic.ko
PLUGIN=libnccl-net-mpnic.so

# each_file COMMAND: run COMMAND MODE SOURCE DESTINATION for all but the module and the plugin.
each_file()
{
	local share=$PREFIX/share file

	"$1" 755 "$B/mpctl" "$PREFIX/bin/mpctl"
	"$1" 755 "$B/mpnicd" "$PREFIX/sbin/mpnicd"
	"$1" 644 scripts/shipped/systemd/modules-load.conf "$PREFIX/lib/modules-load.d/mpnic.conf"
	"$1" 644 scripts/shipped/systemd/sysctl.conf "$PREFIX/lib/sysctl.d/60-mpnic.conf"
	"$1" 644 scripts/shipped/systemd/tmpfiles.conf "$PREFIX/lib/tmpfiles.d/mpnic.conf"
	"$1" 644 scripts/shipped/completion/mpctl.sh "$share/bash-completion/completions/mpctl"
	for file in scripts/shipped/systemd/*.service; do
		"$1" 644 "$file" "$UNITDIR/${file##*/}"
	done
	for file in scripts/shipped/{health/*,leave}.sh; do
		"$1" 755 "$file" "$share/mpnic/${file##*/}"
	done
	for file in scripts/shipped/{health/*.json,monitoring/{alerts.yml,dashboard.json},wireshark/*}; do
		"$1" 644 "$file" "$share/mpnic/${file##*/}"
	done
	for file in scripts/shipped/kubernetes/*; do
		"$1" 644 "$file" "$share/mpnic/kubernetes/${file##*/}"
	done
	for file in scripts/shipped/systemd/examples/*; do
		"$1" 644 "$file" "$share/doc/mpnic/examples/${file##*/}"
	done
	for file in Documentation/*.[58]; do
		"$1" 644 "$file" "$share/man/man${file##*.}/${file##*/}"
	done
	# The pages link to the man pages, which a package compresses, so those are here too.
	while read -r file; do
		"$1" 644 "$file" "$share/doc/mpnic/${file#*/}"
	done < <(find README.md Documentation uapi/mpnic.yaml -type f)
}

# The same for what a job's container needs.
each_plugin_file()
{
	"$1" 644 "$B/$PLUGIN" "$LIBDIR/$PLUGIN"
	"$1" 755 "$B/mpnic-rdma-bench" "$PREFIX/bin/mpnic-rdma-bench"
	"$1" 644 Documentation/mpnic-rdma-bench.1 "$PREFIX/share/man/man1/mpnic-rdma-bench.1"
	"$1" 644 COPYING.MIT "$PREFIX/share/doc/mpnic-nccl/COPYING.MIT"
}

# NCCL asks the dynamic loader for the plugin by name.
tell_loader()
{
	[[ ! $DESTDIR ]] || return 0
	((EUID)) || ldconfig
	[[ $(PATH=$PATH:/sbin ldconfig -p) == *"$PLUGIN "* ]] ||
		echo "NCCL will find the plugin only with $LIBDIR in LD_LIBRARY_PATH," \
			"or in /etc/ld.so.conf.d and after ldconfig." >&2
}

is_there()
{
	[[ -f $2 ]] || die "$2 is missing; run make first"
}

# install(1) unlinks first, so a running program keeps its old file.
put()
{
	install -D -m "$1" "$2" "$DESTDIR$3"
	case $2 in
	*.service | scripts/shipped/health/*)
		sed -i -E "s#/usr/(sbin/mpnicd|share/mpnic/)#$PREFIX/\\1#" "$DESTDIR$3"
		;;
	# The README and the netlink spec move in beside the pages.
	*.md) sed -i -E 's#\]\((Documentation|\.\./uapi)/#](#g' "$DESTDIR$3" ;;
	esac
}

take()
{
	rm -f "$DESTDIR$3"
}

install_module()
{
	local release dir

	release=$(modinfo -F vermagic "$1")
	release=${release%% *}
	dir=$DESTDIR/lib/modules/$release
	[[ $DESTDIR || -d $dir ]] ||
		die "the module was built for Linux $release, which is not installed here"
	install -D -m 644 "$1" "$dir/$MODULE"
	[[ $DESTDIR ]] || depmod "$release"
}

# The module's source, for a package. DKMS looks only in /usr/src.
install_dkms()
{
	local dir=/usr/src/mpnic-$1 file

	while read -r file; do
		put 644 "$file" "$dir/$file"
	done < <(echo Kbuild && find kernel uapi -name '*.[ch]')
	put 755 scripts/make/compat-probe.sh "$dir/scripts/make/compat-probe.sh"
	put 755 scripts/shipped/dkms.sh "$dir/dkms.sh"
	sed "s/@VERSION@/$1/" scripts/shipped/dkms.conf >"$DESTDIR$dir/dkms.conf"
}

uninstall()
{
	local dir

	if [[ ! $DESTDIR && -d /sys/module/mpnic && -x $PREFIX/bin/mpctl ]]; then
		PATH=$PREFIX/bin:$PATH scripts/shipped/leave.sh
	fi
	each_file take
	each_plugin_file take
	[[ $DESTDIR ]] || ((EUID)) || ldconfig
	rm -f "$DESTDIR/var/lib/prometheus/node-exporter/mpnic.prom"
	for dir in "$DESTDIR$PREFIX"/share/{mpnic,doc/mpnic{,-nccl}} "$DESTDIR/etc/mpnic"; do
		[[ ! -d $dir ]] || find "$dir" -type d -empty -delete
	done
	for dir in "$DESTDIR"/lib/modules/*; do
		[[ -e $dir/$MODULE ]] || continue
		rm "$dir/$MODULE"
		[[ $DESTDIR ]] || depmod "${dir##*/}"
	done
}

# The prefix is written into units and JSON, which would each need their own quoting.
[[ $PREFIX =~ ^/[[:alnum:]/._+-]*$ ]] ||
	die "PREFIX must be an absolute path of letters, digits and ._+-, not '$PREFIX'"
[[ $LIBDIR == /* ]] || die "LIBDIR must be an absolute path, not '$LIBDIR'"
umask 022
case ${1-}:$# in
tools:1)
	cd "$ROOT"
	each_file is_there
	each_file put
	install -d "$DESTDIR/etc/mpnic"
	;;
plugin:1)
	cd "$ROOT"
	each_plugin_file is_there
	each_plugin_file put
	tell_loader
	;;
module:2) install_module "$2" ;;
dkms:2) cd "$ROOT" && install_dkms "$2" ;;
uninstall:1) cd "$ROOT" && uninstall ;;
*) die "usage: install.sh tools|plugin|module FILE|dkms VERSION|uninstall" ;;
esac
