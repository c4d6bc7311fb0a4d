# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Many hosts' "mpctl status -j", made from a sample of one.

STATUS_SAMPLE=${BASH_SOURCE[0]%/*}/../unit/samples/status.json

# statuses COUNT [FILTER]: a line for each of h1, h2 ..., with four healthy planes. jq's FILTER is
# applied once, to the pattern of them all.
# shellcheck disable=SC2016
statuses()
{
	jq -c '.time = (now | floor) | .host = "@HOST" | .devices[0] |= (
		.ifname = "mp0" | .name = "@HOST" | .node = "@NODE" |
		.planes = [range(4) as $i | .planes[0] | .plane = $i | .port_name = "p\($i)"]) |
		'"${2:-.}" "$STATUS_SAMPLE" | awk -v count="$1" '{
		parts = split($0, part, /@HOST|@NODE/)
		for (n = 1; n <= count; n++) {
			node = sprintf("02:00:00:%02x:%02x:%02x", n / 65536, n / 256 % 256, n % 256)
			for (i = 1; i < parts; i++)
				printf "%s%s", part[i], part[i] ~ /"node":"$/ ? node : "h" n
			print part[parts]
		}
	}'
}
