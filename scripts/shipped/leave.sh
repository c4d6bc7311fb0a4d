#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Hands all accelerated traffic back to the old way, and deletes each device that did nothing
# else. Run it with mpnicd stopped. Removing the package does both.
set -u

all_links()
{
	ip -o -d link
	ip -all netns exec ip -o -d link 2>/dev/null
	lsns -n -t net -o PID | while read -r pid; do
		nsenter -t "$pid" -n ip -o -d link 2>/dev/null
	done
}

# Has it an address, a master, or a link on top, here or in a container?
has_other_use()
{
	link=$(ip -o link show dev "$1")
	[ "$(ip -o addr show dev "$1" scope global)" ] || [ "$link" != "${link#* master }" ] ||
		all_links | grep -v ' veth ' | grep -qF -e "@$1: " -e "@if${link%%:*}: "
}

status=0
for dev in $(ip -br link show type mpnic | sed 's/[@ ].*//'); do
	mpctl status "$dev" | grep -q '^Accelerates ' || continue
	mpctl set "$dev" --accelerate none >/dev/null 2>&1 || status=1
	has_other_use "$dev" || ip link del "$dev" || status=1
done
[ "$status" = 0 ] || echo "mpnic: some traffic is still accelerated until a reboot" >&2
exit "$status"
