# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# "mpctl fleet" on a large cluster. Each host has four planes with RDMA and mpnicd's verdicts, and
# the last has a dark port. The file is in the page cache.

# shellcheck source=selftests/lib/statuses.sh
. "$SELFTESTS/lib/statuses.sh"

# fleet_input COUNT
fleet_input()
{
	statuses "$1" | sed '$s/"state":"up"/"state":"down"/'
}

# time_fleet NAME COUNT [OPTION]
time_fleet()
{
	local seconds user system kib

	command time -q -o "$TMP/time" -f '%e %U %S %M' mpctl fleet "${@:3}" "$TMP/fleet" >"$TMP/found"
	read -r seconds user system kib <"$TMP/time"
	record "$1, s" "$seconds" "${LIMIT[@]}"
	record "$1, s of CPU" "$(awk "BEGIN { print $user + $system }")"
	record "$1, MiB" $(((kib + 1023) / 1024)) '<=' 150
	record "$1, the bad cable found" "$(grep -c "h$2 port p0, of plane 0, is down" "$TMP/found")" = 1
}

# fleet_row COUNT FORMAT [SECONDS]
fleet_row()
{
	LIMIT=(${3:+'<=' "$3"})
	MAKEFLAGS='' make -s -C "$SELFTESTS/../daemon" B="$B" >/dev/null || die "the build failed"
	fleet_input "$1" | "as_$2" >"$TMP/fleet"
	record 'input, MiB' $(($(stat -c %s "$TMP/fleet") >> 20))
	time_fleet text "$1"
	time_fleet JSON "$1" -j
	rm "$TMP/fleet"
}

as_pdsh()
{
	awk '{ print "h" NR ": " $0 }'
}

as_array()
{
	awk '{ printf "%s%s", NR == 1 ? "[" : ",", $0 } END { print "]" }'
}

# As "jq -s ." would print it, which takes gigabytes to do so.
as_indented()
{
	echo '['
	jq . | sed '$!s/^}$/},/; s/^/  /'
	echo ']'
}

row fleet-40000 native '' fleet_row 40000 pdsh 2
row fleet-array native '' fleet_row 20000 array
row_once fleet-array-indented native '' fleet_row 20000 indented
