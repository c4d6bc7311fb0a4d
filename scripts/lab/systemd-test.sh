#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Boot a Debian root with real systemd, twice, and test the units and the tutorial there.
# Then give the metrics that it wrote to Debian's node_exporter and Prometheus.
# Prints TAP. The guest's side is in selftests/systemd/.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"
# shellcheck source=scripts/lab/guest.sh
. "$ROOT/scripts/lab/guest.sh"

KERNEL=${KERNEL:-6.12}
GUEST=$ROOT/selftests/systemd
MODULES=(udp_tunnel ip6_udp_tunnel veth sch_ingress cls_matchall act_gact 9p 9pnet_fd virtio_net
	autofs4)
count=0 failed=0 qemu='' pids=()

# result ok|"not ok" TEXT
result()
{
	echo "$1 $((++count)) $2"
	[[ $1 == ok ]] || failed=1
}

check()
{
	if "${@:2}" >"$job/output" 2>&1; then
		result ok "$1"
	else
		sed 's/^/# /' "$job/output"
		result "not ok" "$1"
	fi
}

cleanup()
{
	[[ ! $qemu ]] || pids+=("$qemu")
	((!${#pids[@]})) || kill "${pids[@]}" 2>/dev/null || :
	wait
	rm -rf "$job"
}

# What the first boot adds to the root.
stage_files()
{
	local to=$1 modules=$1/usr/lib/modules/$release

	mkdir -p "$to"/{usr/lib,etc/systemd/{network,system}}
	ln -s usr/lib "$to/lib"
	B=$B DESTDIR=$to PREFIX=/usr "$ROOT/scripts/make/install.sh" tools
	cp "$B/tools/stream" "$to/usr/sbin"
	cp "$ROOT"/scripts/shipped/systemd/examples/mp0.conf "$to/etc/mpnic"
	cp "$ROOT"/scripts/shipped/systemd/examples/*.network "$to/etc/systemd/network"
	cp "$GUEST"/*.service "$GUEST"/*.mount "$to/etc/systemd/system"
	install -D -t "$to/selftests/systemd" "$GUEST"/*.sh
	install -D -t "$to/selftests/lib" "$ROOT"/selftests/lib/{base,tap}.sh

	copy_modules "$to" "${MODULES[@]}"
	strip --strip-debug -o "$modules/mpnic.ko" "${MPNIC_MODULE:-$B/kmod/$KERNEL}/mpnic.ko"
	depmod -b "$to" "$release" 2>/dev/null
	rm "$to/lib"
}

# The two NICs lead to a hub inside QEMU, and no further.
start_guest()
{
	boot_disk "$job" 450 "$console" \
		-netdev hubport,id=a,hubid=0 -device virtio-net-pci,netdev=a,addr=8,romfile=,speed=400000 \
		-netdev hubport,id=b,hubid=0 \
		-device virtio-net-pci,netdev=b,addr=9,romfile=,speed=100000,mac=02:00:00:00:00:09
}

read_guest()
{
	local line finished=''

	while IFS= read -r line; do
		line=${line%$'\r'}
		if [[ $line =~ ^(ok|not\ ok)\ [0-9]+\ (.*) ]]; then
			result "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
		elif [[ $line == 'metric '* ]]; then
			echo "${line#metric }" >>"$job/mpnic.prom"
		elif [[ $line == 'metrics end' ]]; then
			start_monitoring
		elif [[ $line == finished ]]; then
			finished=1
		elif [[ $line && $line != @(TAP|1..)* ]]; then
			echo "# ${line#\# }"
		fi
	done < <(tail -n +1 -f -s 0.2 --pid "$qemu" "$job/tap")
	qemu=''
	[[ $finished ]] || cat "$job/qemu" "$console" | tail -n 40 | sed 's/^/# /'
	check "boot $boot ran to its end" test "$finished"
	check "boot $boot: the kernel reported no fault" sh -c "! grep -E '$REPORTS' '$console'"
}

# shellcheck source=selftests/systemd/monitoring.sh
. "$GUEST/monitoring.sh"

echo "TAP version 13"
job=$(mktemp -d -t mpnic-systemd.XXXXXX)
trap cleanup EXIT
trap 'exit 143' TERM INT HUP
results=${MPNIC_RESULTS:-$B/results}
mkdir -p "$results"
image=$("$ROOT/scripts/lab/systemd-root.sh")
use_kernel "$KERNEL"
(fetch_monitoring)
MAKEFLAGS='' make -s -C "$ROOT" B="$B" programs tools >&2
[[ ${MPNIC_MODULE-} ]] || "$ROOT/scripts/make/kmod.sh" "$kdir/build" "$B/kmod/$KERNEL"

stage_files "$job/files"
cp --sparse=always "$image" "$job/disk"
for boot in 1 2; do
	console=$results/console-systemd-$boot.log
	start_guest
	read_guest
done
test_monitoring
echo "1..$count"
exit "$failed"
