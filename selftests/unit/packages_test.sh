#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# setup.sh on a system with dnf, whose rpm, dnf and sudo are mocks.

ROOT=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/unit/tap.sh
. "$ROOT/selftests/unit/tap.sh"

mock()
{
	printf '#!/bin/bash\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
}

# setup MISSING ARGUMENT...
setup()
{
	rm -f asked
	said=$(MISSING=$1 PATH=$TMP/bin "$ROOT/scripts/setup.sh" "${@:2}" 2>&1)
}

# installs PACKAGES MISSING ARGUMENT...
installs()
{
	setup "${@:2}" && [[ $(cat asked) == "${1:+-q -y install $1}" ]]
}

# refused TEXT MISSING ARGUMENT...
refused()
{
	! setup "${@:2}" && [[ $said == *"$1"* ]]
}

mkdir bin
for tool in awk dirname realpath; do
	ln -s "$(command -v $tool)" bin
done
# shellcheck disable=SC2016
{
	mock sudo '"$@"'
	mock rpm '[[ " $MISSING " != *" ${!#} "* ]]'
	mock dnf 'echo "$*" >asked'
}

check "only what is missing is installed" installs 'gcc libcsv-devel' 'gcc libcsv-devel rpm-build'
check "make rpm also gets rpmbuild" installs 'gcc rpm-build' 'gcc rpm-build' --no-lab rpm
check "dnf is not run if all is there" installs '' ''
check "make deb is sent to make rpm" refused 'make rpm' '' --no-lab deb
mock dnf 'exit 1'
check "what dnf cannot find is named, with its repositories" \
	refused 'libsodium-devel; enable the repositories EPEL and CRB' libsodium-devel
rm bin/dnf
check "another system is told where the list is" refused packages.txt ''
check "the spec asks for as many libraries as Debian's control file" \
	test "$(grep -c '^BuildRequires:.*-devel$' "$ROOT/scripts/make/mpnic.spec")" = \
	"$(grep -c '^ lib.*-dev\b' "$ROOT/scripts/make/debian/control")"
finish
