# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths and helpers for the scripts that run on the build machine.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
B=$(realpath -m "${B:-$ROOT/build}")
CACHE=~/.cache
CACHE=$(realpath -m "${MPNIC_CACHE:-${XDG_CACHE_HOME:-$CACHE}/mpnic}")
PATH=$PATH:/usr/sbin:/sbin

say()
{
	echo "$*" >&2
}

die()
{
	say "${0##*/}: $*"
	exit 1
}

# quietly COMMAND...: show what it printed only if it fails.
quietly()
{
	local output status=0

	output=$("$@" 2>&1) || status=$?
	((!status)) || say $'\n'"$output"
	return "$status"
}

# lock NAME: keep other runs off the cache entry NAME until this shell exits.
lock()
{
	mkdir -p "$CACHE"
	exec 9>"$CACHE/$1.lock"
	flock 9
}

# unpack_debs DIR PACKAGE...: download and unpack, without installing.
unpack_debs()
{
	local dir=$1 deb

	shift
	mkdir -p "$dir/debs"
	(cd "$dir/debs" &&
		apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@") >&2 ||
		die "cannot download $*; run 'apt-get update' as root and try again"
	for deb in "$dir"/debs/*.deb; do
		dpkg-deb -x "$deb" "$dir"
	done
	rm -r "$dir/debs"
}

# mirror Debian|Debian-Security: print the mirror that apt is set up with.
mirror()
{
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" |
		sed -n 1p | grep . || die "apt has no mirror of $1; run 'apt-get update' as root"
}

# unpack_root DIR SUITE PACKAGES [MMDEBSTRAP-ARGUMENT...]: unpack packages of any
# release or architecture, with all that they depend on. Nothing of them is run.
unpack_root()
{
	local from

	from=$(mirror Debian) || exit
	rm -rf "$1"
	mkdir -p "$1"
	mmdebstrap --quiet --mode=chrootless --variant=extract --include="$3" \
		"$2" "$1" "$from" "${@:4}" >&2 || die "cannot unpack $3 of Debian $2"
}

# fetch_kernel_tools: put checkpatch and the netlink generator in $CACHE/kernel-tools.
fetch_kernel_tools()
(
	set -e
	lock kernel-tools
	[[ ! -d $CACHE/kernel-tools ]] || exit 0
	say "Fetching checkpatch and ynl, from linux-source-6.12"
	new=$CACHE/kernel-tools.new
	rm -rf "$new"
	unpack_debs "$new" linux-source-6.12
	tar -C "$new" -xf "$new/usr/src/linux-source-6.12.tar.xz" --strip-components=1 \
		linux-source-6.12/scripts/{checkpatch.pl,const_structs.checkpatch,spelling.txt} \
		linux-source-6.12/{tools/net/ynl,Documentation/netlink}
	rm -r "${new:?}/usr"
	mv "$new" "$CACHE/kernel-tools"
)
